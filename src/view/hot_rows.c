#include "view/hot_rows.h"

#include "base/text.h"

#include <string.h>

#define ELLIPSIS "..."
#define LEFT_OVER "everything else"

enum {
    WIDEST_ROW = 72, /* characters, which leaves room for the indent and "  100%" */
    SHORTEST_PART = 8,
};

static const char *skip_characters(const char *text, size_t count)
{
    for (; count; count--)
        do
            text++;
        while ((*text & 0xc0) == 0x80);
    return text;
}

static char *clip_end(const char *text, size_t limit)
{
    if (sw_text_length(text) <= limit)
        return sw_copy_text(text);
    const char *end = skip_characters(text, limit - strlen(ELLIPSIS));
    return sw_format_text("%.*s" ELLIPSIS, (int)(end - text), text);
}

static char *clip_start(const char *text, size_t limit)
{
    size_t length = sw_text_length(text);
    if (length <= limit)
        return sw_copy_text(text);
    return sw_format_text(ELLIPSIS "%s", skip_characters(text, length - limit + strlen(ELLIPSIS)));
}

static char *describe_line(const struct sw_label *line, size_t limit)
{
    SW_AUTO_FREE char *file = clip_start(line->file, limit);
    SW_AUTO_FREE char *name = clip_end(line->name, limit);
    if (line->line)
        return sw_format_text("%s:%d %s", file, line->line, name);
    return sw_format_text("%s%s%s", file, *file ? " " : "", name);
}

/* Empties the brackets of C++ and Rust templates, which bury the function's own name. */
static char *describe_callee(const struct sw_label *callee)
{
    if (sw_label_is_anonymous(callee))
        return sw_format_text("%s (%s)", callee->name, callee->file);
    char *name = sw_copy_text(callee->brief), *end = name;
    if (strstr(name, "operator"))
        return name;
    int depth = 0;
    for (const char *at = callee->brief; *at; at++) {
        depth -= depth && *at == '>';
        if (!depth)
            *end++ = *at;
        depth += *at == '<' && at > callee->brief;
    }
    *end = 0;
    return name;
}

/* No file or function gets more than `limit` characters. */
static char *describe_within(const struct sw_hot_path *path, size_t limit, struct sw_style style)
{
    SW_AUTO_FREE char *line = describe_line(path->line, limit);
    char *row = sw_format_text("%s%s", line, path->is_rest ? " (the rest)" : "");
    for (size_t i = 0; i < SW_COUNT(path->callees) && path->callees[i]; i++) {
        SW_AUTO_FREE char *start = row;
        SW_AUTO_FREE char *name = describe_callee(path->callees[i]);
        SW_AUTO_FREE char *clipped = clip_end(name, limit);
        row = sw_format_text("%s %s %s", start, style.unicode ? "→" : "->", clipped);
    }
    return row;
}

static char *describe_path(const struct sw_hot_path *path, struct sw_style style)
{
    for (size_t limit = WIDEST_ROW;; limit--) {
        char *row = describe_within(path, limit, style);
        if (sw_text_length(row) <= WIDEST_ROW || limit == SHORTEST_PART)
            return row;
        free(row);
    }
}

static void write_row(const char *row, size_t width, double percent, struct sw_style style,
                      struct sw_output *output)
{
    SW_AUTO_FREE char *share = sw_format_text("%2.0f%%", percent);
    sw_output_format(output, "  %s%*s  ", row, (int)(width - sw_text_length(row)), "");
    sw_style_write(style, SW_BOLD, share, output);
    sw_output_text(output, "\n");
}

void sw_hot_rows_write(const struct sw_hot_paths *hot, struct sw_style style,
                       struct sw_output *output)
{
    size_t width = strlen(LEFT_OVER);
    SW_VECTOR_EACH (path, &hot->paths) {
        SW_AUTO_FREE char *row = describe_path(path, style);
        width = SW_MAX(width, sw_text_length(row));
    }
    uint64_t left = hot->samples;
    SW_VECTOR_EACH (path, &hot->paths) {
        SW_AUTO_FREE char *row = describe_path(path, style);
        write_row(row, width, sw_percent(path->samples, hot->samples), style, output);
        left -= path->samples;
    }
    if (sw_percent(left, hot->samples) > 0.5)
        write_row(LEFT_OVER, width, sw_percent(left, hot->samples), style, output);
}
