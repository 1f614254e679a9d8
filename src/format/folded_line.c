#include "format/folded_line.h"

#include "format/scan.h"

/* One number, or with Austin's --full three: time, whether idle, and memory. */
static bool parse_value(struct sw_bytes text, struct sw_folded_line *line)
{
    double memory;
    if (!sw_scan_take_decimal(&text, &line->value))
        return false;
    line->is_idle = line->is_austin && sw_scan_take(&text, ",1,");
    if (line->is_idle || (line->is_austin && sw_scan_take(&text, ",0,")))
        sw_scan_take_decimal(&text, &memory);
    return !text.size;
}

static bool take_austin_process(struct sw_bytes *text, uint64_t *pid)
{
    struct sw_bytes rest = *text;
    if (!sw_scan_take(&rest, "P") || !sw_scan_take_number(&rest, 10, pid) ||
        !sw_scan_take(&rest, ";") || !sw_scan_starts(rest, "T"))
        return false;
    *text = rest;
    return true;
}

bool sw_folded_parse(struct sw_bytes text, struct sw_folded_line *line)
{
    size_t end = text.size;
    while (end && sw_scan_is_space(text.data[end - 1]))
        end--;
    size_t start = end;
    while (start && !sw_scan_is_space(text.data[start - 1]))
        start--;
    if (!start || memchr(text.data, 0, end))
        return false;
    *line = (struct sw_folded_line){.stack = sw_scan_trim(sw_scan_slice(text, 0, start))};
    uint64_t pid;
    struct sw_bytes rest = line->stack;
    line->is_austin = take_austin_process(&rest, &pid);
    return parse_value(sw_scan_slice(text, start, end), line);
}

static bool take_command_start(struct sw_bytes *text, uint64_t *pid)
{
    return sw_scan_take(text, "process ") && sw_scan_take_number(text, 10, pid) &&
           sw_scan_take(text, ":\"");
}

bool sw_folded_opens_command(struct sw_bytes text)
{
    uint64_t pid;
    return take_command_start(&text, &pid);
}

bool sw_folded_closes_command(struct sw_bytes text)
{
    struct sw_folded_line line;
    return sw_folded_parse(text, &line) &&
           (sw_scan_has(line.stack, "\";") || sw_scan_ends(line.stack, "\""));
}

bool sw_folded_take_process(struct sw_folded_line *line, struct sw_folded_root *process)
{
    *process = (struct sw_folded_root){0};
    if (line->is_austin)
        return take_austin_process(&line->stack, &process->id);
    struct sw_bytes rest = line->stack;
    if (!take_command_start(&rest, &process->id))
        return false;
    bool is_last = !sw_scan_has(rest, "\";");
    if (is_last && !sw_scan_ends(rest, "\""))
        return false;
    process->name = sw_scan_take_until(&rest, "\";");
    process->name.size -= is_last;
    line->stack = rest;
    return true;
}

static int bracket_step(uint8_t byte)
{
    return (byte == '(' || byte == '[') - (byte == ')' || byte == ']');
}

static void survey(struct sw_folded_line *line)
{
    const uint8_t *text = line->stack.data;
    int64_t depth = 0;
    bool closes_too_many = false;
    for (size_t at = 0; at < line->stack.size; at++) {
        depth += bracket_step(text[at]);
        closes_too_many |= depth < 0;
        if (text[at] == ';' && !depth && at + 1 < line->stack.size && text[at + 1] != ' ')
            line->has_tight_semicolon = true;
    }
    line->has_closed_brackets = !depth && !closes_too_many;
}

/* Takes `:LINE` off the end. */
static bool drop_line_number(struct sw_bytes *text, int32_t *line)
{
    size_t start = text->size;
    while (start && sw_scan_is_digit(text->data[start - 1]))
        start--;
    struct sw_bytes before = sw_scan_slice(*text, 0, start);
    struct sw_bytes digits = sw_scan_slice(*text, start, text->size);
    bool is_negative = sw_scan_ends(before, ":-");
    uint64_t number;
    if (!sw_scan_take_number(&digits, 10, &number) || !(is_negative || sw_scan_ends(before, ":")))
        return false;
    *line = is_negative || number > INT32_MAX ? 0 : (int32_t)number;
    text->size = start - 1 - is_negative;
    return true;
}

/* Whether it ends as Austin's and Tachyon's frames do: `f.py:g:1`, `:GC:` or `<native>`. */
static bool ends_colon_frame(struct sw_bytes text)
{
    int32_t line;
    return sw_scan_ends(text, ":") || sw_scan_ends(text, ">") || drop_line_number(&text, &line);
}

static bool separates(const struct sw_folded_line *line, size_t at, int64_t depth)
{
    struct sw_bytes text = line->stack;
    if (line->has_colon_frames)
        return ends_colon_frame(sw_scan_slice(text, 0, at));
    if (depth && line->has_closed_brackets)
        return false;
    return !line->has_tight_semicolon || at + 1 == text.size || text.data[at + 1] != ' ';
}

