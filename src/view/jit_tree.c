/* Traces with their bridges under them. */
#include "view/jit_text.h"

static size_t index_of(const struct sw_jit_view *view, const struct sw_jit_trace *trace)
{
    return trace - view->forest->traces.items;
}

static void write_row(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                      size_t depth, struct sw_output *output)
{
    sw_jit_write_row(view, trace, depth, view->costs->traces[index_of(view, trace)], output);
    sw_output_text(output, "\n");
}

/* `shown`, unless NULL, has a flag for each trace, which is also set for all above a set one. */
static void write_branch(const struct sw_jit_view *view, const struct sw_jit_trace *top,
                         size_t depth, const bool *shown, struct sw_output *output)
{
    const struct sw_jit_forest *forest = view->forest;
    for (const struct sw_jit_trace *trace = top;;) {
        bool is_shown = (!shown || shown[index_of(view, trace)]) &&
                        (trace == top || trace->stitch_position <= view->position);
        if (is_shown)
            write_row(view, trace, depth, output);
        if (is_shown && trace->first_child) {
            trace = sw_jit_linked(forest, trace->first_child);
            depth++;
            continue;
        }
        for (; trace != top && !trace->next_sibling; depth--)
            trace = sw_jit_linked(forest, trace->parent);
        if (trace == top)
            return;
        trace = sw_jit_linked(forest, trace->next_sibling);
    }
}

void sw_jit_write_forest(const struct sw_jit_view *view, struct sw_output *output)
{
    const struct sw_jit_forest *forest = view->forest;
    SW_AUTO_FREE bool *shown = sw_alloc(forest->traces.count + 1, sizeof *shown);
    for (size_t i = forest->traces.count; i--;) {
        shown[i] |= view->picked[i];
        if (shown[i] && forest->traces.items[i].parent)
            shown[forest->traces.items[i].parent - 1] = true;
    }
    sw_jit_write_columns(view, output);
    SW_VECTOR_EACH (trace, &forest->traces)
        if (!trace->parent)
            write_branch(view, trace, 0, shown, output);
}

void sw_jit_write_tree(const struct sw_jit_view *view, const struct sw_jit_trace *trace,
                       bool has_heading, struct sw_output *output)
{
    SW_VECTOR(uint32_t) above = {0};
    for (uint32_t link = trace->parent; link; link = sw_jit_linked(view->forest, link)->parent)
        SW_VECTOR_PUSH(&above, link);
    if (has_heading)
        sw_style_write_heading(view->style, "Bridges", output);
    sw_jit_write_columns(view, output);
    for (size_t depth = 0; depth < above.count; depth++)
        write_row(view, sw_jit_linked(view->forest, above.items[above.count - 1 - depth]), depth,
                  output);
    write_branch(view, trace, above.count, NULL, output);
    SW_VECTOR_FREE(&above);
}
