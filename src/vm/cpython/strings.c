#include "vm/cpython/strings.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "vm/cpython/types.h"
#include "walk/cpython_frames.h"

#include <stdlib.h>

enum {
    FIRST_READ_SIZE = 256, /* the header and, for most names, the characters too */
    LENGTH_BITS = 40,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATES_END = 0xe000,
    LAST_CHARACTER = 0x10ffff,
    REPLACEMENT_CHARACTER = 0xfffd,
};

static bool learn_type(struct sw_cpython_heap *heap, uint64_t type)
{
    if (type && (type == heap->bytes_type || type == heap->text_type))
        return true;
    uint64_t flags = sw_read_word(&heap->memory->reader, type + heap->runtime->layout.type.flags);
    flags &= SW_TYPE_BYTES | SW_TYPE_TEXT;
    if (flags == SW_TYPE_BYTES)
        heap->bytes_type = type;
    if (flags == SW_TYPE_TEXT)
        heap->text_type = type;
    return flags == SW_TYPE_BYTES || flags == SW_TYPE_TEXT;
}

static void locate_text(const struct sw_cpython_runtime *runtime, const uint8_t *header,
                        struct sw_cpython_string *string)
{
    const __typeof__(runtime->layout.text) *at = &runtime->layout.text;
    uint32_t state = at->state ? (uint32_t)sw_load_int(header, at->state) : 0;
    string->length = sw_load_word(header, at->length);
    string->width = at->state ? state / at->kind_unit & 7 : runtime->unicode_width;
    if (state & at->compact_mask)
        string->data_address =
            string->address + (state & at->ascii_mask ? at->ascii_size : at->compact_size);
    else
        string->data_address = sw_load_word(header, at->pointer);
}

static bool locate(struct sw_cpython_heap *heap, const uint8_t *header,
                   struct sw_cpython_string *string)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    uint64_t type = sw_load_word(header, layout->object.type);
    if (!learn_type(heap, type))
        return false;
    string->is_bytes = type == heap->bytes_type;
    if (string->is_bytes) {
        string->length = sw_load_word(header, layout->object.length);
        string->width = 1;
        string->data_address = string->address + layout->object.bytes;
    } else {
        locate_text(heap->runtime, header, string);
    }
    if ((uint64_t)string->length >> LENGTH_BITS ||
        SW_MIN(string->length, string->limit) > INT32_MAX ||
        (string->must_fit && string->length > string->limit))
        return false;
    string->full_length = string->length;
    string->length = SW_MIN(string->length, string->limit);
    return string->width == 1 || string->width == 2 || string->width == 4;
}

bool sw_cpython_strings_read(struct sw_cpython_heap *heap, struct sw_cpython_string *strings,
                             size_t count)
{
    SW_AUTO_FREE uint8_t *headers = sw_alloc(count + 2, FIRST_READ_SIZE);
    SW_AUTO_FREE struct sw_memory_range *ranges = sw_alloc(2 * count + 1, sizeof *ranges);
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct sw_memory_range){strings[i].address, headers + i * FIRST_READ_SIZE,
                                             FIRST_READ_SIZE, 0};
    sw_memory_read_ranges(heap->memory, ranges, count);

    struct sw_memory_range *rest = ranges + count;
    size_t rest_count = 0;
    bool all = true;
    for (size_t i = 0; i < count; i++) {
        struct sw_cpython_string *string = &strings[i];
        string->data = NULL;
        if (!ranges[i].copied || !locate(heap, ranges[i].buffer, string)) {
            all = false;
            continue;
        }
        size_t size = string->length * string->width;
        uint64_t start = string->data_address - string->address;
        string->data = sw_alloc(size + string->width, 1);
        if (start <= ranges[i].copied && size <= ranges[i].copied - start)
            memcpy(string->data, (uint8_t *)ranges[i].buffer + start, size);
        else
            rest[rest_count++] =
                (struct sw_memory_range){string->data_address, string->data, size, 0};
    }
    sw_memory_read_ranges(heap->memory, rest, rest_count);
    for (size_t i = 0; i < rest_count; i++)
        all &= rest[i].copied == rest[i].size;
    return all;
}

void sw_cpython_strings_free(struct sw_cpython_string *strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(strings[i].data);
}

uint32_t sw_cpython_string_next(const struct sw_cpython_string *string, size_t *index)
{
    uint32_t high = sw_cpython_string_unit(string, (*index)++);
    uint32_t low = sw_cpython_string_unit(string, *index);
    if (high < HIGH_SURROGATE || high >= LOW_SURROGATE || low < LOW_SURROGATE ||
        low >= SURROGATES_END)
        return high;
    ++*index;
    return 0x10000 + ((high - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
}

size_t sw_utf8_encode(uint32_t character, char bytes[4])
{
    if (character > LAST_CHARACTER || (character >= HIGH_SURROGATE && character < SURROGATES_END))
        character = REPLACEMENT_CHARACTER;
    return sw_utf8_write(character, bytes);
}

void sw_cpython_string_to_utf8(const struct sw_cpython_string *string, char *text, size_t size)
{
    size_t used = 0;
    for (size_t index = 0; index < string->length;) {
        uint32_t character = sw_cpython_string_next(string, &index);
        char bytes[4] = {(char)character};
        size_t length = string->is_bytes ? 1 : sw_utf8_encode(character, bytes);
        if (used + length >= size)
            break;
        for (size_t i = 0; i < length; i++)
            text[used++] = bytes[i];
    }
    if (size)
        text[used] = '\0';
}

bool sw_cpython_text(struct sw_cpython_heap *heap, uint64_t object, char *text, size_t size)
{
    struct sw_cpython_string string = {.address = object, .limit = size};
    bool found = object && sw_cpython_strings_read(heap, &string, 1);
    *text = '\0';
    if (found)
        sw_cpython_string_to_utf8(&string, text, size);
    sw_cpython_strings_free(&string, 1);
    return found;
}

bool sw_cpython_c_text(struct sw_cpython_heap *heap, uint64_t address, char *text, size_t size)
{
    struct sw_memory_range range = {address, text, size - 1, 0};
    if (address)
        sw_memory_read_ranges(heap->memory, &range, 1);
    text[range.copied] = '\0';
    return range.copied != 0;
}
