/* Taking text apart that has no NUL at its end. A `take` moves past what it matched, and leaves the
 * text alone if it fails. */
#pragma once

#include "base/cursor.h"

#include <string.h>

static inline struct sw_bytes sw_scan_slice(struct sw_bytes text, size_t start, size_t end)
{
    return (struct sw_bytes){start ? text.data + start : text.data, end - start};
}

static inline bool sw_scan_is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool sw_scan_is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline struct sw_bytes sw_scan_trim(struct sw_bytes text)
{
    size_t start = 0, end = text.size;
    while (start < end && sw_scan_is_space(text.data[start]))
        start++;
    while (start < end && sw_scan_is_space(text.data[end - 1]))
        end--;
    return sw_scan_slice(text, start, end);
}

/* Where `part` first is, or the text's size. */
static inline size_t sw_scan_find(struct sw_bytes text, const char *part)
{
    const uint8_t *found = text.size ? memmem(text.data, text.size, part, strlen(part)) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

static inline bool sw_scan_has(struct sw_bytes text, const char *part)
{
    return sw_scan_find(text, part) < text.size;
}

static inline bool sw_scan_starts(struct sw_bytes text, const char *start)
{
    return text.size && text.size >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

static inline bool sw_scan_ends(struct sw_bytes text, const char *end)
{
    return text.size >= strlen(end) &&
           sw_scan_starts(sw_scan_slice(text, text.size - strlen(end), text.size), end);
}

static inline bool sw_scan_take(struct sw_bytes *text, const char *start)
{
    if (!sw_scan_starts(*text, start))
        return false;
    *text = sw_scan_slice(*text, strlen(start), text->size);
    return true;
}

/* Passes the delimiter too. If there is none, it takes everything. */
static inline struct sw_bytes sw_scan_take_until(struct sw_bytes *text, const char *delimiter)
{
    struct sw_bytes before = sw_scan_slice(*text, 0, sw_scan_find(*text, delimiter));
    *text = sw_scan_slice(*text, before.size, text->size);
    sw_scan_take(text, delimiter);
    return before;
}

/* In base 10 or 16. A number too large for 64 bits becomes the largest. */
static inline bool sw_scan_take_number(struct sw_bytes *text, unsigned base, uint64_t *number)
{
    size_t size = 0;
    for (*number = 0; size < text->size; size++) {
        uint8_t byte = text->data[size];
        unsigned digit = sw_scan_is_digit(byte) ? byte - '0' : (uint8_t)((byte | 0x20) - 'a') + 10;
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit, number))
            *number = UINT64_MAX;
    }
    *text = sw_scan_slice(*text, size, text->size);
    return size;
}

/* Such as -1, 2.5 or 1e-3, in any locale. */
bool sw_scan_take_decimal(struct sw_bytes *text, double *number);
