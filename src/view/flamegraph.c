#include "view/flamegraph.h"

#include "base/text.h"
#include "profile/resident.h"
#include "profile/tree.h"
#include "view/embed.h"
#include "view/memory.h"
#include "view/style.h"
#include "view/summary.h"

#include <inttypes.h>

SW_EMBED(flamegraph_script, SW_WEB_FOLDER "/flamegraph.js");
SW_EMBED(flamegraph_style, SW_WEB_FOLDER "/flamegraph.css");

#define LEAST_PERCENT 0.05
#define KERNEL_STYLE "kernel"

/* In pixels. */
enum {
    HEADER_HEIGHT = 104,
    FOOTER_HEIGHT = 16,
    ROW_HEIGHT = 18,
    CHARACTER_WIDTH = 7,
    USUAL_WIDTH = 1200, /* without script, the window's is unknown */
};

static void write_element(const char *name, const char *attributes, const char *text,
                          struct sw_output *output)
{
    sw_output_format(output, "<%s%s%s>", name, *attributes ? " " : "", attributes);
    sw_output_xml(output, text);
    sw_output_format(output, "</%s>", name);
}

static const char *style_of(const struct sw_label *label)
{
    return sw_label_is_kernel(label) ? KERNEL_STYLE : sw_origin_name(label->origin);
}

static void write_legend(const struct sw_graph *graph, struct sw_output *output)
{
    for (const struct sw_graph_key *key = graph->legend; key < graph->legend + graph->legend_count;
         key++)
        sw_output_format(output,
                         "<rect class=\"%s\" x=\"%d\" y=\"59\" width=\"12\" height=\"12\"/>"
                         "<text x=\"%d\" y=\"69\">%s</text>\n",
                         key->style, key->x, key->x + 17, key->text);
}

static void write_header(const struct sw_graph *graph, size_t rows, struct sw_output *output)
{
    sw_output_format(output,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n",
                     HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT);
    write_element("title", "", graph->title, output);
    sw_output_format(output,
                     "\n<style><![CDATA[\n%s]]></style>\n"
                     "<rect id=\"background\" width=\"100%%\" height=\"100%%\"/>\n"
                     "<svg id=\"header\" x=\"1%%\" width=\"98%%\">\n",
                     flamegraph_style);
    write_element("text", "id=\"command\" y=\"24\"", graph->title, output);
    write_element("text", "y=\"44\"", graph->subtitle, output);
    write_legend(graph, output);
    sw_output_text(output, "</svg>\n");
}

static struct sw_graph_change look_of(const struct sw_graph *graph, uint32_t index)
{
    if (graph->change_of)
        return graph->change_of(graph->context, index);
    uint64_t weight = graph->tree->nodes.items[index].total;
    const char *noun = weight == 1 ? " sample" : " samples";
    return (struct sw_graph_change){
        .style = style_of(sw_tree_label(graph->tree, index)),
        .note = sw_format_text(
            "%s%s, %.2f%%",
            graph->is_of_bytes ? sw_text_bytes(weight).text : sw_text_number(weight).text,
            graph->is_of_bytes ? "" : noun, sw_percent(weight, graph->tree->nodes.items[0].total)),
    };
}

static void write_caption(const struct sw_label *label, struct sw_graph_change look, size_t room,
                          struct sw_output *output)
{
    SW_AUTO_FREE char *points = look.is_real
                                    ? sw_format_text("%+.1f ", look.new_percent - look.old_percent)
                                    : sw_copy_text("");
    bool fits = sw_text_length(points) + sw_text_length(label->text) < room;
    if (sw_text_length(points) + sw_text_length(label->brief) > room)
        points[0] = 0;
    SW_AUTO_FREE char *caption = sw_format_text("%s%s", points, fits ? label->text : label->brief);
    write_element("text", "x=\"3\" y=\"13\"", caption, output);
}

static void write_frame(const struct sw_graph *graph, uint32_t index, uint64_t start,
                        struct sw_output *output)
{
    const struct sw_node *node = &graph->tree->nodes.items[index];
    const struct sw_label *label = sw_tree_label(graph->tree, index);
    uint64_t whole = graph->tree->nodes.items[0].total;
    double share = sw_percent(node->total, whole);
    struct sw_graph_change look = look_of(graph, index);
    /* An inner <svg> clips its text at any width of window. */
    sw_output_format(
        output, "<svg class=\"%s\" x=\"%.3f%%\" y=\"%zu\" width=\"%.3f%%\" height=\"%d\"><title>",
        look.style, sw_percent(start, whole), (size_t)node->depth * ROW_HEIGHT, share, ROW_HEIGHT);
    sw_output_xml(output, label->text);
    sw_output_format(output, " (%s)</title><rect width=\"100%%\" height=\"100%%\"/>", look.note);
    size_t room = (size_t)(share / 100 * USUAL_WIDTH / CHARACTER_WIDTH);
    if (room >= 3)
        write_caption(label, look, room, output);
    sw_output_text(output, "</svg>\n");
    free(look.note);
}

static bool is_drawn(const struct sw_tree *tree, const struct sw_node *node)
{
    return sw_percent(node->total, tree->nodes.items[0].total) >= LEAST_PERCENT;
}

