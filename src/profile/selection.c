#include "profile/selection.h"

#include "profile/pattern.h"

#include <string.h>

/* Threads or processes, as far as a term can tell them apart. */
struct identity {
    int32_t id;
    const char *name;
};

static struct identity identify(const struct sw_profile *profile, enum sw_criterion criterion,
                                uint32_t index)
{
    const struct sw_profile_thread *thread = &profile->threads.items[index];
    const struct sw_profile_process *process = &profile->processes.items[thread->process];
    if (criterion == SW_BY_THREAD)
        return (struct identity){thread->tid, sw_strings_get(&profile->strings, thread->name)};
    return (struct identity){process->pid, sw_strings_get(&profile->strings, process->command)};
}

static bool is_label(const struct sw_profile *profile, const struct sw_profile_label *label,
                     const char *text)
{
    const char *key = sw_strings_get(&profile->strings, label->key);
    size_t length = strlen(key);
    return strncmp(text, key, length) == 0 && text[length] == '=' &&
           strcmp(text + length + 1, sw_strings_get(&profile->strings, label->value)) == 0;
}

/* `text` is KEY=VALUE. */
static bool mark_labelled(const struct sw_profile *profile, const char *text, const bool *present,
                          bool *marks)
{
    SW_AUTO_FREE bool *labelled = sw_alloc(profile->processes.count, sizeof *labelled);
    bool all = false, any = false;
    SW_VECTOR_EACH (label, &profile->labels)
        if (is_label(profile, label, text))
            *(label->process == SW_EVERY_PROCESS ? &all : &labelled[label->process]) = true;
    for (size_t i = 0; i < profile->threads.count; i++)
        if (present[i] && (all || labelled[profile->threads.items[i].process]))
            any = marks[i] = true;
    return any;
}

/* An id or a whole name is meant as that alone: `Thread-1` is not `Thread-10`, nor 12 a command
 * that has 12 in it. */
static bool mark_threads(const struct sw_profile *profile, const struct sw_term *term,
                         const bool *present, bool *marks)
{
    bool is_number = !term->text[strspn(term->text, "0123456789")], any = false;
    if (term->criterion == SW_BY_PROCESS && mark_labelled(profile, term->text, present, marks))
        return true;
    for (size_t i = 0; i < profile->threads.count; i++) {
        struct identity who = identify(profile, term->criterion, i);
        if (present[i] && (strcmp(who.name, term->text) == 0 ||
                           (is_number && who.id && strtoll(term->text, NULL, 10) == who.id)))
            any = marks[i] = true;
    }
    if (any || is_number)
        return any;
    struct sw_pattern pattern;
    sw_pattern_compile(&pattern, term->text);
    for (size_t i = 0; i < profile->threads.count; i++)
        if (present[i] && sw_pattern_matches(&pattern, identify(profile, term->criterion, i).name))
            any = marks[i] = true;
    sw_pattern_free(&pattern);
    return any;
}

static bool mark_frames(const struct sw_profile *profile, const struct sw_term *term,
                        const bool *present, bool *marks)
{
    bool any = false;
    struct sw_pattern pattern;
    sw_pattern_compile(&pattern, term->text);
    for (size_t i = 0; i < profile->frames.count; i++)
        if (present[i] && sw_pattern_matches_frame(&pattern, profile, &profile->frames.items[i]))
            any = marks[i] = true;
    sw_pattern_free(&pattern);
    return any;
}

/* A frame that no view would show matches nothing: `main` is in every stack of the interpreter. */
static bool *find_shown_frames(const struct sw_profile *profile, const struct sw_filter *filter)
{
    bool *shown = sw_alloc(profile->frames.count, sizeof *shown);
    SW_AUTO_FREE bool *used = sw_profile_used_stacks(profile);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        uint32_t frame = profile->stacks.items[i].frame;
        shown[frame] |= used[i + 1] && sw_filter_shows(filter, &profile->frames.items[frame]);
    }
    return shown;
}

static bool is_of_threads(enum sw_criterion criterion)
{
    return criterion == SW_BY_PROCESS || criterion == SW_BY_THREAD;
}

bool *sw_selection_match(struct sw_selection *selection, enum sw_criterion criterion,
                         const struct sw_profile *profile, const struct sw_filter *filter)
{
    bool of_threads = is_of_threads(criterion);
    SW_AUTO_FREE bool *present =
        of_threads ? sw_profile_used_threads(profile) : find_shown_frames(profile, filter);
    bool *marks =
        sw_alloc(of_threads ? profile->threads.count : profile->frames.count, sizeof *marks);
    for (size_t i = 0; i < selection->term_count; i++) {
        struct sw_term *term = &selection->terms[i];
        if (term->criterion == criterion)
            term->matched |=
                (of_threads ? mark_threads : mark_frames)(profile, term, present, marks);
    }
    return marks;
}

