#include "capture/engines/bpf_thread.h"

#include "base/clock.h"
#include "walk/cpython_frames.h"

#include <string.h>

#define STARTER_PERIOD_NS (30 * SW_MICROSECOND)
#define SHORTEST_PERIOD_NS (50 * SW_MICROSECOND) /* a sample takes a good part of that */

/* A period is kept for both of these, since a change costs the thread an interrupt. */
#define TUNE_LASTS_NS (50 * SW_MILLISECOND)
#define TUNE_LASTS_SAMPLES 16

_Static_assert((int)SW_RECIPE_ROOTS == (int)SW_BPF_ROOTS &&
                   1 + SW_RECIPE_WORDS + SW_LIBRARY_LIMIT <= SW_BPF_WATCH_LIMIT &&
                   (int)SW_LIBRARY_MARK_SIZE <= (int)SW_BPF_WATCH_SIZE,
               "a seat must hold a recipe");

static struct sw_bpf_layout condense(const struct sw_cpython_layout *layout)
{
    const __typeof__(layout->cframe) *cframe = &layout->cframe;
    const __typeof__(layout->frame) *frame = &layout->frame;
    const __typeof__(layout->code) *code = &layout->code;
    return (struct sw_bpf_layout){
        .thread = {sw_cpython_state_size(layout), layout->thread.top, layout->thread.extent},
        .cframe = {cframe->previous ? SW_MAX(cframe->frame, cframe->previous) + 8 : 0,
                   cframe->frame, cframe->previous},
        .frame = {sw_cpython_frame_size(layout), frame->previous, frame->code, frame->owner,
                  frame->is_entry},
        .code = {code->size, code->name, code->file, code->line_table, code->version,
                 code->bytecode},
        .object = {layout->object.length, layout->object.bytes,
                   layout->text.ascii_size ? layout->text.ascii_size : layout->object.bytes},
    };
}

/* Writes only what has changed, so the seat stays in the cache of the thread's processor. */
static void update(volatile uint64_t *word, uint64_t value)
{
    if (*word != value)
        *word = value;
}

static void publish_watched(struct sw_bpf_thread *seated)
{
    struct sw_bpf_seat *seat = seated->seat;
    uint32_t count = 0;
    update(&seat->watched[count++], seated->cookie_address);
    for (size_t i = 0; i < SW_RECIPE_WORDS; i++)
        if (seated->recipe.words[i])
            update(&seat->watched[count++], seated->recipe.words[i]);
    for (size_t i = 0; i < SW_LIBRARY_LIMIT && seated->libraries[i]; i++)
        update(&seat->watched[count++], seated->libraries[i]);
    if (seat->watch_count != count)
        __atomic_store_n(&seat->watch_count, count, __ATOMIC_RELEASE);
}

bool sw_bpf_thread_publish(struct sw_bpf_thread *seated, struct sw_thread *thread)
{
    struct sw_vm *vm = thread->process->vm;
    struct sw_recipe *recipe = &seated->recipe;
    sw_thread_refresh(thread);
    if (seated->generation != thread->generation) {
        seated->generation = thread->generation;
        *recipe = (struct sw_recipe){.wants_collector = !seated->seat->is_native};
    }
    bool had_layout = recipe->kind == SW_RECIPE_CPYTHON;
    if (vm && vm->kind->write_recipe)
        vm->kind->write_recipe(vm, &thread->vm, recipe);
    bool has_layout = recipe->kind == SW_RECIPE_CPYTHON;
    if (vm && !vm->is_stand_in && !has_layout)
        return false;
    if (has_layout && !had_layout)
        seated->seat->layout = condense(&recipe->layout);
    atomic_thread_fence(memory_order_release); /* a root is followed by that layout */
    for (size_t i = 0; i < SW_BPF_ROOTS; i++)
        update(&seated->seat->roots[i], recipe->roots[i]);
    update(&seated->seat->stack_top, thread->stack_top);
    publish_watched(seated);
    return true;
}

static void close_clock(struct sw_bpf_thread_clock *clock)
{
    sw_perf_close_clock(clock->event_fd);
    sw_auto_close(&clock->link_fd);
    *clock = (struct sw_bpf_thread_clock){-1, -1};
}

