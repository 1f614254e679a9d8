/* Writes characters as UTF-8. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns how many bytes it wrote. The character is at most U+10FFFF; a surrogate is written as any
 * other would be. */
static inline size_t sw_utf8_write(uint32_t character, char bytes[4])
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    bytes[0] = (char)(leads[extra] | character >> 6 * extra);
    for (size_t i = 1; i <= extra; i++)
        bytes[i] = (char)(0x80 | (character >> 6 * (extra - i) & 0x3f));
    return extra + 1;
}