static void keep_threads(struct sw_profile *profile, const bool *marks)
{
    SW_VECTOR_KEEP(span, &profile->spans, marks[span->thread]);
    SW_VECTOR_KEEP(span, &profile->task_spans, marks[span->thread]);
    SW_VECTOR_KEEP(rise, &profile->rises, marks[rise->thread]);
    SW_AUTO_FREE bool *processes = sw_alloc(profile->processes.count, sizeof *processes);
    for (size_t i = 0; i < profile->threads.count; i++)
        processes[profile->threads.items[i].process] |= marks[i];
    SW_VECTOR_KEEP(reading, &profile->memory, processes[reading->process]);
    SW_VECTOR_KEEP(hold, &profile->contention.holds,
                   processes[profile->threads.items[hold->thread].process]);
    SW_VECTOR_KEEP(rivalry, &profile->contention.rivalries,
                   marks[rivalry->holder] || marks[rivalry->waiter]);
}

static void keep_samples(struct sw_profile *profile, const bool *marks, bool wanted)
{
    SW_AUTO_FREE bool *has_one = sw_alloc(profile->stacks.count + 1, sizeof *has_one);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct sw_stack stack = profile->stacks.items[i];
        has_one[i + 1] = has_one[stack.caller] || marks[stack.frame];
    }
    SW_VECTOR_KEEP(span, &profile->spans, has_one[span->stack] == wanted);
    SW_VECTOR_KEEP(span, &profile->task_spans, has_one[span->stack] == wanted);
    SW_VECTOR_KEEP(rise, &profile->rises, has_one[rise->stack] == wanted);
    SW_VECTOR_KEEP(hold, &profile->contention.holds, has_one[hold->stack] == wanted);
}

/* Which frames stay in their stacks: those whose mark is `wanted`, or else those outside a fold. */
struct sieve {
    const bool *marks;
    bool wanted;
};

/* `caller` is the last frame that stayed and is shown, + 1. */
static bool stays(const struct sw_profile *profile, struct sieve sieve, uint32_t caller,
                  uint32_t index)
{
    if (sieve.marks)
        return sieve.marks[index] == sieve.wanted;
    const struct sw_frame *frame = &profile->frames.items[index];
    const struct sw_frame *above = caller ? &profile->frames.items[caller - 1] : NULL;
    /* A marker without flags gives a stack its shape, as a task's name does. */
    return sw_frame_is_own(frame) || (frame->kind == SW_FRAME_MARKER && !frame->flags) || !above ||
           sw_frame_is_own(above) || above->kind == SW_FRAME_MARKER;
}

/* What becomes of a stack. */
struct fate {
    uint32_t stack;
    uint32_t last_shown; /* a frame + 1 */
    bool showed_any;     /* before */
};

static uint32_t stack_for(struct sw_profile *profile, const struct fate *fates, uint32_t stack)
{
    struct fate fate = fates[stack];
    if (!stack || fate.last_shown || (fate.stack && !fate.showed_any))
        return fate.stack;
    return sw_profile_stack(profile, 0, sw_profile_marker(profile, SW_MARKER_HIDDEN));
}

static void keep_frames(struct sw_profile *profile, const struct sw_filter *filter,
                        struct sieve sieve)
{
    size_t count = profile->stacks.count;
    SW_AUTO_FREE struct fate *fates = sw_alloc(count + 1, sizeof *fates);
    for (size_t i = 1; i <= count; i++) {
        struct sw_stack stack = profile->stacks.items[i - 1];
        bool is_shown = sw_filter_shows(filter, &profile->frames.items[stack.frame]);
        struct fate *fate = &fates[i];
        *fate = fates[stack.caller];
        fate->showed_any |= is_shown;
        bool credits_trace = !is_shown && profile->frames.items[stack.frame].jit_spot;
        if (!credits_trace && !stays(profile, sieve, fate->last_shown, stack.frame))
            continue;
        fate->stack = sw_profile_stack(profile, fate->stack, stack.frame);
        if (is_shown)
            fate->last_shown = stack.frame + 1;
    }
    SW_VECTOR_EACH (span, &profile->spans)
        span->stack = stack_for(profile, fates, span->stack);
    SW_VECTOR_EACH (span, &profile->task_spans)
        span->stack = stack_for(profile, fates, span->stack);
    SW_VECTOR_EACH (rise, &profile->rises)
        rise->stack = stack_for(profile, fates, rise->stack);
    SW_VECTOR_EACH (hold, &profile->contention.holds)
        hold->stack = stack_for(profile, fates, hold->stack);
}

void sw_profile_select(struct sw_profile *profile, const struct sw_filter *filter,
                       enum sw_criterion criterion, const bool *matches)
{
    if (is_of_threads(criterion))
        keep_threads(profile, matches);
    else if (criterion == SW_BY_FOCUS || criterion == SW_BY_IGNORE)
        keep_samples(profile, matches, criterion == SW_BY_FOCUS);
    else
        keep_frames(profile, filter, (struct sieve){matches, criterion == SW_BY_SHOW});
}

bool sw_profile_fold_libraries(struct sw_profile *profile, const struct sw_filter *filter,
                               struct sw_error *error)
{
    SW_VECTOR_EACH (frame, &profile->frames) {
        if (sw_frame_is_own(frame)) {
            keep_frames(profile, filter, (struct sieve){0});
            return true;
        }
    }
    return sw_fail(error, "no frame in it is your own Python, so all would be folded away");
}
