/* str, bytes, bytearray and 2.7's unicode, with Python's quotes and escapes. */
#include "vm/cpython/repr/printable.h"
#include "vm/cpython/repr/printer.h"

#include <string.h>

enum {
    LAST_CHARACTER = 0x10ffff,
};

static bool is_printable(uint32_t character, unsigned minor)
{
    size_t low = 0;
    for (size_t high = sw_printable_run_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (sw_printable_runs[middle] >> 8 <= character)
            low = middle;
        else
            high = middle;
    }
    return character <= LAST_CHARACTER && (sw_printable_runs[low] & 0xff) <= minor;
}

static char choose_quote(const struct sw_cpython_string *string)
{
    bool has_single = false;
    for (size_t i = 0; i < string->length; i++) {
        uint32_t unit = sw_cpython_string_unit(string, i);
        if (unit == '"')
            return '\'';
        has_single |= unit == '\'';
    }
    return has_single ? '"' : '\'';
}

static void print_escape(struct sw_printer *printer, uint32_t character)
{
    size_t count = character <= 0xff ? 2 : character <= 0xffff ? 4 : 8;
    char text[10] = {'\\', "xuU"[count / 4]};
    for (size_t i = 0; i < count; i++)
        text[2 + i] = "0123456789abcdef"[character >> 4 * (count - 1 - i) & 15];
    sw_print_bytes(printer, text, 2 + count);
}

static void print_character(struct sw_printer *printer, uint32_t character, char quote,
                            bool is_ascii_only)
{
    char bytes[4] = {'\\', (char)character};
    if (character == (uint32_t)quote || character == '\\')
        sw_print_bytes(printer, bytes, 2);
    else if (character >= ' ' && character <= '~')
        sw_print_bytes(printer, bytes + 1, 1);
    else if (character == '\t' || character == '\n' || character == '\r')
        sw_print_text(printer, character == '\t' ? "\\t" : character == '\n' ? "\\n" : "\\r");
    else if (!is_ascii_only && is_printable(character, printer->layout->minor))
        sw_print_bytes(printer, bytes, sw_utf8_encode(character, bytes));
    else
        print_escape(printer, character);
}

static void print_quoted(struct sw_printer *printer, const struct sw_cpython_string *string,
                         bool escapes_apostrophes)
{
    bool is_ascii_only = string->is_bytes || printer->version < 300;
    char quote = choose_quote(string);
    size_t end = printer->text.count + sw_printer_room(printer);
    size_t index = 0;
    sw_print_bytes(printer, &quote, 1);
    while (index < string->length && printer->text.count <= end) {
        uint32_t character = printer->version < 300 && string->width == 2
                                 ? sw_cpython_string_next(string, &index)
                                 : sw_cpython_string_unit(string, index++);
        print_character(printer, character, escapes_apostrophes ? '\'' : quote, is_ascii_only);
    }
    sw_print_bytes(printer, &quote, 1);
    if (index < string->full_length) {
        printer->is_cut |= printer->depth > 1;
        sw_print_ellipsis(printer, string->full_length, string->is_bytes ? "byte" : "character");
    }
    printer->cache.work += index / 2;
}

static void print_string(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    struct sw_cpython_string string = {.address = object, .limit = sw_printer_room(printer)};
    if (sw_cpython_strings_read(&printer->heap, &string, 1)) {
        if (string.is_bytes == (printer->version >= 300))
            sw_print_text(printer, string.is_bytes ? "b" : "u");
        print_quoted(printer, &string, false);
    } else {
        sw_print_unreadable(printer, object);
    }
    sw_cpython_strings_free(&string, 1);
}

static void print_bytearray(struct sw_printer *printer, uint64_t object,
                            const struct sw_class *class)
{
    const __typeof__(printer->layout->object) *at = &printer->layout->object;
    size_t length = sw_printer_word(printer, object, at->length);
    size_t room = sw_printer_room(printer);
    SW_AUTO_FREE uint8_t *bytes = sw_alloc(SW_MIN(length, room) + 1, 1);
    struct sw_cpython_string string = {.data = bytes,
                                       .length = SW_MIN(length, room),
                                       .full_length = length,
                                       .width = 1,
                                       .is_bytes = true};
    uint64_t address = sw_printer_word(printer, object, at->array_bytes);
    if (!sw_read(&printer->cache.memory.reader, address, bytes, string.length)) {
        sw_print_unreadable(printer, object);
        return;
    }
    sw_print_format(printer, "%s(b", printer->version < 307 ? "bytearray" : class->short_name);
    print_quoted(printer, &string, printer->version < 315);
    sw_print_text(printer, ")");
}

const struct sw_print_kind sw_text_kinds[] = {
    {"str", print_string, .is_bare = true},
    {"bytes", print_string, .is_bare = true},
    {"unicode", print_string, .is_bare = true},
    {"bytearray", .print = print_bytearray},
    {0},
};
