/* Buffered output to a file descriptor.
 *
 * The first failure sticks and later writes do nothing, so a writer checks once, when it flushes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct sw_output {
    int fd;
    int failure; /* an errno value */
    size_t used;
    char buffer[16384];
};

void sw_output_bytes(struct sw_output *output, const void *bytes, size_t size);
void sw_output_text(struct sw_output *output, const char *text);
void sw_output_format(struct sw_output *output, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns false, with errno set, if this or any earlier write failed. */
bool sw_output_flush(struct sw_output *output);

/* Unbuffered. Goes on after a short write; returns false with errno set. */
bool sw_write_all(int fd, const void *bytes, size_t size);
