#include "format/folded_reader.h"

#include "base/text.h"
#include "format/folded_line.h"
#include "format/format.h"
#include "format/import.h"
#include "format/scan.h"

enum {
    LINE_LIMIT = 64 << 20,
    COMMAND_LIMIT = 1 << 20,
};

struct reader {
    struct sw_import import;
    struct sw_strings spellings;
    SW_VECTOR(uint32_t) frames;    /* by spelling - 1 */
    SW_VECTOR(uint8_t) unfinished; /* a stack whose command goes on in the next line */
    size_t line_number, stack_count, two_count_stacks, stray_count, first_stray;
    bool is_austin, measures_memory, is_full;
};

static bool is_comment(struct sw_bytes text)
{
    text = sw_scan_trim(text);
    return !text.size || text.data[0] == '#';
}

/* A few words and a number are not much to go by, so one stray line needs a real stack to outweigh
 * it. The last line may be cut, by the end of the file or of what we are shown. */
bool sw_folded_sniff(struct sw_bytes start)
{
    size_t flat = 0, nested = 0, stray = 0;
    bool is_partial = start.size == SW_SNIFF_SIZE;
    if (sw_scan_starts(start, "# austin: ") || sw_folded_opens_command(start))
        return true;
    const char *ending = sw_scan_has(start, "\n") ? "\n" : "\r";
    while (start.size) {
        bool is_last = !sw_scan_has(start, ending);
        struct sw_bytes text = sw_scan_take_until(&start, ending);
        struct sw_folded_line line;
        if (is_comment(text))
            continue;
        if (is_last && is_partial && text.size > SW_SNIFF_SIZE / 2)
            nested += sw_scan_has(text, ";") && !memchr(text.data, 0, text.size) &&
                      !sw_scan_has(text, "\"");
        else if (!sw_folded_parse(text, &line))
            stray += !is_last || !(is_partial || nested || sw_scan_has(text, ";"));
        else if (sw_scan_has(line.stack, ";") || sw_scan_has(line.stack, ".py:"))
            nested++;
        else
            flat++;
    }
    return nested ? nested + flat >= stray : flat && !stray;
}

static uint32_t add_text(struct reader *reader, struct sw_bytes text)
{
    return sw_import_text(&reader->import, text.data, text.size);
}

static uint32_t frame_of(struct reader *reader, const struct sw_folded_line *line,
                         struct sw_bytes text)
{
    uint32_t spelling =
        sw_strings_add_length(&reader->spellings, (const char *)text.data, text.size);
    if (spelling > reader->frames.count) {
        struct sw_folded_frame parts = sw_folded_parse_frame(line, text);
        struct sw_frame frame = {.name = add_text(reader, parts.name), .line = parts.line};
        frame.file = add_text(reader, parts.file);
        SW_VECTOR_PUSH(&reader->frames, sw_import_frame(&reader->import, frame));
    }
    return reader->frames.items[spelling - 1];
}

static uint32_t take_thread(struct reader *reader, struct sw_folded_line *line)
{
    struct sw_import *import = &reader->import;
    struct sw_folded_root root;
    uint32_t process = UINT32_MAX;
    for (uint64_t parent = 0; sw_folded_take_process(line, &root); parent = root.id)
        process = sw_import_process(import, root.id, parent, add_text(reader, root.name));
    if (process == UINT32_MAX)
        process = sw_import_process(import, 0, 0, 0);
    sw_folded_take_thread(line, &root);
    return sw_import_thread(import, process, root.id, add_text(reader, root.name));
}

static void add_stack(struct reader *reader, struct sw_folded_line *line)
{
    struct sw_folded_line before_count;
    reader->two_count_stacks += sw_folded_parse(line->stack, &before_count);
    reader->stack_count++;
    reader->is_austin |= line->is_austin;
    struct sw_weight weight = {.value = line->value, .is_idle = line->is_idle};
    weight.thread = take_thread(reader, line);
    for (struct sw_bytes text; !reader->is_full && sw_folded_take_frame(line, &text);) {
        weight.stack = sw_profile_stack(reader->import.reading->profile, weight.stack,
                                        frame_of(reader, line, text));
        reader->is_full = !sw_import_has_room(&reader->import, 0);
    }
    if (!reader->is_full)
        sw_weights_add(&reader->import.weights, weight);
    reader->is_full |= !sw_import_has_room(&reader->import, 0);
}

