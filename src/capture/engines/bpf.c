/* The bpf engine: the kernel copies each thread into a ring, when the thread's own clock says so.
 *
 * Ticks still tell who runs and who sleeps. A thread that the program cannot copy is handed to
 * `pause` for a while. */
#include "capture/engines/engine.h"

#include "base/clock.h"
#include "capture/engines/bpf_thread.h"
#include "capture/engines/bpf_weights.h"
#include "capture/engines/kernel_frames.h"
#include "capture/engines/probe.h"
#include "capture/engines/replay.h"
#include "capture/family.h"
#include "os/access.h"
#include "os/processor.h"

#include <errno.h>
#include <string.h>

#define FIRST_LEAVE_NS SW_SECOND /* with `pause`; it doubles each time */
#define LONGEST_LEAVE_NS (60 * SW_SECOND)

enum {
    FAILURE_LIMIT = 6,  /* in a row */
    WAITING_AFTER = 2,  /* silent ticks, by which it must have left its processor */
    INQUIRE_EVERY = 16, /* silent ticks, after the first few */
};

/* A thread that has been found running. */
struct client {
    struct sw_thread *thread;
    struct sw_bpf_thread seated;
    struct sw_bpf_weights weights;
    uint32_t failures, silent_ticks;
    uint64_t failed_ns;
    uint64_t leave_ns, back_ns; /* how long it was last handed over for, and until when */
};

struct engine {
    struct sw_intake *intake;
    struct sw_family *family;
    struct sw_map clients; /* by thread id */
    SW_VECTOR(uint16_t) free_seats;
    struct sw_replay replay;
    struct sw_kernel_frames kernel;
    void *pause; /* that engine's state, once it is needed */
    uint64_t lost, drain_ns;
    int processors;
};

static void unseat(struct engine *engine, struct client *client)
{
    if (!client->seated.seat)
        return;
    sw_bpf_thread_close(&client->seated);
    SW_VECTOR_PUSH(&engine->free_seats, client->seated.seat_number);
}

static void hand_over(struct engine *engine, struct client *client, const char *reason)
{
    struct sw_session *session = engine->intake->session;
    unseat(engine, client);
    client->leave_ns = SW_MIN(SW_MAX(2 * client->leave_ns, FIRST_LEAVE_NS), LONGEST_LEAVE_NS);
    client->back_ns = session->now_ns + client->leave_ns;
    /* Whoever names this engine counts on there being no stops. */
    if (session->options.engine && client->thread->process->vm)
        sw_session_warn(session, "thread %d was sampled by the pause engine, because %s",
                        client->thread->task.tid, reason);
}

static void publish(struct engine *engine, struct client *client)
{
    if (client->seated.seat && sw_bpf_thread_is_current(&client->seated, client->thread) &&
        !sw_bpf_thread_publish(&client->seated, client->thread))
        hand_over(engine, client, "the bpf engine follows only CPython's frames");
}

static void seat(struct engine *engine, struct client *client)
{
    struct sw_thread *thread = client->thread;
    client->failures = client->silent_ticks = 0;
    if (!engine->free_seats.count) {
        hand_over(engine, client, "the bpf engine has no room for more threads");
        return;
    }
    uint16_t number = engine->free_seats.items[engine->free_seats.count - 1];
    const struct sw_vm *vm = thread->process->vm;
    struct sw_sleep sleep;
    if (sw_bpf_thread_open(&client->seated, engine->intake, thread, number))
        engine->free_seats.count--;
    else if (vm && !vm->is_stand_in && client->seated.recipe.kind != SW_RECIPE_CPYTHON)
        hand_over(engine, client, "the bpf engine follows only CPython's frames");
    else if (errno != ESRCH && sw_task_look(&thread->task, &sleep) != SW_TASK_GONE)
        hand_over(engine, client, "no perf clock could be had for it");
}

/* Returns the kernel's stack. */
static struct sw_bytes unpack(struct sw_replay *replay, struct sw_bytes record,
                              struct sw_replayed *copy)
{
    const struct sw_bpf_record *head = (const struct sw_bpf_record *)record.data;
    struct sw_bytes kernel = {(const uint8_t *)(head + 1), head->kernel_size};
    copy->time_ns = head->time_ns;
#if defined(__x86_64__)
    copy->registers = (struct sw_registers){{head->rbx, head->rbp, head->r12, head->r13, head->r14,
                                             head->r15, head->rsp, head->rip, head->rdi},
                                            SW_ALL_REGISTERS};
#endif
    const uint8_t *next = kernel.data + kernel.size;
    for (size_t i = 0; i < SW_COUNT(copy->stack); next += head->stack_sizes[i++])
        copy->stack[i] =
            (struct sw_stack_copy){head->stack_addresses[i], next, head->stack_sizes[i]};
    const uint8_t *end = record.data + record.size;
    /* The smallest piece has one word, and one of two words may touch two grains. */
    sw_replay_begin(replay, (size_t)(end - next) / sizeof(struct sw_bpf_piece));
    while (next < end) {
        const struct sw_bpf_piece *piece = (const struct sw_bpf_piece *)next;
        struct sw_bytes bytes = {(const uint8_t *)(piece + 1), piece->size};
        sw_replay_add(replay, piece->address, bytes);
        next = bytes.data + bytes.size;
    }
    return kernel;
}

