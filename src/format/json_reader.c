#include "format/json_reader.h"

#include "base/utf8.h"
#include "format/scan.h"

#define UNEXPECTED "damaged (it is not the JSON that is expected)"

enum {
    END = -1,
    NUMBER_LIMIT = 400,
    TEXT_LIMIT = 64 << 10, /* the rest of a longer string is passed over */
    ESCAPE_SIZE = 6,
};

bool sw_json_reject(struct sw_json *json, const char *fault)
{
    if (!json->fault)
        json->fault = fault;
    return false;
}

static bool fail(struct sw_json *json, bool at_end, const char *fault)
{
    return sw_json_reject(json, at_end ? "cut off" : fault);
}

/* The next byte that is not white space, nor in a comment that someone has added. */
static int peek(struct sw_json *json)
{
    for (bool in_comment = false; !json->fault; sw_input_pass(json->input, 1)) {
        struct sw_bytes next = sw_input_look(json->input, 1);
        if (!next.size)
            break;
        uint8_t byte = next.data[0];
        in_comment = in_comment ? byte != '\n' : byte == '#' || byte == '/';
        if (!in_comment && !sw_scan_is_space(byte))
            return byte;
    }
    return END;
}

bool sw_json_starts_object(struct sw_bytes text)
{
    while (text = sw_scan_trim(text), sw_scan_starts(text, "#") || sw_scan_starts(text, "/"))
        sw_scan_take_until(&text, "\n");
    return sw_scan_starts(text, "{");
}

static bool take(struct sw_json *json, char wanted)
{
    if (peek(json) != wanted)
        return false;
    sw_input_pass(json->input, 1);
    return true;
}

static bool expect(struct sw_json *json, char wanted)
{
    return take(json, wanted) || fail(json, peek(json) == END, UNEXPECTED);
}

static bool take_null(struct sw_json *json)
{
    if (peek(json) != 'n')
        return false;
    struct sw_bytes next = sw_input_look(json->input, strlen("null"));
    if (!sw_scan_starts(next, "null"))
        return fail(json, next.size < strlen("null"), UNEXPECTED);
    sw_input_pass(json->input, strlen("null"));
    return true;
}

static void put_character(struct sw_json *json, uint32_t character)
{
    /* Python writes a byte that is not UTF-8 as a lone surrogate. */
    bool is_byte = character >= 0xdc80 && character <= 0xdcff;
    char bytes[4] = {(char)character};
    size_t size = is_byte ? 1 : sw_utf8_write(character, bytes);
    if (json->text.count >= TEXT_LIMIT)
        return;
    for (size_t i = 0; i < size; i++)
        SW_VECTOR_PUSH(&json->text, bytes[i]);
}

/* `\uXXXX`, at `offset`. */
static bool parse_unit(struct sw_bytes text, size_t offset, uint64_t *unit)
{
    if (text.size < offset + ESCAPE_SIZE)
        return false;
    text = sw_scan_slice(text, offset, offset + ESCAPE_SIZE);
    return sw_scan_take(&text, "\\u") && sw_scan_take_number(&text, 16, unit) && !text.size;
}

static void read_escape(struct sw_json *json)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    struct sw_bytes next = sw_input_look(json->input, 2 * ESCAPE_SIZE);
    const char *letter = next.size > 1 && next.data[1] ? strchr(letters, next.data[1]) : NULL;
    uint64_t unit, low;
    if (letter) {
        put_character(json, meanings[letter - letters]);
        sw_input_pass(json->input, 2);
    } else if (!parse_unit(next, 0, &unit)) {
        fail(json, next.size < ESCAPE_SIZE, "damaged (a backslash escapes nothing)");
    } else if (unit >> 10 == 0x36 && parse_unit(next, ESCAPE_SIZE, &low) && low >> 10 == 0x37) {
        put_character(json, 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)));
        sw_input_pass(json->input, 2 * ESCAPE_SIZE);
    } else {
        put_character(json, unit);
        sw_input_pass(json->input, ESCAPE_SIZE);
    }
}

static void read_quoted(struct sw_json *json)
{
    while (!json->fault) {
        struct sw_bytes next = sw_input_look(json->input, 1);
        size_t size = 0;
        for (; size < next.size && next.data[size] != '"' && next.data[size] != '\\'; size++)
            if (json->text.count < TEXT_LIMIT)
                SW_VECTOR_PUSH(&json->text, (char)next.data[size]);
        sw_input_pass(json->input, size);
        if (!next.size)
            sw_json_reject(json, "cut off");
        else if (size < next.size && next.data[size] == '\\')
            read_escape(json);
        else if (size < next.size && take(json, '"'))
            return;
    }
}

const char *sw_json_string(struct sw_json *json)
{
    json->text.count = 0;
    if (!take_null(json) && expect(json, '"'))
        read_quoted(json);
    if (json->fault)
        json->text.count = 0;
    SW_VECTOR_PUSH(&json->text, '\0');
    return json->text.items;
}

bool sw_json_is(const struct sw_json *json, const char *text)
{
    return strcmp(json->text.items, text) == 0;
}

double sw_json_number(struct sw_json *json)
{
    if (take_null(json) || json->fault)
        return 0;
    struct sw_bytes next = sw_input_look(json->input, NUMBER_LIMIT);
    struct sw_bytes rest = next;
    double number;
    /* A number that the file ends in may have lost digits, or its exponent. */
    if (!sw_scan_take_decimal(&rest, &number) || !rest.size || (rest.data[0] | 0x20) == 'e')
        return fail(json, rest.size <= strlen("e-"), "damaged (a number is expected)");
    sw_input_pass(json->input, next.size - rest.size);
    return number;
}

void sw_json_open(struct sw_json *json, char bracket)
{
    json->is_first = expect(json, bracket);
}

bool sw_json_next(struct sw_json *json, char closing_bracket)
{
    bool is_first = json->is_first;
    json->is_first = false;
    if (take(json, closing_bracket) || !(is_first || expect(json, ',')))
        return false;
    if (closing_bracket == '}') {
        sw_json_string(json);
        expect(json, ':');
    }
    return !json->fault;
}

/* Only counts brackets, so that no depth of them needs a stack. */
void sw_json_skip(struct sw_json *json)
{
    size_t depth = 0;
    for (int next; (next = peek(json)) != END;) {
        bool closes = next == ']' || next == '}';
        if (!depth && (closes || next == ','))
            return;
        depth += (next == '[' || next == '{') - closes;
        if (next == '"')
            sw_json_string(json);
        else
            sw_input_pass(json->input, 1);
    }
    sw_json_reject(json, "cut off");
}

void sw_json_end(struct sw_json *json)
{
    if (peek(json) != END)
        json->fault = "followed by something else";
    SW_VECTOR_FREE(&json->text);
}
