/* The test plugin's commands. Each answers with its own bytes unless it says otherwise. */
#ifndef TESTS_DOCA_UROM_PLUGIN_H
#define TESTS_DOCA_UROM_PLUGIN_H

#include <stdint.h>

#define PLUGIN_VERSION 7

typedef struct {
    enum {
        ECHO,
        HOLD, /* until a RELEASE has been answered */
        RELEASE,
        FAIL,   /* with a notification */
        REFUSE, /* with none */
        OVERSIZE,
        CRASH,
        ABOUT,  /* answers with about_t */
        LOOK_UP /* `member` and `address`; answers with found_t */
    } op;
    uint64_t member, address;
} request_t;

typedef struct {
    uint64_t pid, group, polls, opens, cpus;
    char setting[32]; /* $TEST_SETTING */
} about_t;

typedef struct {
    uint64_t pid; /* the member's address */
    int64_t seg;
    uint64_t memh_length, mkey_length;
    uint8_t memh_end, mkey_end;
} found_t;

#endif
