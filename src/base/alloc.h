/* Allocation that cannot fail, and scoped clean-up.
 *
 * Running out of memory aborts, so a size that comes from a file or a target is bounded before it
 * gets here. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define SW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Zeroed. */
void *sw_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *sw_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *sw_copy_text(const char *text) __attribute__((returns_nonnull));
char *sw_format_text(const char *format, ...)
    __attribute__((returns_nonnull, format(printf, 1, 2)));

char *sw_format_list(const char *format, va_list arguments) __attribute__((returns_nonnull));

#define SW_NEW(type) ((type *)sw_alloc(1, sizeof(type)))

void sw_auto_free(void *pointer_to_block);
void sw_auto_close(const int *fd); /* keeps errno */

#define SW_AUTO_FREE __attribute__((cleanup(sw_auto_free)))
#define SW_AUTO_FD __attribute__((cleanup(sw_auto_close)))
