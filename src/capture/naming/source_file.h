/* A Python source file, split into lines as the interpreter counts them. */
#pragma once

#include "base/vector.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    SW_SOURCE_FILE_LIMIT = 16 << 20,
    SW_SOURCE_LINE_LIMIT = 1000, /* bytes; the rest of a line is left out */
};

/* A zeroed one has no lines. */
struct sw_source_file {
    char *bytes;
    size_t size;
    SW_VECTOR(uint32_t) starts;
    iconv_t decoder; /* NULL for UTF-8, and for an encoding that the system lacks */
};

/* `fd` is a regular file. One that is over the limit or cannot be read has no lines. */
struct sw_source_file sw_source_file_read(int fd);

/* In UTF-8 and without its ending, for the caller to free; or NULL if there is no such line. */
char *sw_source_file_line(const struct sw_source_file *file, int32_t line);

/* False if the function does not begin on that line, as when the file has been edited since it was
 * loaded. True if that cannot be told. */
bool sw_source_file_defines(const struct sw_source_file *file, const char *function,
                            int32_t first_line);

void sw_source_file_free(struct sw_source_file *file);
