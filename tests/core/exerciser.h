/* The commands of the test plugin in plugins/exerciser.c. */
#ifndef TESTS_EXERCISER_H
#define TESTS_EXERCISER_H

#include <stdint.h>

#define PLUGIN_DIR BUILD_DIR "/tests/core/plugins"

enum { EXERCISER_VERSION = 42 };

/* Each takes an exercise_t. */
enum {
    HOLD,      /* stays open until RELEASE or a cancel, and then replies with `number` */
    RELEASE,   /* ends the held commands, newest first */
    FILL,      /* replies with `number` bytes, each the low byte of its offset */
    COUNTDOWN, /* completes after being polled `number` times */
    RETURN,    /* returns the status `number` */
    GETENV,    /* replies with the variable named by `text` */
    CRASH,
    HANG,
    BLOB,    /* replies with what peer `number` published: its worker's pid */
    STREAM,  /* sends the peer `number` frames, which it checks; completes with its count */
    ABANDON, /* as STREAM, and after each abandons a frame that looks like ring records */
    OVERSIZE /* tries to send a frame that no link can carry */
};

typedef struct {
    int64_t number;
    char text[56];
} exercise_t;

#endif
