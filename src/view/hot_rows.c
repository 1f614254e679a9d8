#include "view/hot_rows.h"

#include "base/clip.h"

#include <string.h>

#define LEFT_OVER "everything else"

enum {
    WIDEST_ROW = 72, /* characters, which leaves room for the indent and "  100%" */
    SHORTEST_PART = 8,
};

static char *describe_line(const struct sw_label *line, size_t limit)
{
    SW_AUTO_FREE char *file = sw_text_clip_start(line->file, limit);
    SW_AUTO_FREE char *name = sw_text_clip_end(line->name, limit);
    return sw_hot_line_name(&(struct sw_label){.name = name, .file = file, .line = line->line});
}

/* No file or function gets more than `limit` characters. */
static char *describe_within(const struct sw_hot_path *path, size_t limit, struct sw_style style)
{
    SW_AUTO_FREE char *line = describe_line(path->line, limit);
    char *row = sw_format_text("%s%s", line, path->is_rest ? " (the rest)" : "");
    for (size_t i = 0; i < SW_COUNT(path->callees) && path->callees[i]; i++) {
        SW_AUTO_FREE char *start = row;
        SW_AUTO_FREE char *name = sw_hot_callee_name(path->callees[i]);
        SW_AUTO_FREE char *clipped = sw_text_clip_end(name, limit);
        row = sw_format_text("%s %s %s", start, style.unicode ? "→" : "->", clipped);
    }
    return row;
}

static char *describe_path(const struct sw_hot_path *path, struct sw_style style)
{
    for (size_t limit = WIDEST_ROW;; limit--) {
        char *row = describe_within(path, limit, style);
        if (sw_text_width(row) <= WIDEST_ROW || limit == SHORTEST_PART)
            return row;
        free(row);
    }
}

static void write_row(const char *row, size_t width, double percent, struct sw_style style,
                      struct sw_output *output)
{
    SW_AUTO_FREE char *share = sw_format_text("%2.0f%%", percent);
    sw_output_format(output, "  %s%*s  ", row, (int)(width - sw_text_width(row)), "");
    sw_style_write(style, SW_BOLD, share, output);
    sw_output_text(output, "\n");
}

void sw_hot_rows_write(const struct sw_hot_paths *hot, struct sw_style style,
                       struct sw_output *output)
{
    size_t width = strlen(LEFT_OVER);
    SW_VECTOR_EACH (path, &hot->paths) {
        SW_AUTO_FREE char *row = describe_path(path, style);
        width = SW_MAX(width, sw_text_width(row));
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
