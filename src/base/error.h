/* Errors as values: a function that fails fills one in and returns false. */
#pragma once

#include <stdbool.h>

struct sw_error {
    int code;          /* an errno value, or 0 where there is none */
    char message[768]; /* the cause and the way out, with no final full stop or newline */
};

/* All return false, so that a caller can `return sw_fail(...)`. `error` may be NULL. */
bool sw_fail(struct sw_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With a code. */
bool sw_fail_with(struct sw_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Appends ": " and the text of errno. */
bool sw_fail_errno(struct sw_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
