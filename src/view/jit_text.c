#include "view/jit_text.h"

#include "base/clip.h"
#include "base/text.h"
#include "jitlog/source.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEEPEST_INDENT = 10 /* a chain of bridges can be hundreds long */
};

void sw_jit_write_string(const struct sw_jit_view *view, uint32_t string, struct sw_output *output)
{
    SW_AUTO_FREE char *text = sw_text_printable(sw_jit_text(view->forest, string));
    sw_output_text(output, text);
}

void sw_jit_write_place(const struct sw_jit_view *view, struct sw_jit_place place,
                        struct sw_output *output)
{
    sw_jit_write_string(view, place.scope, output);
    if (!place.file) {
        sw_output_text(output, place.scope ? " (no Python source)" : "(no Python source)");
        return;
    }
    SW_AUTO_FREE char *file = sw_text_printable(sw_jit_text(view->forest, place.file));
    const char *slash = view->full_filenames || *file == '<' ? NULL : strrchr(file, '/');
    sw_output_format(output, " (%s:%" PRIu32 ")", slash ? slash + 1 : file, place.line);
}

struct sw_jit_place sw_jit_origin(const struct sw_jit_forest *forest,
                                  const struct sw_jit_trace *trace)
{
    uint32_t place = sw_jit_prologue_place(forest, trace);
    return place ? sw_jit_place(forest, place) : (struct sw_jit_place){.scope = trace->driver};
}

char *sw_jit_shown_source(const struct sw_jit_view *view, struct sw_jit_place place, size_t columns)
{
    const char *line = sw_jit_source_line(view->forest, place.file, place.line);
    if (!line || view->hides_source)
        return NULL;
    SW_AUTO_FREE char *spaced = sw_copy_text(line + strspn(line, " \t"));
    for (char *tab = spaced; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    SW_AUTO_FREE char *printable = sw_text_printable(spaced);
    return sw_text_clip_end(printable, columns);
}

void sw_jit_write_count(uint64_t count, const char *one, const char *many, struct sw_output *output)
{
    sw_output_format(output, "%s %s", sw_text_number(count).text, count == 1 ? one : many);
}

void sw_jit_write_columns(const struct sw_jit_view *view, struct sw_output *output)
{
    sw_style_write(view->style, SW_DIM, "  share          runs    ops  trace\n", output);
}

void sw_jit_write_row(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                      size_t depth, uint64_t cost, struct sw_output *output)
{
    const struct sw_jit_forest *forest = view->forest;
    const struct sw_jit_trace *parent = sw_jit_linked(forest, trace->parent);
    bool is_counted = forest->counters.records && trace->range_count;
    size_t ops = trace->stages[trace->range_count ? SW_JIT_ASM : SW_JIT_NOOPT].ops.count;
    sw_output_format(output, "%6.1f%% %13s %6s  %*s%s%s %" PRIu64,
                     sw_percent(cost, view->costs->total),
                     is_counted ? sw_text_number(sw_jit_hotness(trace)).text : "-",
                     sw_text_number(ops).text, 2 * (int)SW_MIN(depth, DEEPEST_INDENT), "",
                     trace->aborted ? "aborted " : "", sw_jit_role_name(trace->role), trace->id);
    if (parent) {
        sw_output_format(output, " from %" PRIu64 ", ", parent->id);
        sw_jit_write_string(view, parent->stages[SW_JIT_ASM].ops.items[trace->parent_op].name,
                            output);
    }
    sw_output_text(output, " in ");
    sw_jit_write_place(view, sw_jit_origin(forest, trace), output);
}
