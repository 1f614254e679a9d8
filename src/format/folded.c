/* Folded stacks, the `raw` format: `name (file:line);name (file:line) COUNT`, outermost first. */
#include "format/format.h"

#include "format/folded_reader.h"
#include "profile/tree.h"

#include <inttypes.h>
#include <stdio.h>

static void write_folded(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output)
{
    struct sw_tree tree = sw_tree_build(profile, filter, SW_ORDER_BY_TEXT);
    SW_VECTOR(char) line = {0};
    SW_VECTOR_RESERVE(&line, BUFSIZ);
    SW_AUTO_FREE size_t *line_ends = sw_alloc(tree.nodes.count, sizeof *line_ends);
    for (size_t i = 1; i < tree.nodes.count && !output->failure; i++) {
        const struct sw_node *node = &tree.nodes.items[i];
        line.count = line_ends[node->parent];
        if (node->parent)
            SW_VECTOR_PUSH(&line, ';');
        /* The format has no escapes, so a semicolon in a name has to become something else. */
        for (const char *at = sw_tree_label(&tree, i)->text; *at; at++)
            SW_VECTOR_PUSH(&line, *at == ';' ? ',' : *at);
        line_ends[i] = line.count;
        if (node->self) {
            sw_output_bytes(output, line.items, line.count);
            sw_output_format(output, " %" PRIu64 "\n", node->self);
        }
    }
    SW_VECTOR_FREE(&line);
    sw_tree_free(&tree);
}

const struct sw_format sw_folded_format = {
    .name = "raw",
    .extensions = {"folded", "txt"},
    .description = "folded stacks, one a line",
    .sniff = sw_folded_sniff,
    .read = sw_folded_read,
    .write = write_folded,
    .takes_weight = true,
};
