#include "tap/handler.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "tap/gather.h"
#include "tap/listing.h"
#include "tap/machine.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    FIRST_STACK_GUESS = 32 << 10,
    SMALL_STACK_LIMIT = 40 << 10,
    INNER_STACK_LIMIT = 1 << 20,
    OUTER_STACK_SIZE = 64 << 10,
    LARGEST_STACK = 1 << 30,
    LARGE_TURNS = 64,
    /* After a slow sample the thread is left alone for so many times as long, or it might never get
     * anything else done. */
    SLOW_NS = 100000,
    REST_FACTOR = 4,
};

_Static_assert(SW_CELL_STACK_OFFSET + SMALL_STACK_LIMIT + SW_PLAN_LIMIT * (SW_GRAIN_SIZE + 8) <
                   SW_SMALL_CELL_SIZE,
               "a plan must fit");

static uint64_t own_cpu_ns(void)
{
    struct timespec time = {0};
    SW_SYSTEM_CALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&time);
    return sw_timespec_ns(time);
}

void sw_tap_start_timer(struct sw_tap *tap, struct sw_seat *seat, pid_t tid, uint64_t period_ns)
{
    struct sigevent event = {
        .sigev_value.sival_ptr = tap,
        .sigev_signo = SW_TAP_SIGNAL,
        .sigev_notify = SIGEV_THREAD_ID,
        ._sigev_un._tid = tid,
    };
    struct itimerspec setting = {sw_timespec(period_ns), sw_timespec(period_ns)};
    int timer = -1;
    if (SW_SYSTEM_CALL(timer_create, sw_thread_clock(tid), (long)&event, (long)&timer) == 0)
        SW_SYSTEM_CALL(timer_settime, timer, 0, (long)&setting);
    seat->timer = timer;
}

void sw_tap_stop_timer(struct sw_seat *seat)
{
    int timer = atomic_exchange(&seat->timer, -1);
    if (timer >= 0)
        SW_SYSTEM_CALL(timer_delete, timer);
}

/* Returns whether it needs a large cell. */
static bool plan_stack(struct sw_cell *plan, uint64_t top)
{
    uint64_t bottom = plan->registers.value[SW_REGISTER_SP] - SW_RED_ZONE_SIZE;
    uint64_t size = top - bottom;
    /* Far from its top, it is on another stack, such as a signal handler's. */
    bool elsewhere = !top || size > LARGEST_STACK;
    bool whole = !elsewhere && size <= INNER_STACK_LIMIT + OUTER_STACK_SIZE;
    if (!whole)
        size = elsewhere ? FIRST_STACK_GUESS : INNER_STACK_LIMIT;
    plan->stack_addresses[0] = bottom;
    plan->stack_sizes[0] = size;
    if (!whole && top) {
        plan->stack_addresses[1] = top - OUTER_STACK_SIZE;
        plan->stack_sizes[1] = OUTER_STACK_SIZE;
    }
    return plan->stack_sizes[0] + plan->stack_sizes[1] > SMALL_STACK_LIMIT;
}

/* Returns SW_CELL_COUNT if there is none. */
static size_t claim_cell(struct sw_board *board, bool large, pid_t tid)
{
    size_t index = large ? SW_SMALL_CELLS : 0;
    for (; index < SW_CELL_COUNT; index++) {
        uint32_t state = atomic_load_explicit(&board->cell_states[index], memory_order_relaxed);
        /* It is ours still if another signal's handler has jumped out of this one. */
        if ((!state || state == (uint32_t)tid) &&
            atomic_compare_exchange_strong(&board->cell_states[index], &state, (uint32_t)tid))
            break;
    }
    return index;
}

/* Returns false if there was no room for it. */
static bool fill_cell(struct sw_tap *tap, struct sw_board *board, struct sw_seat *seat,
                      struct sw_cell *head)
{
    pid_t tid = (pid_t)head->owner;
    bool large = (board->native || sw_listing_needs_stack()) && plan_stack(head, seat->stack_top);
    size_t index = claim_cell(board, large || seat->large_turns, tid);
    if (index == SW_CELL_COUNT)
        return false;
    size_t size;
    uint8_t *cell = sw_board_cell(board, index, &size);
    struct sw_gather_work work;
    sw_gather_begin(&work, head, cell, size, seat);
    for (size_t i = 0; i < SW_LIBRARY_LIMIT && seat->libraries[i]; i++)
        sw_read(&work.reader, seat->libraries[i], NULL, SW_LIBRARY_MARK_SIZE);
    sw_recipe_follow(&seat->recipe, &work.reader, &tap->seen);
    sw_listing_take(&work);
    sw_gather_end(&work, seat);
    size_t used = head->grains_offset + head->grain_count * (SW_GRAIN_SIZE + sizeof(uint64_t));
    if (work.is_full || used > SW_SMALL_CELL_SIZE)
        seat->large_turns = LARGE_TURNS;
    else if (seat->large_turns)
        seat->large_turns--;
    /* The oldest frames of a stack that overflows even a large cell are read later. */
    bool fits = !work.is_full || size == SW_LARGE_CELL_SIZE;
    atomic_store_explicit(&board->cell_states[index], fits ? SW_CELL_FULL : 0,
                          memory_order_release);
    return fits;
}

