#include "jitlog/join.h"

#include "base/sort.h"
#include "jitlog/allocations.h"
#include "jitlog/inlining.h"
#include "jitlog/reader.h"
#include "jitlog/stubs.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* PyPy's own limit on inlining is far lower. */
    DEEPEST_INLINING = 256,
    MOST_LOGS_OF_PROCESS = 256,
};

/* Something that has a stack with an address in it. */
struct job {
    uint64_t log;
    uint64_t position;
    uint32_t *stack;
};

typedef SW_VECTOR(struct job) jobs;

/* What a stack became, when it was last met. */
struct memo {
    uint64_t position;
    uint32_t log; /* + 1 */
    uint32_t stack;
};

struct joiner {
    struct sw_profile *profile;
    struct memo *memos;
    SW_VECTOR(uint32_t) pending;
    /* Of the log at hand. */
    uint32_t log;
    struct sw_jit_forest forest;
    struct sw_jit_inlining inlining;
    struct sw_jit_stubs stubs;
    struct sw_jit_deferrals deferrals;
};

void sw_jit_read_log_of(const struct sw_profile *profile, size_t log, struct sw_jit_forest *forest)
{
    size_t size;
    SW_AUTO_FREE uint8_t *bytes = sw_profile_whole_jit_log(profile, log, &size);
    struct sw_error ignored;
    sw_jit_read((struct sw_bytes){bytes, size}, forest, &ignored, &ignored);
}

/* 0 for any other frame. */
static uint64_t unjoined_address(const struct sw_profile *profile, uint32_t frame)
{
    uint32_t spot = profile->frames.items[frame].jit_spot;
    return spot ? profile->jit_spots.items[spot - 1].address : 0;
}

/* The log may give a name as a longer one that begins with it. */
static bool is_logged_as(const char *name, const char *logged)
{
    return *name && strncmp(logged, name, strlen(name)) == 0;
}

static bool is_place_in(const struct joiner *joiner, struct sw_jit_place place,
                        const struct sw_frame *frame)
{
    const struct sw_strings *strings = &joiner->profile->strings;
    const char *name = sw_strings_get(strings, frame->name), *dot = strrchr(name, '.');
    return place.line <= INT32_MAX && (int32_t)place.line >= frame->first_line &&
           is_logged_as(dot ? dot + 1 : name, sw_jit_text(&joiner->forest, place.scope)) &&
           is_logged_as(sw_strings_get(strings, frame->file),
                        sw_jit_text(&joiner->forest, place.file));
}

/* Takes the first level from `*level` outward that is in the frame, and moves past it. */
static void give_line(const struct joiner *joiner, struct sw_frame *frame, uint32_t *level)
{
    uint32_t next = *level;
    for (int i = 0; next && i < DEEPEST_INLINING; i++) {
        struct sw_jit_level at = joiner->inlining.levels.items[next - 1];
        struct sw_jit_place place = sw_jit_place(&joiner->forest, at.place);
        next = at.caller;
        if (is_place_in(joiner, place, frame)) {
            frame->line = (int32_t)place.line;
            *level = next;
            return;
        }
    }
}

/* For the compiled frames that the stack ends with. */
static uint32_t give_lines(struct joiner *joiner, uint32_t stack, struct sw_jit_site site)
{
    struct sw_profile *profile = joiner->profile;
    uint32_t level = sw_jit_level_of(&joiner->inlining, site), frames[DEEPEST_INLINING];
    struct sw_jit_place asking = sw_jit_place(
        &joiner->forest, sw_jit_deferred_from(&joiner->deferrals, &joiner->forest, site));
    size_t count = 0;
    for (; stack && count < SW_COUNT(frames); stack = profile->stacks.items[stack - 1].caller) {
        struct sw_frame frame = profile->frames.items[profile->stacks.items[stack - 1].frame];
        if (frame.kind != SW_FRAME_PYTHON || !(frame.flags & SW_FRAME_COMPILED))
            break;
        give_line(joiner, &frame, &level);
        if (!count && is_place_in(joiner, asking, &frame))
            frame.line = (int32_t)asking.line;
        frames[count++] = sw_profile_frame(profile, &frame);
    }
    while (count)
        stack = sw_profile_stack(profile, stack, frames[--count]);
    return stack;
}

