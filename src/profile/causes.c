#include "profile/causes.h"

#include "profile/collector.h"
#include "profile/function_name.h"

#include <string.h>

#define FROZEN "<frozen "

enum activity {
    CALLING,
    FINDING_MODULE,
    IMPORTING,
    COLLECTING,
};

/* Where a stack is counted. A stack's follows from its caller's and its innermost frame. */
struct place {
    /* The frame to blame, + 1; 0 while it has no Python. Most lines only pass a call on, so one
     * gets its label and its node only when something is counted there. */
    uint32_t line;
    uint32_t node;     /* of a callee beneath the line, or 0 */
    uint32_t function; /* the label of its innermost function, or 0 */
    bool is_known;
    bool is_own; /* the line is the user's */
    enum activity activity;
};

struct builder {
    const struct sw_profile *profile;
    const struct sw_filter *filter;
    struct sw_cause_query query;
    struct sw_tree tree;
    struct sw_map children, functions, frames;
    struct place *places; /* by stack */
    SW_VECTOR(uint32_t) pending;
    uint32_t *frame_labels, *process_nodes; /* by index in the profile; 0 until known */
};

static const char *text(const struct builder *builder, uint32_t string)
{
    return sw_strings_get(&builder->profile->strings, string);
}

static uint32_t child(struct builder *builder, uint32_t parent, uint32_t label)
{
    return sw_tree_child(&builder->tree, &builder->children, parent, label);
}

static uint32_t line_label(struct builder *builder, const struct sw_frame *frame)
{
    uint32_t *label = &builder->frame_labels[frame - builder->profile->frames.items];
    if (!*label) {
        *label = sw_labels_frame(&builder->tree.labels, builder->profile, builder->filter, frame);
        sw_map_put(&builder->frames, *label, (uintptr_t)frame);
    }
    return *label;
}

/* A row names a callee without its file and line, so one label stands for all of that name. */
static uint32_t function_label(struct builder *builder, const struct sw_frame *frame)
{
    uint32_t index = line_label(builder, frame);
    const struct sw_label *label = &builder->tree.labels.items[index];
    uint64_t key = sw_hash_word((uintptr_t)label->brief) ^
                   (sw_label_is_anonymous(label) ? (uintptr_t)label->file : 0);
    if (!sw_map_get(&builder->functions, key))
        sw_map_put(&builder->functions, key, index);
    return sw_map_get(&builder->functions, key);
}

static bool is_importer(const struct builder *builder, const struct sw_frame *frame)
{
    const char *file = text(builder, frame->file);
    return frame->kind == SW_FRAME_PYTHON && strstr(file, "import") &&
           (strstr(file, FROZEN "importlib.") || strstr(file, FROZEN "zipimport>") ||
            strstr(file, "/importlib/_bootstrap"));
}

/* "import numpy" for the body of any module of that package, or 0 for any other frame. */
static uint32_t import_label(struct builder *builder, const struct sw_frame *frame)
{
    if (frame->kind != SW_FRAME_PYTHON || strcmp(text(builder, frame->name), "<module>") != 0)
        return 0;
    const char *file = text(builder, frame->short_file ? frame->short_file : frame->file);
    if (strncmp(file, FROZEN, strlen(FROZEN)) == 0)
        file += strlen(FROZEN);
    int length = (int)strcspn(file, "/.<>");
    if (!length)
        return 0;
    SW_AUTO_FREE char *name = sw_format_text("import %.*s", length, file);
    return sw_labels_marker(&builder->tree.labels, name);
}

/* For a place that has Python. */
static uint32_t node_of(struct builder *builder, const struct place *place)
{
    if (place->node)
        return place->node;
    return child(builder, 0, line_label(builder, &builder->profile->frames.items[place->line - 1]));
}

static struct place enter(struct builder *builder, struct place place, uint32_t function)
{
    place.function = function;
    place.node = place.line ? child(builder, node_of(builder, &place), function) : 0;
    return place;
}

/* Straight after the line, whatever came between. */
static struct place begin(struct builder *builder, struct place place, enum activity activity,
                          uint32_t function)
{
    place.activity = activity;
    place.node = 0;
    return enter(builder, place, function);
}

/* The innermost line wins, but a library's never beats the user's. */
static bool takes_the_blame(const struct builder *builder, const struct place *place,
                            const struct sw_frame *frame)
{
    if (frame->kind != SW_FRAME_PYTHON)
        return false;
    return builder->query.innermost ||
           (!is_importer(builder, frame) && !(place->is_own && (frame->flags & SW_FRAME_LIBRARY)));
}

