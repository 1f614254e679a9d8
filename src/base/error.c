#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void fill(struct sw_error *error, int code,
                                                       const char *format, va_list arguments)
{
    if (!error)
        return;
    error->code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
}

bool sw_fail(struct sw_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool sw_fail_with(struct sw_error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, code, format, arguments);
    va_end(arguments);
    return false;
}

bool sw_fail_errno(struct sw_error *error, const char *format, ...)
{
    if (!error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    fill(error, errno, format, arguments);
    va_end(arguments);
    size_t length = strlen(error->message);
    snprintf(error->message + length, sizeof error->message - length, ": %s",
             strerror(error->code));
    return false;
}
