#include "format/legend.h"

#include "base/text.h"
#include "profile/kernel.h"
#include "profile/markers.h"
#include "profile/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* vmprof splits a symbol at every colon, so one within a field is written as U+2236, a ratio. */
#define COLON_STAND_IN "\xe2\x88\xb6"
#define NO_FILE "-"

struct fields {
    bool is_native;
    char *name, *file;
    int32_t line;
};

void sw_legend_name(struct sw_legend *legend, uint64_t id, struct sw_bytes text)
{
    uint32_t number = sw_strings_add_length(&legend->texts, (const char *)text.data, text.size);
    if (number)
        sw_map_put(&legend->by_id, id, number);
}

static char *restore_colons(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        bool stands_in = strncmp(from, COLON_STAND_IN, strlen(COLON_STAND_IN)) == 0;
        *to = (char)(stands_in ? ':' : *from);
        from += stands_in ? strlen(COLON_STAND_IN) : 1;
    }
    *to = '\0';
    return text;
}

/* A side file's names are free text, so any field may be missing, and `a::b` is one name. */
static struct fields split(char *symbol)
{
    struct fields fields = {.is_native = true, .name = symbol, .file = symbol + strlen(symbol)};
    size_t language = strspn(symbol, "abcdefghijklmnopqrstuvwxyz");
    if (!language || symbol[language] != ':' ||
        (symbol[language + 1] == ':' && !strchr("-0123456789", symbol[language + 2])))
        return fields;
    fields.is_native = sw_symbol_is_native(symbol);
    fields.name = symbol + language + 1;
    for (char *colon = fields.name; (colon = strchr(colon, ':')); colon++) {
        char *end;
        long line = strtol(colon + 1, &end, 10);
        if (end == colon + 1 || (*end && *end != ':'))
            continue;
        *colon = '\0';
        fields.line = line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
        if (*end && strcmp(end + 1, NO_FILE) != 0)
            fields.file = end + 1;
        break;
    }
    return fields;
}

static struct sw_frame parse(struct sw_profile *profile, const char *symbol)
{
    SW_AUTO_FREE char *copy = sw_copy_text(symbol);
    struct fields fields = split(copy);
    const char *name = restore_colons(fields.name), *file = restore_colons(fields.file);
    struct sw_strings *strings = &profile->strings;
    struct sw_frame frame = {.name = sw_strings_add(strings, name),
                             .kind = fields.is_native ? SW_FRAME_NATIVE : SW_FRAME_PYTHON};
    if (!fields.is_native && !*file && *name == '[') {
        frame.kind = SW_FRAME_MARKER;
        frame.flags = strcmp(name, SW_MARKER_COLLECTOR) == 0 ? SW_FRAME_COLLECTOR : 0;
    } else if (fields.is_native && !fields.line) {
        frame.library = sw_strings_add(strings, basename(file));
        frame.flags = sw_library_is_kernel(file) ? SW_FRAME_KERNEL : 0;
    } else {
        frame.line = frame.first_line = fields.line;
        frame.file = sw_strings_add(strings, file);
        frame.flags = !fields.is_native && sw_path_is_library(file) ? SW_FRAME_LIBRARY : 0;
    }
    return frame;
}

struct sw_frame sw_legend_frame(struct sw_legend *legend, struct sw_profile *profile, uint64_t id,
                                enum sw_frame_kind kind)
{
    uint32_t text = sw_map_get(&legend->by_id, id);
    if (!text) {
        char name[24];
        snprintf(name, sizeof name, "0x%" PRIx64, id);
        return (struct sw_frame){.name = sw_strings_add(&profile->strings, name), .kind = kind};
    }
    size_t number = sw_map_get(&legend->parsed, text);
    if (!number) {
        SW_VECTOR_PUSH(&legend->frames, parse(profile, sw_strings_get(&legend->texts, text)));
        number = legend->frames.count;
        sw_map_put(&legend->parsed, text, number);
    }
    return legend->frames.items[number - 1];
}

void sw_legend_free(struct sw_legend *legend)
{
    sw_strings_free(&legend->texts);
    sw_map_free(&legend->by_id);
    sw_map_free(&legend->parsed);
    SW_VECTOR_FREE(&legend->frames);
}

static char *spell_field(const struct sw_profile *profile, uint32_t string)
{
    SW_AUTO_FREE char *text = sw_text_printable(sw_strings_get(&profile->strings, string));
    char *field = sw_alloc(strlen(text) + 1, strlen(COLON_STAND_IN)), *to = field;
    for (const char *from = text; *from; from++) {
        if (*from == ':')
            to = stpcpy(to, COLON_STAND_IN);
        else
            *to++ = *from;
    }
    return field;
}

/* A C function's last field is its source if it has a line, and else its library. */
static char *spell(const struct sw_profile *profile, const struct sw_frame *frame)
{
    bool is_native = frame->kind == SW_FRAME_NATIVE;
    int32_t line = frame->file ? SW_MAX(frame->first_line, 0) : 0;
    SW_AUTO_FREE char *name = spell_field(profile, frame->name);
    SW_AUTO_FREE char *file =
        spell_field(profile, is_native && !line && frame->library ? frame->library : frame->file);
    return sw_format_text("%s:%s:%d:%s", is_native ? "n" : "py", name, line,
                          *file ? file : NO_FILE);
}

struct sw_frame_symbols sw_frame_symbols_make(const struct sw_profile *profile)
{
    struct sw_frame_symbols symbols = {.by_frame =
                                           sw_alloc(profile->frames.count, sizeof(uint32_t))};
    for (size_t i = 0; i < profile->frames.count; i++) {
        SW_AUTO_FREE char *symbol = spell(profile, &profile->frames.items[i]);
        symbols.by_frame[i] = sw_strings_add(&symbols.texts, symbol);
    }
    return symbols;
}

void sw_frame_symbols_free(struct sw_frame_symbols *symbols)
{
    sw_strings_free(&symbols->texts);
    free(symbols->by_frame);
}
