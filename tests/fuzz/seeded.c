/* Stands in for libFuzzer where the compiler has none: seeded inputs, with no feedback. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static long option(int argc, char **argv, const char *prefix)
{
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return strtol(argv[i] + strlen(prefix), NULL, 10);
    return 1;
}

int main(int argc, char **argv)
{
    long runs = option(argc, argv, "-runs=");
    unsigned short state[3] = {(unsigned short)option(argc, argv, "-seed=")};
    for (long run = 0; run < runs; run++) {
        uint8_t bytes[1024];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(nrand48(state) >> 8);
        LLVMFuzzerTestOneInput(bytes, sizeof bytes);
    }
    printf("%ld inputs\n", runs);
    return 0;
}
