/* Threads that spend their time waiting for the GIL, and the threads and lines that keep it. */
#include "findings/measures.h"

#include "base/sort.h"

enum {
    LEAST_CONTENDED_PERCENT = 25, /* of the time that the GIL was held */
    SOLE_HOLDER_PERCENT = 75,     /* of the contended time */
    LEAST_PART_PERCENT = 10,      /* of a thread's time, or of the holding, to be named */
    MOST_NAMED = 3,
    MOST_PROCESSES = 2,
};

/* The threads that share one GIL. */
struct process {
    uint64_t rank; /* the most contended sorts first */
    SW_VECTOR(const struct sw_thread_time *) threads;
    struct sw_amount holding, contended;
    const struct sw_thread_time *holder; /* that kept others waiting longest */
};

static struct sw_amount waiting_of(const struct sw_thread_time *time)
{
    return time->states[SW_STATE_GIL_WAIT];
}

static void add_thread(struct process *process, const struct sw_thread_time *time)
{
    SW_VECTOR_PUSH(&process->threads, time);
    sw_amount_add(&process->holding, sw_thread_time_holding(time));
    sw_amount_add(&process->contended, time->contended);
    if (!process->holder || time->contended.ns > process->holder->contended.ns)
        process->holder = time;
    process->rank = ~process->contended.ns;
}

static bool is_starved(const struct sw_profile *profile, const struct process *process)
{
    return sw_findings_have_enough(process->contended) &&
           sw_findings_is_noticeable(profile, process->contended) &&
           sw_amount_percent(process->contended, process->holding) >= LEAST_CONTENDED_PERCENT;
}