/* The program was not told of the thread's state in time, and the state has gone since. */
static bool lacks_vm_frames(const struct sw_intake *intake, struct sw_vm *vm)
{
    const struct sw_unwinding *native = &intake->weaver.unwinding;
    for (size_t i = 1; vm && vm->binary && !intake->sample.vm.count && i < native->count; i++) {
        const struct sw_native_frame *frame = &native->frames[i];
        if (frame->module && frame->module->binary == vm->binary &&
            vm->kind->is_evaluator(vm, frame->address))
            return true;
    }
    return false;
}

static bool weave(struct engine *engine, struct client *client, struct sw_bytes record)
{
    struct sw_intake *intake = engine->intake;
    struct sw_thread *thread = client->thread;
    struct sw_bpf_thread *seated = &client->seated;
    struct sw_replayed copy = {.libraries = seated->libraries};
    struct sw_bytes kernel = unpack(&engine->replay, record, &copy);
    copy.trusts_libraries = sw_now_ns() - copy.time_ns < 2 * seated->period_ns + SW_MILLISECOND;
    /* Without the cookie, as when its page is swapped out, the weaver asks the process. */
    uint8_t cookie[SW_COOKIE_SIZE];
    bool has_cookie =
        sw_replay_read(&engine->replay, seated->cookie_address, cookie, sizeof cookie);
    if (!has_cookie || memcmp(cookie, seated->cookie, sizeof cookie) != 0) {
        thread->process->space.cookie_checked_ns = 0;
        if (!sw_process_confirm(thread->process) || has_cookie)
            return false;
    }
    uint64_t known_top = thread->stack_top;
    if (!sw_replay_weave(&engine->replay, intake, thread, &copy) ||
        lacks_vm_frames(intake, thread->process->vm))
        return false;
    /* The next sample will reach further. */
    if (intake->weaver.unwinding.copy_too_short && !intake->weaver.unwinding.complete &&
        thread->stack_top != known_top)
        return false;
    sw_kernel_frames_add(&engine->kernel, intake->session, kernel, &intake->weaver.places);
    return true;
}

static void take_sample(struct engine *engine, struct client *client, struct sw_bytes record)
{
    const struct sw_bpf_record *head = (const struct sw_bpf_record *)record.data;
    struct sw_session *session = engine->intake->session;
    client->silent_ticks = 0;
    sw_bpf_thread_close_starter(&client->seated);
    if (head->flaws) {
        /* What the program was told may be of the program before an exec. */
        if (sw_process_confirm(client->thread->process))
            hand_over(engine, client,
                      head->flaws & SW_BPF_NARROW ? "it runs 32-bit code"
                                                  : "its stack is too deep for the bpf engine");
        return;
    }
    if (weave(engine, client, record)) {
        client->failures = 0;
        sw_bpf_weights_add_sample(&client->weights, engine->intake, client->thread, head->time_ns,
                                  client->seated.period_ns);
    } else if (client->thread->process->has_program) {
        session->batch.counters.retried++;
        /* In a backlog, all that were taken before we could learn from the first fail alike. */
        if (head->time_ns > client->failed_ns) {
            client->failed_ns = sw_now_ns();
            client->failures++;
        }
        if (client->failures >= FAILURE_LIMIT)
            hand_over(engine, client, "the bpf engine could not follow its frames");
    }
    publish(engine, client);
    if (client->seated.seat)
        sw_bpf_thread_note_sample(&client->seated, session, head->time_ns);
}

static bool take_record(void *state, struct sw_bytes record)
{
    struct engine *engine = state;
    const struct sw_bpf_record *head = (const struct sw_bpf_record *)record.data;
    uint64_t time_ns = head->time_ns;
    struct client *client = sw_map_get_pointer(&engine->clients, head->ticket.tid);
    if (client && client->seated.seat && time_ns >= client->seated.opened_ns &&
        sw_bpf_thread_is_current(&client->seated, client->thread))
        take_sample(engine, client, record);
    return time_ns < engine->drain_ns; /* they may come faster than we take them */
}

static void collect(void *state)
{
    struct engine *engine = state;
    struct sw_session *session = engine->intake->session;
    if (engine->pause)
        sw_pause_engine.collect(engine->pause);
    engine->drain_ns = sw_now_ns();
    sw_bpf_drain(session->bpf, take_record, engine);
    uint64_t lost = __atomic_load_n(&sw_bpf_shared(session->bpf)->lost, __ATOMIC_RELAXED);
    session->batch.counters.lost += lost - engine->lost;
    engine->lost = lost;
}

/* Silence is mostly a wait for a processor, but an exec that gains rights ends the clock too. */
static void inquire(struct engine *engine, struct client *client)
{
    uint32_t ticks = client->silent_ticks;
    bool is_due = ticks > 1 && (!(ticks & (ticks - 1)) || ticks % INQUIRE_EVERY == 0);
    if (is_due ? sw_process_confirm(client->thread->process)
               : client->seated.generation != client->thread->process->generation)
        publish(engine, client);
}