static bool open_clock(struct sw_bpf_thread_clock *clock, struct sw_bpf *bpf,
                       union sw_bpf_ticket ticket, uint64_t period_ns)
{
    clock->event_fd = sw_perf_open_silent_clock((pid_t)ticket.tid, period_ns);
    if (clock->event_fd >= 0)
        clock->link_fd = sw_bpf_attach(bpf, clock->event_fd, ticket);
    return clock->link_fd >= 0 && sw_task_may_keep(clock->link_fd) &&
           sw_perf_start_clock(clock->event_fd, ticket.is_starter);
}

/* The kernel's clock has no jitter, so each period is in step with some cycles. From a range this
 * wide, few are in step with any one. The period that was asked for is the likeliest cycle. */
static uint64_t draw_period_ns(const struct sw_bpf_thread *seated, const struct sw_session *session)
{
    uint64_t asked_ns = SW_MAX(SW_SECOND / session->options.rate_hz, SHORTEST_PERIOD_NS);
    uint64_t chance = sw_hash_word(sw_hash_word(session->now_ns + seated->seat_number));
    uint64_t off_ns = asked_ns / 25 + chance / 2 % (asked_ns * 4 / 25); /* 4 to 20 % */
    return chance % 2 ? asked_ns + off_ns : asked_ns - off_ns;
}

bool sw_bpf_thread_open(struct sw_bpf_thread *seated, struct sw_intake *intake,
                        struct sw_thread *thread, uint16_t seat_number)
{
    struct sw_session *session = intake->session;
    const struct sw_space *space = &thread->process->space;
    *seated = (struct sw_bpf_thread){
        .seat = &sw_bpf_shared(session->bpf)->seats[seat_number],
        .seat_number = seat_number,
        .clock = {-1, -1},
        .starter = {-1, -1},
        .opened_ns = sw_now_ns(),
        .cookie_address = space->cookie_address,
    };
    memcpy(seated->cookie, space->cookie, SW_COOKIE_SIZE);
    seated->period_ns = draw_period_ns(seated, session);
    /* After a fork the cookie is the same, and after a rest the names have been forgotten. */
    uint64_t program[] = {thread->process->id, thread->process->generation};
    *seated->seat = (struct sw_bpf_seat){.program = sw_hash_bytes(program, sizeof program),
                                         .is_native = intake->native};
    union sw_bpf_ticket ticket = {.tid = (uint32_t)thread->task.tid, .seat = seat_number};
    union sw_bpf_ticket first = ticket;
    first.is_starter = true;
    if (sw_bpf_thread_publish(seated, thread) &&
        open_clock(&seated->starter, session->bpf, first, STARTER_PERIOD_NS) &&
        open_clock(&seated->clock, session->bpf, ticket, seated->period_ns))
        return true;
    sw_bpf_thread_close(seated);
    return false;
}

void sw_bpf_thread_close_starter(struct sw_bpf_thread *seated)
{
    close_clock(&seated->starter);
}

void sw_bpf_thread_close(struct sw_bpf_thread *seated)
{
    close_clock(&seated->starter);
    close_clock(&seated->clock);
    seated->seat = NULL;
}

bool sw_bpf_thread_is_current(const struct sw_bpf_thread *seated, const struct sw_thread *thread)
{
    return thread->process->has_program &&
           memcmp(seated->cookie, thread->process->space.cookie, SW_COOKIE_SIZE) == 0;
}

void sw_bpf_thread_note_sample(struct sw_bpf_thread *seated, const struct sw_session *session,
                               uint64_t time_ns)
{
    /* Behind an older sample, more may be in the ring that stand for this period. */
    if (++seated->samples < SW_MAX(TUNE_LASTS_SAMPLES, TUNE_LASTS_NS / seated->period_ns) ||
        sw_now_ns() - time_ns >= seated->period_ns)
        return;
    seated->samples = 0;
    seated->period_ns = draw_period_ns(seated, session);
    sw_perf_retune_clock(seated->clock.event_fd, seated->period_ns);
}
