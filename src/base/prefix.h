/* What a text starts with. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool sw_text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The rest of the text, or NULL unless it starts so. */
static inline const char *sw_text_after(const char *text, const char *prefix)
{
    return sw_text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}
