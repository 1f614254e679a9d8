#include "format/address_stacks.h"
#include "format/gperftools.h"
#include "os/untrusted_file.h"

#include <errno.h>

#define GZIP_ENDING ".gz"

/* Returns NULL after the trailer, or else what is wrong at the input's position. */
static const char *read_records(struct sw_reading *reading, const struct sw_slots_header *header,
                                struct sw_raw_stacks *stacks)
{
    struct sw_input *input = reading->input;
    size_t slot = header->word_size;
    for (uint64_t time_ns = 0;;) {
        struct sw_bytes bytes = sw_input_look(input, 2 * slot);
        if (!bytes.data || bytes.size < 2 * slot)
            return "cut off";
        uint64_t count = sw_slot_at(bytes.data, slot, header->big_endian);
        uint64_t depth = sw_slot_at(bytes.data + slot, slot, header->big_endian);
        if (count > UINT32_MAX || !depth || depth > SW_SLOTS_READ_LIMIT)
            return "damaged";
        size_t size = (2 + depth) * slot;
        bytes = sw_input_look(input, size);
        if (!bytes.data || bytes.size < size)
            return "cut off";
        struct sw_bytes stack = {bytes.data + 2 * slot, depth * slot};
        if (!count && (depth != 1 || sw_slot_at(stack.data, slot, header->big_endian)))
            return "damaged";
        struct sw_span span = {time_ns, count * header->period_ns, count,
                               .state = SW_STATE_UNKNOWN};
        if (count && !sw_raw_stacks_add(stacks, stack, &span.stack))
            return "too large";
        sw_input_pass(input, size);
        if (!count)
            return NULL;
        sw_reading_add_span(reading, &span);
        time_ns += span.duration_ns;
    }
}

/* `0x7000000000000004: py:leaf`. Blank lines and comments pass too. */
static bool parse_symbol(struct sw_legend *legend, char *text)
{
    char *start = text + strspn(text, " \t"), *name;
    if (!*start || *start == '#')
        return true;
    uint64_t id = strtoull(start, &name, 16);
    if (name == start || *name != ':')
        return false;
    name += 1 + strspn(name + 1, " \t");
    size_t length = strlen(name);
    while (length && strchr(" \t", name[length - 1]))
        length--;
    sw_legend_name(legend, id, (struct sw_bytes){(const uint8_t *)name, length});
    return true;
}

/* A lone carriage return ends a line too. */
static bool parse_line(struct sw_legend *legend, struct sw_bytes line)
{
    SW_AUTO_FREE char *text = sw_format_text("%.*s", (int)line.size, (const char *)line.data);
    bool understood = true;
    for (char *rest = text; rest;)
        understood &= parse_symbol(legend, strsep(&rest, "\r"));
    return understood;
}

static void read_symbols(int fd, const char *path, struct sw_legend *legend,
                         struct sw_error *warning)
{
    struct sw_input input = {.fd = fd};
    struct sw_bytes line;
    enum sw_line_result result = SW_LINE_WHOLE;
    for (size_t number = 1; result == SW_LINE_WHOLE; number++) {
        result = sw_input_line(&input, SW_SYMBOL_SIZE_LIMIT, &line);
        if (result != SW_LINE_NONE && (result == SW_LINE_TOO_LONG || !parse_line(legend, line)) &&
            !warning->message[0])
            sw_fail(warning, "line %zu of %.400s is not `0xID: NAME`", number, path);
    }
    if (input.failure || input.fault)
        sw_fail(warning, "%.400s: %s", path, input.failure ? strerror(input.failure) : input.fault);
    sw_input_close(&input);
}

/* Gzip renames a profile, and may have done the same to its side file. */
static void read_side_file(const char *profile, struct sw_legend *legend, struct sw_error *warning)
{
    const char *dot = strrchr(profile, '.');
    int whole = (int)strlen(profile);
    int stem = dot && strcmp(dot, GZIP_ENDING) == 0 ? (int)(dot - profile) : whole;
    for (int attempt = 0; attempt < 3; attempt++) {
        SW_AUTO_FREE char *path = sw_format_text("%.*s" SW_SYM_ENDING "%s", attempt ? stem : whole,
                                                 profile, attempt == 2 ? GZIP_ENDING : "");
        SW_AUTO_FD int fd = sw_untrusted_open(-1, path);
        if (fd >= 0)
            read_symbols(fd, path, legend, warning);
        else if (errno == EACCES)
            sw_fail_errno(warning, "cannot open %.400s", path);
        if (fd >= 0 || warning->message[0])
            return;
    }
}

bool sw_gperftools_read(struct sw_reading *reading, struct sw_error *error)
{
    struct sw_slots_header header;
    if (!sw_slots_parse_header(sw_input_look(reading->input, SW_SNIFF_SIZE), &header))
        return sw_fail(error, "not a gperftools profile");
    sw_input_skip(reading->input, header.size);
    struct sw_profile *profile = reading->profile;
    sw_slots_begin_profile(profile, &header);
    profile->engine = sw_strings_add(&profile->strings, "gperftools");
    profile->mode = SW_MODE_WALL; /* the file does not say which timer it was */
    SW_VECTOR_PUSH(&profile->threads, (struct sw_profile_thread){0});

    struct sw_raw_stacks stacks = {header.word_size, .big_endian = header.big_endian};
    struct sw_memory_map map = {0};
    struct sw_legend legend = {0};
    struct sw_error side_warning = {0};
    const char *fault = read_records(reading, &header, &stacks);
    if (!fault)
        fault = sw_memory_map_read(&map, reading->input);
    if (reading->path)
        read_side_file(reading->path, &legend, &side_warning);
    sw_address_stacks_resolve(&stacks, &legend, &map, reading);

    if (fault)
        sw_reading_stop(reading, fault);
    if (side_warning.message[0])
        sw_reading_note(reading, "%s", side_warning.message);
    else if (!legend.by_id.count && sw_profile_has_frames(profile, SW_FRAME_PYTHON))
        sw_reading_note(reading, "its functions have no names without the " SW_SYM_ENDING
                                 " file that belongs beside it");
    sw_raw_stacks_free(&stacks);
    sw_memory_map_free(&map);
    sw_legend_free(&legend);
    return true;
}
