/* From a profile's spans to its call tree. */
#include "profile/tree.h"

#include "profile/resident.h"

struct builder {
    const struct sw_profile *profile;
    const struct sw_filter *filter;
    struct sw_tree tree;
    struct sw_map children;
    uint32_t *frame_labels; /* by frame: its label + 1, once that is known */
};

static uint32_t add_marker(void *context, uint32_t parent, const char *name)
{
    struct builder *builder = context;
    uint32_t label = sw_labels_marker(&builder->tree.labels, name);
    return sw_tree_child(&builder->tree, &builder->children, parent, label);
}

static uint32_t add_frame(void *context, uint32_t parent, uint32_t frame)
{
    struct builder *builder = context;
    uint32_t *label = &builder->frame_labels[frame];
    if (!*label)
        *label = 1 + sw_labels_frame(&builder->tree.labels, builder->profile, builder->filter,
                                     &builder->profile->frames.items[frame]);
    return sw_tree_child(&builder->tree, &builder->children, parent, *label - 1);
}

static void add_samples(struct builder *builder, struct sw_placer *placer)
{
    SW_VECTOR_EACH (span, &builder->profile->spans) {
        if (!span->count || !sw_mode_counts(builder->filter->mode, span->state))
            continue;
        uint32_t node = sw_placer_place(placer, span);
        builder->tree.nodes.items[node].self += span->count;
    }
}

/* A rise of no weight is placed too, so that both weights give the same nodes. */
static void add_rises(struct builder *builder, struct sw_placer *placer)
{
    const struct sw_profile *profile = builder->profile;
    SW_AUTO_FREE uint64_t *at_peak =
        builder->filter->weight == SW_WEIGHT_PEAK ? sw_rises_at_peak(profile) : NULL;
    for (size_t i = 0; i < profile->rises.count; i++) {
        const struct sw_rise *rise = &profile->rises.items[i];
        struct sw_span span = {.thread = rise->thread, .stack = rise->stack};
        uint32_t node = sw_placer_place(placer, &span);
        builder->tree.nodes.items[node].self += at_peak ? at_peak[i] : rise->bytes;
    }
}

struct sw_tree sw_tree_build(const struct sw_profile *profile, const struct sw_filter *filter,
                             enum sw_order order)
{
    struct builder builder = {
        .profile = profile,
        .filter = filter,
        .frame_labels = sw_alloc(profile->frames.count, sizeof(uint32_t)),
    };
    uint32_t all = sw_labels_marker(&builder.tree.labels, "all");
    SW_VECTOR_PUSH(&builder.tree.nodes, (struct sw_node){.label = all});
    struct sw_placer placer =
        sw_placer_start(profile, filter, (struct sw_growth){add_frame, add_marker, &builder});
    if (filter->weight == SW_WEIGHT_SAMPLES)
        add_samples(&builder, &placer);
    else
        add_rises(&builder, &placer);
    sw_placer_end(&placer);
    free(builder.frame_labels);
    sw_tree_finish(&builder.tree, &builder.children, order);
    return builder.tree;
}