/* Austin says in comments how it sampled, with times in microseconds. */
static void read_comment(struct reader *reader, struct sw_bytes text)
{
    struct sw_profile *profile = reader->import.reading->profile;
    uint64_t number;
    if (sw_scan_take(&text, "# interval: ") && sw_scan_take_number(&text, 10, &number))
        reader->import.weights.period_ns = (double)number * 1e3;
    else if (sw_scan_take(&text, "# duration: ") && sw_scan_take_number(&text, 10, &number))
        profile->counters.elapsed_ns = SW_MIN(number, UINT64_MAX / 1000) * 1000;
    else if (sw_scan_starts(text, "# mode: memory"))
        reader->measures_memory = true;
    else if (sw_scan_starts(text, "# mode: cpu"))
        profile->mode = SW_MODE_CPU;
}

static void count_stray(struct reader *reader)
{
    if (!reader->stray_count++)
        reader->first_stray = reader->line_number;
    reader->unfinished.count = 0;
}

/* Returns false while the stack is still unfinished, and else makes `text` all of it. */
static bool join_command(struct reader *reader, struct sw_bytes *text)
{
    bool opens = sw_folded_opens_command(*text);
    if (reader->unfinished.count && (opens || reader->unfinished.count > COMMAND_LIMIT))
        count_stray(reader);
    if (!reader->unfinished.count && (!opens || sw_folded_closes_command(*text)))
        return true;
    for (size_t i = 0; i < text->size; i++)
        SW_VECTOR_PUSH(&reader->unfinished, text->data[i]);
    SW_VECTOR_PUSH(&reader->unfinished, ' ');
    if (!sw_folded_closes_command(*text))
        return false;
    *text = (struct sw_bytes){reader->unfinished.items, reader->unfinished.count};
    reader->unfinished.count = 0;
    return true;
}

static void read_line(struct reader *reader, struct sw_bytes text)
{
    struct sw_folded_line line;
    reader->line_number++;
    if (!join_command(reader, &text))
        return;
    if (is_comment(text))
        read_comment(reader, text);
    else if (sw_folded_parse(text, &line))
        add_stack(reader, &line);
    else
        count_stray(reader);
}

/* Returns the fault that ended them, if any. */
static const char *read_lines(struct reader *reader, bool *count_may_be_cut)
{
    struct sw_input *input = reader->import.reading->input;
    struct sw_bytes text;
    for (enum sw_line_result result; (result = sw_input_line(input, LINE_LIMIT, &text));) {
        if (result == SW_LINE_TOO_LONG)
            return "damaged, or has a line of more than 64 MB,";
        struct sw_folded_line line;
        if (result == SW_LINE_UNENDED && !sw_scan_has(text, "\r") && !is_comment(text)) {
            if (input->fault || input->failure || !sw_folded_parse(text, &line))
                return "cut off";
            *count_may_be_cut = true;
        }
        do
            read_line(reader, sw_scan_take_until(&text, "\r"));
        while (text.size && !reader->is_full);
        if (reader->is_full)
            return SW_IMPORT_TOO_LARGE;
    }
    return reader->unfinished.count ? "cut off" : NULL;
}

static void settle_unit(struct reader *reader)
{
    struct sw_weights *weights = &reader->import.weights;
    if (reader->is_austin && reader->measures_memory) {
        weights->unit = "memory (bytes)";
    } else if (reader->is_austin) {
        weights->is_time = true;
        SW_VECTOR_EACH (weight, weights)
            weight->value *= 1e3;
    }
}

static void note_strays(const struct reader *reader)
{
    if (reader->stray_count == 1)
        sw_reading_note(reader->import.reading,
                        "line %zu is left out, as it is not a stack and a count",
                        reader->first_stray);
    else if (reader->stray_count)
        sw_reading_note(reader->import.reading,
                        "line %zu and %s more are left out, as they are not a stack and a count",
                        reader->first_stray, sw_text_number(reader->stray_count - 1).text);
}

bool sw_folded_read(struct sw_reading *reading, struct sw_error *error)
{
    struct reader reader = {.import.reading = reading};
    bool count_may_be_cut = false;
    reading->profile->mode = SW_MODE_WALL;
    const char *fault = read_lines(&reader, &count_may_be_cut);
    settle_unit(&reader);
    sw_import_finish(&reader.import, fault);
    note_strays(&reader);
    if (count_may_be_cut)
        sw_reading_note(reading, "the last line has no ending, so the file may be cut off");
    sw_strings_free(&reader.spellings);
    SW_VECTOR_FREE(&reader.frames);
    SW_VECTOR_FREE(&reader.unfinished);
    if (!reader.stack_count && reader.stray_count)
        return sw_fail(error, "it starts like folded stacks, but no line is a stack and a count");
    return reader.stack_count < 2 || reader.two_count_stacks < reader.stack_count ||
           sw_fail(error, "every stack has two counts, as in a difference of two profiles; give "
                          "`stackweave diff` the two themselves");
}
