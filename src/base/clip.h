/* Fits printable text (base/text.h) into the columns of a terminal. */
#pragma once

#include <stddef.h>

/* In columns: a CJK character takes two, and a combining mark none. */
size_t sw_text_width(const char *text);

/* The length in bytes of the longest start of the text that fits. */
size_t sw_text_fitting(const char *text, size_t columns);

/* A copy that fits, with "..." for what was left out. `columns` is at least 3. */
char *sw_text_clip_end(const char *text, size_t columns);
char *sw_text_clip_start(const char *text, size_t columns);
