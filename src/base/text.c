#include "base/text.h"

#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Returns the character's size in bytes, or 0 if it is not valid UTF-8. */
static size_t decode(const uint8_t *bytes, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *character &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[size] || *character > 0x10ffff || surrogate ? 0 : size;
}

static bool is_printable(uint32_t character)
{
    static const uint32_t hidden[][2] = {
        {0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff},
    };
    for (size_t i = 0; i < SW_COUNT(hidden); i++)
        if (character >= hidden[i][0] && character <= hidden[i][1])
            return false;
    return true;
}

char *sw_text_printable(const char *text)
{
    size_t room = strlen(text) * 4 + 1, used = 0;
    char *copy = sw_alloc(room, 1);
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        uint32_t character;
        size_t size = decode(at, &character);
        if (size && is_printable(character)) {
            memcpy(copy + used, at, size);
            used += size;
        } else if (size > 1) {
            used += snprintf(copy + used, room - used, "\\u%04x", character);
        } else {
            used += snprintf(copy + used, room - used, "\\x%02x", *at);
        }
        at += SW_MAX(size, 1);
    }
    return copy;
}

size_t sw_text_length(const char *text)
{
    size_t length = 0;
    for (; *text; text++)
        length += (*text & 0xc0) != 0x80;
    return length;
}

static void escape(struct sw_output *output, const char *text, const char *special,
                   const char *const *replacements)
{
    for (;; text++) {
        size_t plain = strcspn(text, special);
        sw_output_bytes(output, text, plain);
        text += plain;
        if (!*text)
            return;
        sw_output_text(output, replacements[strchr(special, *text) - special]);
    }
}

void sw_output_xml(struct sw_output *output, const char *text)
{
    static const char *const replacements[] = {"&lt;", "&gt;", "&amp;", "&quot;"};
    escape(output, text, "<>&\"", replacements);
}

void sw_output_json(struct sw_output *output, const char *text)
{
    static const char *const replacements[] = {"\\u003c", "\\u003e", "\\u0026", "\\\"", "\\\\"};
    sw_output_text(output, "\"");
    escape(output, text, "<>&\"\\", replacements);
    sw_output_text(output, "\"");
}

struct sw_number_text sw_text_number(unsigned long long number)
{
    struct sw_number_text result = {0};
    char digits[21];
    int count = snprintf(digits, sizeof digits, "%llu", number);
    for (int i = 0, used = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            result.text[used++] = ',';
        result.text[used++] = digits[i];
    }
    return result;
}