static bool waits_without_lock(struct engine *engine, const struct client *client)
{
    struct sw_thread *thread = client->thread;
    struct sw_intake *intake = engine->intake;
    return thread->process->vm && thread->process->threads.count > 1 && client->silent_ticks &&
           engine->family->births.runnable > engine->processors + 1 &&
           sw_intake_copy(intake, thread, false) && intake->copied == SW_VM_COPIED &&
           !intake->sample.vm.holds_lock;
}

static void sample_outside(struct engine *engine, struct client *client)
{
    sw_bpf_weights_hand_over(&client->weights, client->thread);
    if (!client->thread->process->vm) {
        sw_probe_sample(engine->intake, client->thread);
        return;
    }
    if (!engine->pause)
        engine->pause = sw_pause_engine.start(engine->intake, engine->family);
    sw_pause_engine.sample(engine->pause, client->thread);
}

static struct client *client_of(struct engine *engine, struct sw_thread *thread)
{
    struct client *client = sw_map_get_pointer(&engine->clients, thread->task.tid);
    if (!client) {
        client = SW_NEW(struct client);
        client->thread = thread;
        sw_map_put(&engine->clients, thread->task.tid, (uintptr_t)client);
    }
    if (client->seated.seat)
        inquire(engine, client);
    if (client->seated.opened_ns && !sw_bpf_thread_is_current(&client->seated, thread)) {
        unseat(engine, client);
        sw_bpf_weights_close(&client->weights, thread);
        *client = (struct client){.thread = thread};
    }
    return client;
}

static void sample(void *state, struct sw_thread *thread)
{
    struct engine *engine = state;
    struct sw_session *session = engine->intake->session;
    struct client *client = client_of(engine, thread);
    bool is_wanted =
        thread->process->has_program && (thread->process->vm || engine->intake->native);
    if (is_wanted && !client->seated.seat && !thread->held && session->now_ns >= client->back_ns)
        seat(engine, client);
    if (is_wanted && !client->seated.seat && client->back_ns) {
        sample_outside(engine, client);
        return;
    }
    sw_thread_hide(thread);
    if (client->seated.seat && client->silent_ticks == WAITING_AFTER && thread->process->vm &&
        sw_intake_copy(engine->intake, thread, false))
        sw_bpf_weights_note_wait(&client->weights, engine->intake);
    if (client->seated.seat)
        sw_bpf_weights_add_tick(&client->weights, session, waits_without_lock(engine, client));
    client->silent_ticks++;
}

static void note_sleeper(void *state, struct sw_thread *thread)
{
    struct engine *engine = state;
    struct client *client = sw_map_get_pointer(&engine->clients, thread->task.tid);
    if (client)
        sw_bpf_weights_note_sleep(&client->weights, thread);
}

static void dismiss(struct engine *engine, struct client *client)
{
    unseat(engine, client);
    sw_bpf_weights_close(&client->weights, client->thread);
    free(client);
}

static void note_end(void *state, struct sw_thread *thread)
{
    struct engine *engine = state;
    struct client *client = sw_map_get_pointer(&engine->clients, thread->task.tid);
    if (!client)
        return;
    collect(engine);
    sw_map_remove(&engine->clients, thread->task.tid);
    dismiss(engine, client);
}

static bool wait_for_stops(void *state, uint64_t until_ns)
{
    struct engine *engine = state;
    return engine->pause && sw_pause_engine.wait(engine->pause, until_ns);
}

static void *start(struct sw_intake *intake, struct sw_family *family)
{
    struct engine *engine = SW_NEW(struct engine);
    *engine = (struct engine){intake, family, .lost = sw_bpf_shared(intake->session->bpf)->lost,
                              .processors = sw_processor_count()};
    for (size_t number = SW_BPF_SEAT_COUNT; number-- > 0;)
        SW_VECTOR_PUSH(&engine->free_seats, (uint16_t)number);
    family->note_end = note_end;
    family->listener = engine;
    return engine;
}

static void stop(void *state)
{
    struct engine *engine = state;
    engine->family->note_end = NULL;
    collect(engine);
    if (engine->pause)
        sw_pause_engine.stop(engine->pause);
    SW_MAP_EACH (entry, &engine->clients)
        dismiss(engine, (struct client *)(uintptr_t)entry->value);
    sw_map_free(&engine->clients);
    SW_VECTOR_FREE(&engine->free_seats);
    sw_replay_free(&engine->replay);
    sw_kernel_frames_free(&engine->kernel);
    free(engine);
}

const struct sw_engine sw_bpf_engine = {
    .name = "bpf",
    .native = true,
    .stops_threads = true,
    .needs_bpf = true,
    .works_inside = true,
    .rest_ns = 40 * SW_MICROSECOND,
    .check = sw_access_can_read,
    .start = start,
    .collect = collect,
    .sample = sample,
    .note_sleeper = note_sleeper,
    .wait = wait_for_stops,
    .stop = stop,
};
