/* From a profile's spans to its call tree. */
#include "profile/tree.h"

#include "profile/resident.h"

/* A node stands for a function however it runs. Where there is a JIT, samples are placed on paths,
 * which tell its two ways apart. */
struct path {
    uint32_t parent, node;
    bool is_compiled;
    uint64_t weight;
};

struct builder {
    const struct sw_profile *profile;
    const struct sw_filter *filter;
    struct sw_tree tree;
    struct sw_map children;
    uint32_t *frame_labels; /* by frame: its label + 1, once that is known */
    SW_VECTOR(struct path) paths;
    struct sw_map branches; /* of paths */
};

static uint32_t grow(struct builder *builder, uint32_t parent, uint32_t label, bool is_compiled)
{
    if (!builder->tree.has_compiled)
        return sw_tree_child(&builder->tree, &builder->children, parent, label);
    uint64_t key = (uint64_t)parent << 32 | (uint64_t)label << 1 | is_compiled;
    uint32_t path = sw_map_get(&builder->branches, key);
    if (path)
        return path;
    uint32_t node =
        sw_tree_child(&builder->tree, &builder->children, builder->paths.items[parent].node, label);
    SW_VECTOR_PUSH(&builder->paths, (struct path){parent, node, is_compiled, 0});
    sw_map_put(&builder->branches, key, builder->paths.count - 1);
    return builder->paths.count - 1;
}

static void add_weight(struct builder *builder, uint32_t place, uint64_t weight)
{
    if (builder->tree.has_compiled) {
        builder->paths.items[place].weight += weight;
        place = builder->paths.items[place].node;
    }
    builder->tree.nodes.items[place].self += weight;
}

static void add_up_paths(struct builder *builder)
{
    for (size_t i = builder->paths.count; i-- > 1;) {
        const struct path *path = &builder->paths.items[i];
        builder->paths.items[path->parent].weight += path->weight;
        builder->tree.nodes.items[path->node].compiled += path->is_compiled ? path->weight : 0;
    }
    SW_VECTOR_FREE(&builder->paths);
    sw_map_free(&builder->branches);
}

static uint32_t add_marker(void *context, uint32_t parent, const char *name)
{
    struct builder *builder = context;
    uint32_t label = sw_labels_marker(&builder->tree.labels, name);
    return grow(builder, parent, label, false);
}

static uint32_t add_frame(void *context, uint32_t parent, uint32_t frame)
{
    struct builder *builder = context;
    uint32_t *label = &builder->frame_labels[frame];
    if (!*label)
        *label = 1 + sw_labels_frame(&builder->tree.labels, builder->profile, builder->filter,
                                     &builder->profile->frames.items[frame]);
    return grow(builder, parent, *label - 1,
                builder->profile->frames.items[frame].flags & SW_FRAME_COMPILED);
}

static void add_samples(struct builder *builder, struct sw_placer *placer)
{
    SW_VECTOR_EACH (span, &builder->profile->spans) {
        if (!span->count || !sw_mode_counts(builder->filter->mode, span->state))
            continue;
        add_weight(builder, sw_placer_place(placer, span), span->count);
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
        add_weight(builder, sw_placer_place(placer, &span), at_peak ? at_peak[i] : rise->bytes);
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
    sw_tree_add_root(&builder.tree);
    SW_VECTOR_PUSH(&builder.paths, {0});
    SW_VECTOR_EACH (frame, &profile->frames)
        builder.tree.has_compiled |= (frame->flags & SW_FRAME_COMPILED) != 0;
    struct sw_placer placer =
        sw_placer_start(profile, filter, (struct sw_growth){add_frame, add_marker, &builder});
    if (filter->weight == SW_WEIGHT_SAMPLES)
        add_samples(&builder, &placer);
    else
        add_rises(&builder, &placer);
    sw_placer_end(&placer);
    add_up_paths(&builder);
    free(builder.frame_labels);
    sw_tree_finish(&builder.tree, &builder.children, order);
    return builder.tree;
}