static int compare_waiters(const void *left, const void *right)
{
    const struct sw_thread_time *a = *(const struct sw_thread_time *const *)left;
    const struct sw_thread_time *b = *(const struct sw_thread_time *const *)right;
    if (waiting_of(a).ns != waiting_of(b).ns)
        return waiting_of(a).ns > waiting_of(b).ns ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static bool waited_much(const struct sw_thread_time *time)
{
    return sw_amount_percent(waiting_of(time), time->all) >= LEAST_PART_PERCENT;
}

/* Leaves those that lost a fair part of their time, the longest first; at least one. */
static void keep_waiters(struct process *process, const struct sw_thread_time *except)
{
    qsort(process->threads.items, process->threads.count, sizeof(struct sw_thread_time *),
          compare_waiters);
    size_t kept = 0;
    SW_VECTOR_EACH (time, &process->threads)
        if (*time != except && (!kept || waited_much(*time)))
            process->threads.items[kept++] = *time;
    process->threads.count = kept;
}

static const char *advice_for(const sw_spans *holds, struct sw_amount contended, bool is_sole)
{
    struct sw_amount asleep = {0};
    SW_VECTOR_EACH (span, holds)
        if (span->state == SW_STATE_BLOCKED_WITH_GIL)
            sw_amount_add(&asleep, sw_span_amount(span));
    if (asleep.ns > contended.ns / 2)
        return "C code sleeps there with the GIL: it should use Py_BEGIN_ALLOW_THREADS.";
    return is_sole ? "Move that work to another process, or into C that releases the GIL."
                   : "Only one runs Python at a time: use processes, or a free-threaded build.";
}

static void add_title(struct sw_findings *findings, const struct sw_profile *profile,
                      const struct process *process, const struct sw_thread_time *sole,
                      const char *advice)
{
    size_t count = process->threads.count;
    SW_AUTO_FREE char *waiters = count == 1
                                     ? sw_thread_title(profile, process->threads.items[0]->thread)
                                     : sw_format_text("%zu threads", count);
    SW_AUTO_FREE char *holder = sw_thread_title(profile, process->holder->thread);
    SW_AUTO_FREE char *where =
        sw_profile_spans_processes(profile, SW_MODE_WALL)
            ? sw_format_text(" in process %d",
                             profile->processes.items[process->holder->process].pid)
            : sw_copy_text("");
    if (sole)
        sw_findings_add(findings, "gil", advice, "%s starves %s of the GIL%s", holder, waiters,
                        where);
    else if (count == 1)
        sw_findings_add(findings, "gil", advice, "Other threads starve %s of the GIL%s", waiters,
                        where);
    else
        sw_findings_add(findings, "gil", advice, "%s starve one another of the GIL%s", waiters,
                        where);
}

static void support_with_waiters(struct sw_findings *findings, const struct sw_profile *profile,
                                 const struct process *process)
{
    for (size_t i = 0; i < SW_MIN(process->threads.count, MOST_NAMED); i++) {
        const struct sw_thread_time *time = process->threads.items[i];
        SW_AUTO_FREE char *title = sw_thread_title(profile, time->thread);
        sw_findings_support(findings, profile, NULL, profile->threads.items[time->thread].tid,
                            "%s waited %s for it, %.0f%% of its time", title,
                            sw_text_seconds(waiting_of(time).ns).text,
                            sw_amount_percent(waiting_of(time), time->all));
    }
}

static void support_with_lines(struct sw_findings *findings, const struct sw_profile *profile,
                               const struct sw_filter *filter, const sw_spans *holds,
                               struct sw_amount contended, int32_t tid)
{
    struct sw_hot_paths hot = sw_hot_holds_find(profile, filter, holds, false);
    for (size_t i = 0; i < SW_MIN(hot.paths.count, MOST_NAMED); i++) {
        const struct sw_hot_path *path = &hot.paths.items[i];
        struct sw_amount held = sw_amount_part(contended, path->line_samples);
        if (i && sw_amount_percent(held, contended) < LEAST_PART_PERCENT)
            break;
        const struct sw_label *work = sw_hot_path_work(path);
        SW_AUTO_FREE char *callee = work ? sw_hot_callee_name(work) : sw_copy_text("");
        SW_AUTO_FREE char *remark =
            sw_format_text("held it for %s meanwhile%s%s", sw_text_seconds(held.ns).text,
                           work ? ", in " : "", callee);
        sw_findings_support_line(findings, profile, path, tid, remark);
    }
    sw_hot_paths_free(&hot);
}

static void add(struct sw_findings *findings, const struct sw_profile *profile,
                const struct sw_filter *filter, struct process *process)
{
    const struct sw_thread_time *sole = process->holder;
    if (sw_amount_percent(sole->contended, process->contended) < SOLE_HOLDER_PERCENT)
        sole = NULL;
    struct sw_amount contended = sole ? sole->contended : process->contended;
    sw_spans holds = {0};
    SW_VECTOR_EACH (time, &process->threads)
        if (!sole || *time == sole)
            SW_VECTOR_EACH (span, &(*time)->contended_spans)
                SW_VECTOR_PUSH(&holds, *span);
    keep_waiters(process, sole);
    /* A view of the holder alone has nobody to name. */
    if (process->threads.count && waiting_of(process->threads.items[0]).ns) {
        add_title(findings, profile, process, sole, advice_for(&holds, contended, sole));
        support_with_waiters(findings, profile, process);
        support_with_lines(findings, profile, filter, &holds, contended,
                           sole ? profile->threads.items[sole->thread].tid : 0);
    }
    SW_VECTOR_FREE(&holds);
}

void sw_gil_starvation_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                                struct sw_findings *findings)
{
    if (!profile->contention.holds.count)
        return;
    struct sw_thread_times times = sw_thread_times_of(profile);
    size_t count = profile->processes.count;
    SW_AUTO_FREE struct process *processes = sw_alloc(count, sizeof *processes);
    SW_VECTOR_EACH (time, &times)
        add_thread(&processes[time->process], time);
    sw_sort_by_key(processes, count, sizeof *processes);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_starved(profile, &processes[i]) && found++ < MOST_PROCESSES)
            add(findings, profile, filter, &processes[i]);
        SW_VECTOR_FREE(&processes[i].threads);
    }
    sw_thread_times_free(&times);
}
