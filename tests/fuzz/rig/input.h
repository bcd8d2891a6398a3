/* One input of libFuzzer's. Its first half is a target's steps. The second, read backwards, is the
 * edits to messages in flight, so that a change to either leaves the other in place. Past its end
 * each gives zeros, which edit nothing. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "base/message.h"
#include "base/util.h"

#include <stdlib.h>

/* Each target's. It must free and close all that it made. */
void fuzz(void);

bool input_is_left(void);
uint8_t take_byte(void);

#define take_from(array) ((array)[take_byte() % sw_count(array)])

/* Mostly values that mean something, since random ones would all fail the first check. */
uint64_t take_word(void);

/* What is left of both halves, up to a byte of this value or with -1 the end. The caller frees it.
 * A zero follows.
 */
char *take_text(int until, size_t *length);

/* The one region of a bare engine, which take_word() knows. */
enum { KEY = 3, ADDRESS = 1 << 20, LENGTH = 1 << 16 };

/* A copy of a well-formed message, now and then edited, in a block of its exact length. Edited
 * worker addresses mostly get a good hash again. The caller frees it. */
uint8_t *tamper(const void *bytes, size_t *length);
void tamper_message(sw_message_t *message);
uint8_t tamper_byte(void); /* for a choice that goes with an edit */
extern bool tampered;      /* any message of this input so far */

#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *what, const char *file, int line);

#define must(call) require((call) == SW_OK)

/* True on success. What was not tampered with must succeed, so a target cannot quietly stop short
 * of its parser. */
#define went_well(call) ((call) == SW_OK || (require(tampered && #call), false))

/* A path to these bytes, until the input ends. Only its owner may read it. */
const char *as_file(const void *bytes, size_t length);

#endif
