/* The ways in which a worker moves data. Most fast ones fall back in silence, so each is counted,
 * for `sidewire ps` and for the tests. <sidewire/survey.h> says what each is. */
#ifndef SW_BASE_PATH_H
#define SW_BASE_PATH_H

typedef enum {
    SW_BY_FRAMES, /* worked out by the reader, from the bytes sent to each peer */
    SW_BY_ZERO_COPY,
    SW_BY_MAPPED,
    SW_BY_PROCESS_VM,
    SW_BY_PROGRAM_VM,
    SW_BY_PROGRAM_STAGED,
    SW_BY_SLICES,
    SW_DATA_PATHS
} sw_data_path_t;

#endif
