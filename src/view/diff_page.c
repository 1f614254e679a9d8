/* The page of a diff. web/diff/types.js describes its data. */
#include "view/diff.h"

#include "base/text.h"
#include "view/page.h"

#include <inttypes.h>

static void write_labels(const struct sw_labels *labels, struct sw_output *output)
{
    SW_VECTOR_EACH (label, labels) {
        sw_output_text(output, label == labels->items ? "[{\"name\":" : ",\n{\"name\":");
        sw_output_json(output, label->name);
        sw_output_text(output, ",\"file\":");
        sw_output_json(output, label->file);
        sw_output_format(output, ",\"kind\":\"%s\"}", sw_origin_name(label->origin));
    }
    sw_output_text(output, "]");
}

static void write_nodes(const struct sw_diff *diff, struct sw_output *output)
{
    for (size_t i = 0; i < diff->tree.nodes.count; i++) {
        const struct sw_node *node = &diff->tree.nodes.items[i];
        const struct sw_change *change = &diff->stacks[i];
        const struct sw_tally *old = &change->tallies[SW_SIDE_OLD];
        const struct sw_tally *new = &change->tallies[SW_SIDE_NEW];
        sw_output_format(output, "%s[%u,%zu,%" PRIu64 ",%" PRIu64 ",%.0f,%.0f,%.6g,%.6g,%.4g,%d]",
                         i ? ",\n" : "[", node->label, node->end - i, node->total, node->self,
                         old->samples, new->samples, old->seconds, new->seconds,
                         change->noise_points, (int)change->verdict);
    }
    sw_output_text(output, "]");
}

static void write_data(const void *context, struct sw_output *output)
{
    const struct sw_diff_view *view = context;
    sw_output_text(output, "{\"report\": ");
    sw_diff_write_json(view, output);
    sw_output_text(output, ", \"labels\": ");
    write_labels(&view->diff->tree.labels, output);
    sw_output_text(output, ", \"nodes\": ");
    write_nodes(view->diff, output);
    sw_output_text(output, "}");
}

void sw_diff_write_page(const struct sw_diff_view *view, struct sw_output *output)
{
    SW_AUTO_FREE char *title =
        sw_format_text("%s → %s", view->names[SW_SIDE_OLD], view->names[SW_SIDE_NEW]);
    sw_page_begin(title, output);
    sw_page_write_json("stackweave-diff", write_data, view, output);
    sw_page_begin_facts("diff", title, output);
    sw_page_end(output);
}
