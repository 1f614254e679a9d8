#include "capture/thread.h"

#include "base/clock.h"
#include "os/proc.h"
#include "tap/board.h"

#include <string.h>

static void announce(struct sw_thread *thread, const char *name)
{
    uint64_t hash = sw_hash_bytes(name, strlen(name));
    if (hash == thread->name_hash)
        return;
    thread->name_hash = hash;
    struct sw_batch *batch = &thread->process->session->batch;
    SW_VECTOR_PUSH(&batch->events,
                   (struct sw_event){SW_EVENT_THREAD, thread->id,
                                     .thread = {thread->process->id, thread->task.tid,
                                                sw_batch_copy_text(batch, name)}});
}

struct sw_thread *sw_thread_open(struct sw_process *process, pid_t tid, pid_t inner_tid)
{
    struct sw_thread *thread = SW_NEW(struct sw_thread);
    thread->process = process;
    thread->task = sw_task_of(process->pid, tid);
    thread->id = process->session->thread_count++;
    thread->vm = (struct sw_vm_thread){.tid = inner_tid, .is_main = tid == process->pid};
    sw_map_put(&process->threads, inner_tid, (uintptr_t)thread);
    announce(thread, "");
    return thread;
}

void sw_thread_close(struct sw_thread *thread)
{
    thread->process->frail_sleepers -= thread->is_frail;
    sw_thread_hide(thread);
    SW_VECTOR_PUSH(&thread->process->session->batch.events,
                   (struct sw_event){SW_EVENT_THREAD_END, .id = thread->id});
    sw_map_remove(&thread->process->threads, thread->vm.tid);
    sw_task_close(&thread->task);
    sw_perf_close(&thread->tripwire);
    sw_perf_close(&thread->probe);
    sw_snapshot_plan_free(&thread->plan);
    SW_VECTOR_FREE(&thread->places);
    free(thread);
}

void sw_thread_refresh(struct sw_thread *thread)
{
    if (thread->generation == thread->process->generation)
        return;
    thread->generation = thread->process->generation;
    memset(thread->vm.memo, 0, sizeof thread->vm.memo);
    sw_snapshot_plan_free(&thread->plan);
    thread->held = false;
    thread->stack_bottom = thread->stack_top = 0;
    thread->name_due_ns = thread->name_interval_ns = 0;
}

static struct sw_moment next_sample_start(const struct sw_thread *thread)
{
    return thread->awaited ? thread->asked_at : thread->process->session->from;
}

static size_t count_common(const sw_places *a, const sw_places *b)
{
    size_t same = 0;
    while (same < a->count && same < b->count &&
           memcmp(&a->items[same], &b->items[same], sizeof *a->items) == 0)
        same++;
    return same;
}

static void move_to(struct sw_thread *thread, const sw_places *places, size_t same)
{
    thread->places_sent = SW_MIN(thread->places_sent, same);
    thread->places.count = same;
    sw_places_append(&thread->places, places, same);
}

/* The scribe has the first `kept` places already. Returns false if there is no room. */
static bool send(struct sw_thread *thread, struct sw_span span, const sw_places *places,
                 size_t kept)
{
    struct sw_session *session = thread->process->session;
    struct sw_batch *batch = &session->batch;
    if (sw_batch_is_full(batch)) {
        batch->counters.lost += span.count;
        return false;
    }
    span.thread = thread->id;
    size_t added = places->count - kept;
    SW_VECTOR_PUSH(&batch->events, (struct sw_event){SW_EVENT_SPAN, thread->id,
                                                     .span = {span, kept, added,
                                                              thread->process->is_free_threaded}});
    sw_places_append(&batch->places, places, kept);
    atomic_fetch_add_explicit(&session->samples, span.count, memory_order_relaxed);
    return true;
}

static void send_span(struct sw_thread *thread, struct sw_moment end)
{
    struct sw_moment start = thread->span_start;
    if (!thread->has_span || end.tick <= start.tick)
        return;
    thread->span_start = end;
    struct sw_span span = {start.ns, end.ns - start.ns, end.tick - start.tick,
                           .state = thread->state};
    if (send(thread, span, &thread->places, thread->places_sent))
        thread->places_sent = thread->places.count;
}

/* A thread gets its name soon after it starts, and may be renamed at any time. */
static void look_for_name(struct sw_thread *thread)
{
    struct sw_vm *vm = thread->process->vm;
    uint64_t now_ns = thread->process->session->now_ns;
    char name[256];
    if (vm && vm->kind->thread_name(vm, &thread->vm, name, sizeof name)) {
        announce(thread, name);
        thread->name_interval_ns = SW_MAX(thread->name_interval_ns, 50 * SW_MILLISECOND);
    } else if (vm && thread->vm.is_main) {
        announce(thread, "MainThread"); /* what `threading` will call it, once it is imported */
    } else if (thread->name_interval_ns < 50 * SW_MILLISECOND &&
               thread->process->space.memory.pid) {
        sw_proc_thread_name(thread->task.tid, name, sizeof name);
        if (name[0])
            announce(thread, name);
    }
    thread->name_due_ns = now_ns + thread->name_interval_ns;
    /* The agent would otherwise look at nearly every sample, which costs more than the sample. */
    uint64_t longest_ns = thread->process->session->options.agent ? 60 * SW_SECOND : SW_SECOND;
    thread->name_interval_ns = SW_MIN(thread->name_interval_ns * 4 + SW_MILLISECOND, longest_ns);
}

void sw_thread_await_from(struct sw_thread *thread, struct sw_moment start)
{
    thread->asked_at = start;
    thread->awaited = true;
}

void sw_thread_await(struct sw_thread *thread)
{
    sw_thread_await_from(thread, next_sample_start(thread));
}

/* What was copied just now may then be of the pause. */
static bool was_paused_meanwhile(const struct sw_session *session)
{
    return session->options.own_process && session->options.board->pauses != session->pauses;
}

void sw_thread_show(struct sw_thread *thread, enum sw_state state, const sw_places *places)
{
    struct sw_session *session = thread->process->session;
    if (session->now_ns >= thread->name_due_ns)
        look_for_name(thread);
    if (!sw_mode_counts(session->options.mode, state) || was_paused_meanwhile(session)) {
        sw_thread_hide(thread);
        return;
    }
    size_t same = count_common(&thread->places, places);
    if (!thread->has_span || state != thread->state || same != thread->places.count ||
        same != places->count) {
        if (!thread->doubtful_site) {
            send_span(thread, next_sample_start(thread));
            thread->span_start = next_sample_start(thread);
        }
        thread->has_span = true;
        thread->placed_ns = 0;
        thread->state = state;
        move_to(thread, places, same);
    }
    thread->awaited = false;
    thread->doubtful_site = 0;
}

void sw_thread_hide(struct sw_thread *thread)
{
    thread->doubtful_site = 0;
    send_span(thread, next_sample_start(thread));
    thread->has_span = thread->awaited = false;
}

void sw_thread_add_span(struct sw_thread *thread, struct sw_span span, const sw_places *places)
{
    if (thread->process->session->now_ns >= thread->name_due_ns)
        look_for_name(thread);
    size_t same = count_common(&thread->places, places);
    size_t kept = SW_MIN(thread->places_sent, same);
    if (!send(thread, span, places, kept))
        return;
    if (!thread->has_span) {
        move_to(thread, places, same);
        thread->state = span.state;
        thread->placed_ns = sw_span_end(&span);
    }
    thread->places_sent = thread->has_span ? same : places->count;
}

void sw_thread_flush(struct sw_thread *thread)
{
    send_span(thread, next_sample_start(thread));
}