/* The steps between glibc's own functions, such as sem_wait, and the kernel. */
static bool is_plumbing(const char *name)
{
    static const char *const starts[] = {
        "__futex_",   "do_futex_wait",    "__new_sem_wait_slow",
        "__lll_lock", "__syscall_cancel", "__internal_syscall_cancel"};
    for (size_t i = 0; i < SW_COUNT(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static bool adds_nothing(const struct builder *builder, const struct place *place,
                         const struct sw_frame *frame)
{
    if (place->activity != CALLING || (frame->flags & SW_FRAME_INLINED))
        return true;
    const struct sw_label *caller = &builder->tree.labels.items[place->function];
    const char *name = text(builder, frame->name);
    return frame->kind == SW_FRAME_NATIVE && caller->origin == SW_ORIGIN_NATIVE &&
           (sw_name_is_part_of(name, caller->brief) || is_plumbing(name));
}

static struct place extend(struct builder *builder, struct place place,
                           const struct sw_frame *frame)
{
    if (!sw_filter_shows(builder->filter, frame))
        return place;
    if (takes_the_blame(builder, &place, frame))
        return (struct place){.line = 1 + (frame - builder->profile->frames.items),
                              .is_own = !(frame->flags & SW_FRAME_LIBRARY)};
    uint32_t import = place.activity <= FINDING_MODULE ? import_label(builder, frame) : 0;
    if (import)
        return begin(builder, place, IMPORTING, import);
    if (place.activity == CALLING && is_importer(builder, frame))
        return begin(builder, place, FINDING_MODULE,
                     sw_labels_marker(&builder->tree.labels, "import"));
    bool is_marker = frame->flags & SW_FRAME_COLLECTOR;
    if ((place.activity == CALLING || (place.activity == COLLECTING && is_marker)) &&
        sw_frame_is_collector(builder->profile, frame))
        return begin(builder, place, COLLECTING, function_label(builder, frame));
    if (adds_nothing(builder, &place, frame))
        return place;
    return enter(builder, place, function_label(builder, frame));
}

/* Only the stacks that are asked for are worked out, since a query may be for very few. */
static const struct place *place_of(struct builder *builder, uint32_t stack)
{
    const struct sw_profile *profile = builder->profile;
    for (uint32_t at = stack; at && !builder->places[at].is_known;
         at = profile->stacks.items[at - 1].caller)
        SW_VECTOR_PUSH(&builder->pending, at);
    while (builder->pending.count) {
        uint32_t at = builder->pending.items[--builder->pending.count];
        const struct sw_stack *link = &profile->stacks.items[at - 1];
        builder->places[at] =
            extend(builder, builder->places[link->caller], &profile->frames.items[link->frame]);
        builder->places[at].is_known = true;
    }
    return &builder->places[stack];
}

/* By the program's name, so that a thousand runs of a compiler add up. */
static uint32_t process_node(struct builder *builder, uint32_t index)
{
    if (builder->process_nodes[index])
        return builder->process_nodes[index];
    const struct sw_profile_process *process = &builder->profile->processes.items[index];
    SW_AUTO_FREE char *program = sw_copy_text(text(builder, process->command));
    program[strcspn(program, " ")] = 0;
    SW_AUTO_FREE char *name = *program       ? sw_format_text("process %s", basename(program))
                              : process->pid ? sw_format_text("process %d", process->pid)
                                             : sw_copy_text(SW_CAUSE_PROGRAM);
    builder->process_nodes[index] =
        child(builder, 0, sw_labels_marker(&builder->tree.labels, name));
    return builder->process_nodes[index];
}

static uint32_t node_without_python(struct builder *builder, const struct sw_span *span,
                                    uint32_t function)
{
    uint32_t node = process_node(builder, builder->profile->threads.items[span->thread].process);
    if (!function && span->stack && !builder->filter->no_native)
        function = sw_labels_marker(&builder->tree.labels, SW_MARKER_INTERPRETER);
    return function ? child(builder, node, function) : node;
}

struct sw_causes sw_causes_build(const struct sw_profile *profile, const struct sw_filter *filter,
                                 struct sw_cause_query query)
{
    struct builder builder = {
        .profile = profile,
        .filter = filter,
        .query = query,
        .places = sw_alloc(profile->stacks.count + 1, sizeof(struct place)),
        .frame_labels = sw_alloc(profile->frames.count, sizeof(uint32_t)),
        .process_nodes = sw_alloc(profile->processes.count, sizeof(uint32_t)),
    };
    sw_tree_add_root(&builder.tree);
    const sw_spans *spans = query.spans ? query.spans : &profile->spans;
    SW_VECTOR_EACH (span, spans) {
        if (sw_mode_counts(filter->mode, span->state) == query.waiting)
            continue;
        const struct place *place = place_of(&builder, span->stack);
        uint32_t node = place->line ? node_of(&builder, place)
                                    : node_without_python(&builder, span, place->function);
        builder.tree.nodes.items[node].self += span->count;
    }
    sw_map_free(&builder.functions);
    SW_VECTOR_FREE(&builder.pending);
    free(builder.places);
    free(builder.frame_labels);
    free(builder.process_nodes);
    sw_tree_finish(&builder.tree, &builder.children, SW_ORDER_HOTTEST_FIRST);
    return (struct sw_causes){builder.tree, builder.frames};
}

void sw_causes_free(struct sw_causes *causes)
{
    sw_tree_free(&causes->tree);
    sw_map_free(&causes->frames);
}