static void sample(struct sw_tap *tap, struct sw_board *board, struct sw_seat *seat,
                   struct sw_cell *head)
{
    head->time_ns = sw_now_ns();
    uint64_t cpu_ns = own_cpu_ns();
    head->cpu_ns = cpu_ns - seat->paused_cpu_ns;
    if (head->cause != SW_CAUSE_CALL)
        seat->last_cpu_ns = cpu_ns;
    memcpy(head->program_mark, tap->program_mark, sizeof head->program_mark);
    if (head->time_ns < seat->rest_until_ns && head->cause != SW_CAUSE_CALL) {
        board->lost++;
        return;
    }
    if (!fill_cell(tap, board, seat, head) &&
        !(seat->large_turns && fill_cell(tap, board, seat, head))) {
        board->lost++;
        if (SW_SYSTEM_CALL(kill, board->recorder, 0) == -ESRCH)
            board->is_closed = true;
    }
    uint64_t end_ns = sw_now_ns();
    if (end_ns - head->time_ns > SLOW_NS) /* the clock on the wall also runs while it waits */
        seat->rest_until_ns = end_ns + REST_FACTOR * (own_cpu_ns() - cpu_ns);
}

/* The time since its last signal is owed to no sample. */
static void excuse(struct sw_seat *seat)
{
    uint64_t cpu_ns = own_cpu_ns();
    if (seat->last_cpu_ns)
        seat->paused_cpu_ns += cpu_ns - seat->last_cpu_ns;
    seat->last_cpu_ns = cpu_ns;
}

static bool is_leaving_kernel(struct sw_seat *seat, const ucontext_t *context)
{
    if (sw_is_leaving_system_call(context))
        return true;
    struct rusage usage = {0};
    if (!sw_may_be_leaving_fault(context) ||
        SW_SYSTEM_CALL(getrusage, RUSAGE_THREAD, (long)&usage) < 0)
        return false;
    uint32_t before = seat->page_faults;
    seat->page_faults = (uint32_t)(usage.ru_minflt + usage.ru_majflt);
    return seat->page_faults != before;
}

static void answer(struct sw_tap *tap, struct sw_board *board, const siginfo_t *signal,
                   const ucontext_t *context)
{
    uint64_t owner = sw_seat_owner(tap->pid, (pid_t)SW_SYSTEM_CALL(gettid, 0));
    struct sw_seat *seat = sw_board_find_seat(board, owner);
    bool is_timer = signal->si_code == SI_TIMER;
    if (seat && board->is_closed)
        sw_tap_stop_timer(seat);
    /* The clock does not see into the kernel; the timer, whose signal waits for a system call or
     * a page fault to end, makes up for that. */
    if (!seat || !seat->is_wanted || board->is_closed ||
        (is_timer && seat->has_clock && !is_leaving_kernel(seat, context)))
        return;
    if (sw_board_is_paused(board)) {
        excuse(seat);
        return;
    }
    struct sw_cell head = {
        .owner = owner,
        .cause = is_timer ? SW_CAUSE_TIMER : SW_CAUSE_CLOCK,
        .timer_periods = is_timer ? (uint32_t)signal->si_overrun + 1 : 0,
        .registers = sw_registers_of(context),
    };
    atomic_store_explicit(&seat->is_answering, true, memory_order_relaxed);
    sample(tap, board, seat, &head);
    atomic_store_explicit(&seat->is_answering, false, memory_order_relaxed);
}

void sw_tap_answer_call(struct sw_tap *tap, const struct sw_registers *registers)
{
    struct sw_board *board = tap->board;
    uint64_t owner = sw_seat_owner(tap->pid, (pid_t)SW_SYSTEM_CALL(gettid, 0));
    struct sw_seat *seat = board ? sw_board_find_seat(board, owner) : NULL;
    struct sw_cell head = {.owner = owner, .cause = SW_CAUSE_CALL, .registers = *registers};
    if (seat && seat->is_wanted)
        sample(tap, board, seat, &head);
}

bool sw_tap_handle(struct sw_tap *tap, const siginfo_t *signal, const ucontext_t *context)
{
    if (!sw_tap_sent(tap, signal))
        return false;
    tap->handlers_running++;
    struct sw_board *board = tap->board;
    if (board)
        answer(tap, board, signal, context);
    tap->handlers_running--;
    return true;
}