/* vmprof gives only where a trace starts, which says nothing of the line. */
static bool is_start_of(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace,
                        uint64_t address)
{
    for (uint32_t i = 0; i < trace->range_count; i++)
        if (forest->ranges.items[trace->first_range + i].start == address)
            return true;
    return false;
}

static uint32_t add_marker(struct joiner *joiner, uint32_t stack, struct sw_jit_site site)
{
    struct sw_jit_spot spot = {.trace = site.trace->id, .log = joiner->log + 1};
    if (site.op)
        spot.operation = site.op - site.trace->stages[SW_JIT_ASM].ops.items + 1;
    SW_AUTO_FREE char *name = sw_format_text(
        "[%s %" PRIu64 "%s%s]", sw_jit_role_name(site.trace->role), site.trace->id,
        site.op ? ": " : "", site.op ? sw_jit_text(&joiner->forest, site.op->name) : "");
    return sw_profile_stack(joiner->profile, stack,
                            sw_profile_jit_marker(joiner->profile, name, &spot));
}

/* An address outside the log is forgotten, so that no other log is ever tried on it. */
static uint32_t extend(struct joiner *joiner, uint32_t stack, uint32_t frame, uint64_t position)
{
    struct sw_profile *profile = joiner->profile;
    uint64_t address = unjoined_address(profile, frame);
    if (!address)
        return sw_profile_stack(profile, stack, frame);
    struct sw_jit_site site = sw_jit_find_address(&joiner->forest, address, position);
    if (!site.trace)
        return sw_profile_stack(profile, stack, sw_profile_jit_address(profile, 0));
    if (is_start_of(&joiner->forest, site.trace, address))
        return add_marker(joiner, stack, (struct sw_jit_site){.trace = site.trace});
    site = sw_jit_stub_owner(&joiner->stubs, &joiner->forest, site, address);
    return add_marker(joiner, give_lines(joiner, stack, site), site);
}

static uint32_t join_stack(struct joiner *joiner, uint32_t stack, uint64_t position)
{
    const struct sw_profile *profile = joiner->profile;
    struct memo *memos = joiner->memos;
    for (; stack && (memos[stack].log != joiner->log + 1 || memos[stack].position != position);
         stack = profile->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&joiner->pending, stack);
    uint32_t joined = memos[stack].stack;
    while (joiner->pending.count) {
        stack = joiner->pending.items[--joiner->pending.count];
        joined = extend(joiner, joined, profile->stacks.items[stack - 1].frame, position);
        memos[stack] = (struct memo){position, joiner->log + 1, joined};
    }
    return joined;
}

/* The jobs are of one log. */
static void join_all(struct joiner *joiner, const struct job *first, const struct job *end)
{
    joiner->log = first->log;
    joiner->forest = (struct sw_jit_forest){0};
    sw_jit_read_log_of(joiner->profile, joiner->log, &joiner->forest);
    joiner->inlining = sw_jit_inlining_find(&joiner->forest);
    for (const struct job *job = first; job < end; job++)
        *job->stack = join_stack(joiner, *job->stack, job->position);
    sw_jit_stubs_free(&joiner->stubs);
    sw_jit_deferrals_free(&joiner->deferrals);
    sw_jit_inlining_free(&joiner->inlining);
    sw_jit_forest_free(&joiner->forest);
}

struct planner {
    const struct sw_profile *profile;
    bool *has_address;    /* by stack */
    struct sw_map newest; /* a process id to its last log + 1 */
    uint32_t *earlier;    /* by log: the one before it with that id, + 1 */
    jobs all;
};

