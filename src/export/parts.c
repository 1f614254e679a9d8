#include "export/parts.h"

#include "base/sort.h"
#include "export/process_labels.h"
#include "profile/function_name.h"
#include "profile/reduce.h"

#include <string.h>

struct member {
    uint64_t process;
    const struct sw_span *span;
};

struct copier {
    const struct sw_profile *whole;
    struct sw_profile *part;
    struct sw_map stacks, threads, spans; /* the first two to the part's number, + 1 */
    SW_VECTOR(uint32_t) pending;
};

static uint32_t copy_text(struct copier *copier, uint32_t text)
{
    return sw_strings_add(&copier->part->strings, sw_strings_get(&copier->whole->strings, text));
}

/* Back ends show little but names, so a C function without a symbol is named by its library too. */
static uint32_t copy_name(struct copier *copier, const struct sw_frame *frame)
{
    const char *name = sw_strings_get(&copier->whole->strings, frame->name);
    if (!frame->library || !sw_name_is_address(name))
        return copy_text(copier, frame->name);
    SW_AUTO_FREE char *full =
        sw_format_text("%s+%s", sw_strings_get(&copier->whole->strings, frame->library), name);
    return sw_strings_add(&copier->part->strings, full);
}

static uint32_t copy_frame(struct copier *copier, uint32_t index)
{
    struct sw_frame frame = copier->whole->frames.items[index];
    frame.name = copy_name(copier, &frame);
    frame.file = frame.short_file = copy_text(copier, frame.file);
    frame.library = copy_text(copier, frame.library);
    frame.jit_spot = 0;
    return sw_profile_frame(copier->part, &frame);
}

static uint32_t copy_stack(struct copier *copier, uint32_t stack)
{
    const struct sw_stack *stacks = copier->whole->stacks.items;
    for (; stack && !sw_map_get(&copier->stacks, stack); stack = stacks[stack - 1].caller)
        SW_VECTOR_PUSH(&copier->pending, stack);
    uint32_t copy = stack ? sw_map_get(&copier->stacks, stack) - 1 : 0;
    while (copier->pending.count) {
        stack = copier->pending.items[--copier->pending.count];
        copy = sw_profile_stack(copier->part, copy, copy_frame(copier, stacks[stack - 1].frame));
        sw_map_put(&copier->stacks, stack, copy + 1);
    }
    return copy;
}

static uint32_t copy_thread(struct copier *copier, uint32_t index)
{
    if (!sw_map_get(&copier->threads, index)) {
        const struct sw_profile_thread *thread = &copier->whole->threads.items[index];
        SW_VECTOR_PUSH(&copier->part->threads,
                       (struct sw_profile_thread){0, thread->tid, copy_text(copier, thread->name)});
        sw_map_put(&copier->threads, index, copier->part->threads.count);
    }
    return sw_map_get(&copier->threads, index) - 1;
}

static struct sw_profile copy_process(const struct sw_profile *whole, const struct member *members,
                                      size_t count)
{
    struct sw_profile part = {.counters.elapsed_ns = whole->counters.elapsed_ns,
                              .start_unix_ns = whole->start_unix_ns,
                              .rate_hz = whole->rate_hz,
                              .mode = whole->mode};
    struct copier copier = {.whole = whole, .part = &part};
    const struct sw_profile_process *process = &whole->processes.items[members->process];
    SW_VECTOR_PUSH(&part.processes,
                   (struct sw_profile_process){.pid = process->pid,
                                               .runtime = copy_text(&copier, process->runtime)});
    for (size_t i = 0; i < count; i++) {
        struct sw_span span = *members[i].span;
        span.thread = copy_thread(&copier, span.thread);
        span.stack = copy_stack(&copier, span.stack);
        sw_spans_add_up(&part.spans, &copier.spans, &span);
    }
    sw_map_free(&copier.stacks);
    sw_map_free(&copier.threads);
    sw_map_free(&copier.spans);
    SW_VECTOR_FREE(&copier.pending);
    return part;
}

/* By process; those for every process come last. */
static sw_attributes *gather_labels(const struct sw_profile *profile)
{
    sw_attributes *labels = sw_alloc(profile->processes.count + 1, sizeof *labels);
    SW_VECTOR_EACH (label, &profile->labels)
        sw_attributes_set(&labels[SW_MIN(label->process, profile->processes.count)],
                          sw_strings_get(&profile->strings, label->key),
                          sw_strings_get(&profile->strings, label->value));
    return labels;
}

static sw_attributes label_process(const struct sw_period *period, const sw_attributes *recorded,
                                   const sw_attributes *from_variables, uint32_t process)
{
    sw_attributes labels = {0};
    sw_attributes_set_all(&labels, &period->host);
    sw_process_labels_set(&labels, period->profile, process);
    sw_attributes_set_all(&labels, &recorded[period->profile->processes.count]);
    sw_attributes_set_all(&labels, &recorded[process]);
    sw_attributes_set_all(&labels, from_variables);
    sw_attributes_set_all(&labels, &period->labels);
    return labels;
}

void sw_period_each_part(const struct sw_period *period, const sw_attributes *from_variables,
                         void (*take)(void *context, const struct sw_part *part), void *context)
{
    struct sw_filter filter = period->filter;
    filter.process_roots = false; /* they would hold the command line */
    struct sw_profile whole = sw_profile_reduce(period->profile, &filter);
    SW_AUTO_FREE sw_attributes *recorded = gather_labels(&whole);
    SW_VECTOR(struct member) members = {0};
    SW_VECTOR_EACH (span, &whole.spans)
        if (span->count)
            SW_VECTOR_PUSH(&members,
                           (struct member){whole.threads.items[span->thread].process, span});
    SW_VECTOR_SORT_BY(&members, process);
    for (size_t start = 0, end = 0; start < members.count; start = end) {
        uint32_t process = members.items[start].process;
        while (end < members.count && members.items[end].process == process)
            end++;
        struct sw_part part = {copy_process(&whole, members.items + start, end - start),
                               label_process(period, recorded, from_variables, process)};
        part.profile.mode = sw_mode_narrower(whole.mode, filter.mode);
        take(context, &part);
        sw_profile_free(&part.profile);
        sw_attributes_free(&part.labels);
    }
    for (size_t i = 0; i <= whole.processes.count; i++)
        sw_attributes_free(&recorded[i]);
    SW_VECTOR_FREE(&members);
    sw_profile_free(&whole);
}
