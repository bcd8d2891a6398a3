/* A plugin that tells a test about the process that it runs in, or misbehaves there. */
#ifndef TESTS_ERRAND_H
#define TESTS_ERRAND_H

enum {
    ERRAND_GETENV, /* a name -> its value */
    ERRAND_SECRET, /* -> the address, in the worker, of 8 random bytes, and then those */
    ERRAND_HANG
};

#endif