/* Returns the index + 1, or 0. A process gets a new log with each `exec`. */
static uint32_t log_of(const struct planner *planner, uint32_t thread, uint64_t time_ns)
{
    const struct sw_profile *profile = planner->profile;
    int32_t pid = profile->processes.items[profile->threads.items[thread].process].pid;
    uint32_t log = sw_map_get(&planner->newest, (uint32_t)pid);
    log = log ? log : sw_map_get(&planner->newest, 0);
    for (int i = 0; log && i < MOST_LOGS_OF_PROCESS; i++) {
        if (!planner->earlier[log - 1] || profile->jit_logs.items[log - 1].start_ns <= time_ns)
            break;
        log = planner->earlier[log - 1];
    }
    return log;
}

static void plan(struct planner *planner, struct job job, uint32_t thread, uint64_t time_ns)
{
    uint32_t log = planner->has_address[*job.stack] ? log_of(planner, thread, time_ns) : 0;
    if (!log)
        return;
    job.log = log - 1;
    job.position = sw_jit_log_size_at(&planner->profile->jit_logs.items[job.log], time_ns);
    SW_VECTOR_PUSH(&planner->all, job);
}

static void plan_spans(struct planner *planner, sw_spans *spans)
{
    SW_VECTOR_EACH (span, spans)
        plan(planner, (struct job){.stack = &span->stack}, span->thread,
             span->time_ns + span->duration_ns / SW_MAX(span->count, 1));
}

static jobs find_jobs(struct sw_profile *profile)
{
    SW_AUTO_FREE bool *has_address = sw_alloc(profile->stacks.count + 1, sizeof *has_address);
    SW_AUTO_FREE uint32_t *earlier = sw_alloc(profile->jit_logs.count, sizeof *earlier);
    struct planner planner = {profile, has_address, .earlier = earlier};
    for (size_t i = 0; i < profile->stacks.count; i++)
        has_address[i + 1] = has_address[profile->stacks.items[i].caller] ||
                             unjoined_address(profile, profile->stacks.items[i].frame);
    for (size_t i = 0; i < profile->jit_logs.count; i++) {
        uint32_t pid = profile->jit_logs.items[i].pid;
        earlier[i] = sw_map_get(&planner.newest, pid);
        sw_map_put(&planner.newest, pid, i + 1);
    }
    plan_spans(&planner, &profile->spans);
    plan_spans(&planner, &profile->task_spans);
    SW_VECTOR_EACH (rise, &profile->rises)
        plan(&planner, (struct job){.stack = &rise->stack}, rise->thread, rise->time_ns);
    SW_VECTOR_EACH (hold, &profile->contention.holds)
        plan(&planner, (struct job){.stack = &hold->stack}, hold->thread, UINT64_MAX);
    sw_map_free(&planner.newest);
    SW_VECTOR_SORT_BY(&planner.all, log);
    return planner.all;
}

void sw_jit_join(struct sw_profile *profile)
{
    if (!profile->jit_logs.count)
        return;
    jobs all = find_jobs(profile);
    SW_AUTO_FREE struct memo *memos = sw_alloc(profile->stacks.count + 1, sizeof *memos);
    struct joiner joiner = {profile, .memos = memos};
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.items[end].log == all.items[first].log)
            end++;
        join_all(&joiner, &all.items[first], &all.items[end]);
    }
    SW_VECTOR_FREE(&joiner.pending);
    SW_VECTOR_FREE(&all);
}

bool sw_jit_join_log(struct sw_profile *profile, struct sw_bytes log, struct sw_error *error)
{
    if (profile->jit_logs.count)
        return sw_fail(error, "it has a JIT log of its own");
    if (!profile->jit_spots.count)
        return sw_fail(error, "none of its samples says which compiled code it was in, as those of "
                              "vmprof on PyPy do");
    sw_profile_extend_jit_log(profile, sw_profile_add_jit_log(profile, (struct sw_jit_log){0}), 0,
                              log.data, log.size);
    sw_jit_join(profile);
    SW_VECTOR_EACH (spot, &profile->jit_spots)
        if (spot->log)
            return true;
    return sw_fail(error, "none of its samples is in a trace of that log; the two must come from "
                          "the same run");
}
