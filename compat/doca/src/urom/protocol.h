/* The commands of the adapter: the one Sidewire plugin that hosts a worker's DOCA plugins. */
#ifndef SW_DOCA_PROTOCOL_H
#define SW_DOCA_PROTOCOL_H

#include "base/util.h"

#include <doca_urom.h>
#include <sidewire/sidewire.h>

#define SD_ADAPTER "doca-urom"

enum { SD_MAX_PLUGINS = 64 }; /* since an id is a bit */

enum {
    SD_OP_DESCRIBE, /* a uint64_t index -> the sd_file_t of that file on the path, or nothing */
    SD_OP_OPEN,     /* a sd_open_t */
    SD_OP_COMMAND,  /* a urom_worker_cmd with its payload -> a packed notification, or else only the
                       plugin's error as the value */
    SD_OP_ADDRESS,  /* a plugin's uint64_t id -> its address, or nothing */
    SD_OP_PART,     /* a sd_part_t and some bytes of a domain's table */
};

typedef struct {
    struct doca_urom_service_plugin_info info;
    uint64_t directory; /* its place on the path, since several may have a file of this name */
    uint64_t is_plugin;
    char problem[256]; /* why it did not load, if that is the reason that it is none */
} sd_file_t;

typedef struct {
    uint64_t max_message, count;
    struct {
        struct doca_urom_service_plugin_info info;
        uint64_t directory;
    } plugins[SD_MAX_PLUGINS];
} sd_open_t;

typedef struct {
    uint64_t domain; /* unique in the program */
    uint64_t offset, total;
} sd_part_t;

/* A domain's table is a run of these, each followed by its blobs, which are padded to 8 bytes. A
 * member's buffers are in order. Zeros between records are records of no kind. */
typedef struct {
    uint64_t kind, member;
    uint64_t address, length; /* a buffer's */
    uint64_t blobs[2]; /* lengths: a plugin's name and address, or a buffer's handle and key */
} sd_record_t;

enum { SD_RECORD_NONE, SD_RECORD_ADDRESS, SD_RECORD_BUFFER };

static inline size_t sd_record_bytes(const sd_record_t *record)
{
    return sizeof *record + sw_round_up(record->blobs[0], 8) + sw_round_up(record->blobs[1], 8);
}

#endif
