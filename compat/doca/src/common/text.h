/* Files that people write. */
#ifndef SW_DOCA_TEXT_H
#define SW_DOCA_TEXT_H

#include <stdio.h>

/* As fopen() for reading, past the byte order mark that some editors put first. */
static inline FILE *sd_text_open(const char *path)
{
    FILE *file = fopen(path, "re");
    int first = file ? getc(file) : EOF;
    if (first == 0xef && getc(file) == 0xbb && getc(file) == 0xbf)
        return file;
    if (first == 0xef)
        rewind(file);
    else if (first != EOF)
        ungetc(first, file); /* which works on a pipe too */
    return file;
}

#endif
