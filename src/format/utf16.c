/* Turns UTF-16 of either byte order into UTF-8. A lone surrogate becomes U+FFFD. */
#include "base/utf8.h"
#include "format/decoder.h"

enum {
    BYTE_ORDER_MARK = 0xfeff,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_MASK = 0xfc00,
    REPLACEMENT = 0xfffd,
};

static uint32_t unit_at(const uint8_t *bytes, bool big_endian)
{
    return bytes[!big_endian] << 8 | bytes[big_endian];
}

/* Without a mark, it takes four ASCII characters to tell. */
static bool has_order(struct sw_bytes start, bool big_endian)
{
    if (start.size >= 2 && unit_at(start.data, big_endian) == BYTE_ORDER_MARK)
        return true;
    if (start.size < SW_DECODER_SNIFF_SIZE)
        return false;
    for (size_t at = 0; at < SW_DECODER_SNIFF_SIZE; at += 2) {
        uint32_t unit = unit_at(start.data + at, big_endian);
        if ((unit < ' ' || unit > '~') && unit != '\t' && unit != '\r' && unit != '\n')
            return false;
    }
    return true;
}

static bool sniff(struct sw_bytes start)
{
    return has_order(start, false) || has_order(start, true);
}

static void open_utf16(struct sw_input *input)
{
    bool *big_endian = input->state = SW_NEW(bool);
    *big_endian = has_order(sw_input_look(input->source, SW_DECODER_SNIFF_SIZE), true);
    input->is_text = true;
}

/* Returns the bytes that the character takes, or 0 if they are not all there. */
static size_t next_character(const uint8_t *bytes, size_t size, bool big_endian,
                             uint32_t *character)
{
    if (size < 2)
        return 0;
    uint32_t first = unit_at(bytes, big_endian);
    *character = (first & SURROGATE_MASK) == LOW_SURROGATE ? REPLACEMENT : first;
    if ((first & SURROGATE_MASK) != HIGH_SURROGATE)
        return 2;
    if (size < 4)
        return 0;
    uint32_t second = unit_at(bytes + 2, big_endian);
    *character = REPLACEMENT;
    if ((second & SURROGATE_MASK) != LOW_SURROGATE)
        return 2;
    *character = 0x10000 + ((first - HIGH_SURROGATE) << 10) + (second - LOW_SURROGATE);
    return 4;
}

static size_t decode(struct sw_input *input, uint8_t *room, size_t size)
{
    bool big_endian = *(const bool *)input->state;
    struct sw_bytes units = sw_input_look(input->source, 4);
    size_t used = 0, made = 0;
    while (used < units.size && size - made >= 4) {
        uint32_t character;
        size_t taken = next_character(units.data + used, units.size - used, big_endian, &character);
        if (!taken)
            break;
        used += taken;
        made += sw_utf8_write(character, (char *)room + made);
    }
    sw_input_pass(input->source, used);
    input->ended = !used;
    if (!used && units.size)
        input->fault = "the UTF-16 text ends inside a character";
    return made;
}

const struct sw_decoder sw_utf16_decoder = {sniff, open_utf16, decode, free};