static void write_frames(const struct sw_graph *graph, struct sw_output *output)
{
    const struct sw_tree *tree = graph->tree;
    sw_output_format(output, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
                     HEADER_HEIGHT);
    /* Samples to the left of a node are those that ended in an earlier one. */
    uint64_t start = 0;
    for (size_t i = 0; i < tree->nodes.count; start += tree->nodes.items[i++].self)
        if (is_drawn(tree, &tree->nodes.items[i]))
            write_frame(graph, i, start, output);
    sw_output_text(output, "</svg>\n");
}

static void write_changes(const struct sw_graph *graph, struct sw_output *output)
{
    sw_output_text(output, "],\n\"changes\":[");
    for (size_t i = 0; i < graph->tree->nodes.count; i++) {
        struct sw_graph_change change = graph->change_of(graph->context, i);
        sw_output_format(output, "%s[\"%s\",", i ? "," : "", change.style);
        sw_output_json(output, change.note);
        sw_output_format(output, ",%.6g,%.6g,%d]", change.old_percent, change.new_percent,
                         change.is_real);
        free(change.note);
    }
}

static void write_data(const struct sw_graph *graph, struct sw_output *output)
{
    const struct sw_tree *tree = graph->tree;
    sw_output_format(output, "<metadata id=\"tree\">{\"rowHeight\":%d,%s\"labels\":[", ROW_HEIGHT,
                     graph->is_of_bytes ? "\"bytes\":true," : "");
    SW_VECTOR_EACH (label, &tree->labels) {
        sw_output_text(output, label == tree->labels.items ? "\n[" : ",\n[");
        sw_output_json(output, label->text);
        sw_output_text(output, ",");
        sw_output_json(output, label->brief);
        sw_output_format(output, ",\"%s\"]", style_of(label));
    }
    sw_output_text(output, "],\n\"nodes\":[");
    SW_VECTOR_EACH (node, &tree->nodes)
        sw_output_format(output, "%s[%u,%u,%" PRIu64 "]", node->depth ? "," : "", node->parent,
                         node->label, node->self);
    if (graph->change_of)
        write_changes(graph, output);
    sw_output_format(output, "]}</metadata>\n<script><![CDATA[\n%s]]></script>\n",
                     flamegraph_script);
}

void sw_graph_write(const struct sw_graph *graph, struct sw_output *output)
{
    size_t rows = 1;
    SW_VECTOR_EACH (node, &graph->tree->nodes)
        if (is_drawn(graph->tree, node))
            rows = SW_MAX(rows, node->depth + 1);
    write_header(graph, rows, output);
    if (graph->tree->nodes.items[0].total) {
        write_frames(graph, output);
        write_data(graph, output);
    } else {
        write_element("text", "id=\"empty\" x=\"1%\" y=\"110\"", graph->why_empty, output);
    }
    sw_output_text(output, "</svg>\n");
}

static const char *title_of(const struct sw_profile *profile)
{
    uint32_t command = profile->processes.count ? profile->processes.items[0].command : 0;
    return command ? sw_strings_get(&profile->strings, command) : "stackweave";
}

static char *describe_bytes(const struct sw_tree *tree, enum sw_weighting weight)
{
    return sw_format_text("%s of growth in resident memory%s, by the stacks that ran while it grew",
                          sw_text_bytes(tree->nodes.items[0].total).text,
                          weight == SW_WEIGHT_PEAK ? " that stood at its peak" : "");
}

void sw_flamegraph_write(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output)
{
    const struct sw_graph_key legend[] = {
        {sw_origin_name(SW_ORIGIN_OWN), "your Python", 0},
        {sw_origin_name(SW_ORIGIN_LIBRARY), "library Python", 110},
        {sw_origin_name(SW_ORIGIN_NATIVE), "C and other native code", 232},
        {sw_origin_name(SW_ORIGIN_MARKER), "not a function", 412},
        {KERNEL_STYLE, "the kernel", 536},
    };
    struct sw_tree tree = sw_tree_build(profile, filter, SW_ORDER_BY_TEXT);
    bool has_kernel = false;
    SW_VECTOR_EACH (label, &tree.labels)
        has_kernel |= sw_label_is_kernel(label);
    SW_AUTO_FREE char *title = sw_text_printable(title_of(profile));
    bool is_of_bytes = filter->weight != SW_WEIGHT_SAMPLES;
    SW_AUTO_FREE char *counts = is_of_bytes ? describe_bytes(&tree, filter->weight)
                                            : sw_summary_counts(profile, filter->mode);
    const char *why_no_bytes =
        profile->memory.count ? "Resident memory did not grow." : SW_NO_MEMORY;
    sw_graph_write(
        &(struct sw_graph){
            .tree = &tree,
            .title = title,
            .subtitle = counts,
            .why_empty = is_of_bytes ? why_no_bytes : sw_summary_why_empty(profile, filter->mode),
            .is_of_bytes = is_of_bytes,
            .legend = legend,
            .legend_count = SW_COUNT(legend) - !has_kernel,
        },
        output);
    sw_tree_free(&tree);
}
