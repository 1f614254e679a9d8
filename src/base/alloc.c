#include "base/alloc.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *block)
{
    if (!block)
        abort();
    return block;
}

void *sw_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *sw_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *sw_copy_text(const char *text)
{
    return checked(strdup(text));
}

char *sw_format_list(const char *format, va_list arguments)
{
    char *text;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *sw_format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sw_format_list(format, arguments);
    va_end(arguments);
    return text;
}

void sw_auto_free(void *pointer_to_block)
{
    free(*(void **)pointer_to_block);
}

void sw_auto_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}