static struct sw_bytes take_piece(struct sw_folded_line *line)
{
    struct sw_bytes text = line->stack;
    size_t at = 0;
    for (int64_t depth = 0; at < text.size; at++) {
        if (text.data[at] == ';' && separates(line, at, depth))
            break;
        depth += bracket_step(text.data[at]);
    }
    line->stack = sw_scan_slice(text, at + (at < text.size), text.size);
    return sw_scan_trim(sw_scan_slice(text, 0, at));
}

/* `T0:123` or `tid:123`. Austin has the interpreter's number first, and once wrote hexadecimal. */
static bool parse_colon_thread(struct sw_bytes text, bool is_austin, uint64_t *id)
{
    if (!sw_scan_take(&text, is_austin ? "T" : "tid:"))
        return false;
    if (is_austin && sw_scan_has(text, ":"))
        sw_scan_take_until(&text, ":");
    struct sw_bytes again = text;
    return (sw_scan_take_number(&text, 10, id) && !text.size) ||
           (sw_scan_take_number(&again, 16, id) && !again.size);
}

/* `thread (123)` or `thread (0x7F12): name`. */
static bool parse_named_thread(struct sw_bytes text, struct sw_folded_root *thread)
{
    if (!sw_scan_take(&text, "thread ("))
        return false;
    unsigned base = sw_scan_take(&text, "0x") ? 16 : 10;
    if (!sw_scan_take_number(&text, base, &thread->id) || !sw_scan_take(&text, ")") ||
        (text.size && !sw_scan_take(&text, ":")))
        return false;
    thread->name = sw_scan_trim(text);
    return true;
}

bool sw_folded_take_thread(struct sw_folded_line *line, struct sw_folded_root *thread)
{
    *thread = (struct sw_folded_root){0};
    struct sw_bytes rest = line->stack;
    if (parse_colon_thread(sw_scan_take_until(&rest, ";"), line->is_austin, &thread->id)) {
        line->stack = rest;
        line->has_colon_frames = ends_colon_frame(rest);
        return true;
    }
    survey(line);
    struct sw_folded_line after = *line;
    if (sw_scan_starts(line->stack, "thread (") && parse_named_thread(take_piece(&after), thread)) {
        *line = after;
        return true;
    }
    thread->id = 0;
    return false;
}

bool sw_folded_take_frame(struct sw_folded_line *line, struct sw_bytes *frame)
{
    *frame = (struct sw_bytes){0};
    while (line->stack.size && !frame->size)
        *frame = take_piece(line);
    return frame->size;
}

/* `name (file:line)` or `name (file)`, where both name and file may have parentheses. */
static bool parse_bracketed(struct sw_bytes text, struct sw_folded_frame *frame)
{
    if (!sw_scan_ends(text, ")"))
        return false;
    size_t open = text.size - 1;
    for (int64_t depth = 1; open && depth;) {
        open--;
        depth += (text.data[open] == ')') - (text.data[open] == '(');
    }
    if (!open)
        open = sw_scan_find(text, " (") + 1;
    if (open + 2 >= text.size || text.data[open - 1] != ' ')
        return false;
    frame->name = sw_scan_slice(text, 0, open - 1);
    frame->file = sw_scan_slice(text, open + 1, text.size - 1);
    drop_line_number(&frame->file, &frame->line);
    return true;
}

/* `file:name:line`, where the file may have a colon, and the name pairs of them. */
static bool parse_colons(struct sw_bytes text, struct sw_folded_frame *frame)
{
    if (!drop_line_number(&text, &frame->line))
        return false;
    size_t start = text.size;
    for (; start; start--) {
        if (sw_scan_ends(sw_scan_slice(text, 0, start), "::"))
            start--;
        else if (text.data[start - 1] == ':')
            break;
    }
    if (!start)
        return false;
    frame->name = sw_scan_slice(text, start, text.size);
    frame->file = sw_scan_slice(text, 0, start - 1);
    /* What austinp has for a C frame's file and line are its address and offset. */
    if (sw_scan_starts(frame->file, "native@"))
        *frame = (struct sw_folded_frame){.name = frame->name};
    return true;
}

/* `py::name:file`, from `python -X perf`. */
static bool parse_trampoline(struct sw_bytes text, struct sw_folded_frame *frame)
{
    if (!sw_scan_take(&text, "py::") || sw_scan_has(text, "::") || !sw_scan_has(text, ":"))
        return false;
    frame->name = sw_scan_take_until(&text, ":");
    frame->file = text;
    return true;
}

struct sw_folded_frame sw_folded_parse_frame(const struct sw_folded_line *line,
                                             struct sw_bytes text)
{
    struct sw_folded_frame frame = {0};
    bool may_have_colons =
        line->has_colon_frames || sw_scan_has(text, ".py:") || sw_scan_starts(text, "<");
    if (parse_trampoline(text, &frame) || parse_bracketed(text, &frame) ||
        (may_have_colons && parse_colons(text, &frame)))
        return frame;
    return (struct sw_folded_frame){.name = text};
}
