#include "profile/gil_ledger.h"

#include <math.h>

enum {
    DISORDER_NS = 1000000000,
    FEWEST_TO_SETTLE = 4096,
    MOST_KEPT = 1 << 20,
    /* A wait is cut into spans of a quarter second, in which the GIL seldom moves 100 times. */
    MOST_HOLDERS_OF_A_WAIT = 256,
    MOST_RIVALRIES = 1 << 20,
};

/* A stretch of time in one process. */
struct stretch {
    uint64_t start_ns, end_ns;
    uint64_t before_ns; /* the length of all the stretches that precede it in its list */
    uint32_t process, thread;
};

typedef SW_VECTOR(struct stretch) stretches;

static int compare_turns(const void *left, const void *right)
{
    const struct sw_gil_turn *a = left, *b = right;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The time before `until_ns` that the turns cover, in order and without overlaps. With `by_thread`,
 * a stretch is one thread's. */
static stretches cover(sw_gil_turns *turns, uint64_t until_ns, bool by_thread)
{
    stretches all = {0};
    qsort(turns->items, turns->count, sizeof *turns->items, compare_turns);
    SW_VECTOR_EACH (turn, turns) {
        struct stretch *last = all.count ? &all.items[all.count - 1] : NULL;
        struct stretch next = {turn->start_ns, SW_MIN(turn->end_ns, until_ns),
                               last ? last->before_ns + (last->end_ns - last->start_ns) : 0,
                               turn->process, by_thread ? turn->thread : 0};
        bool touches = last && last->process == next.process && last->end_ns >= next.start_ns;
        if (touches)
            next.start_ns = last->end_ns;
        if (next.start_ns >= next.end_ns)
            continue;
        if (touches && last->thread == next.thread)
            last->end_ns = next.end_ns;
        else
            SW_VECTOR_PUSH(&all, next);
    }
    return all;
}

/* How many of the stretches are of an earlier process, or have begun by that time. */
static size_t count_begun(const stretches *all, uint32_t process, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct stretch *stretch = &all->items[middle];
        if (stretch->process != process ? stretch->process < process : stretch->start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t covered_before(const stretches *all, uint32_t process, uint64_t time_ns)
{
    size_t begun = count_begun(all, process, time_ns);
    if (!begun)
        return 0;
    const struct stretch *last = &all->items[begun - 1];
    uint64_t end_ns = last->process == process ? SW_MIN(last->end_ns, time_ns) : last->end_ns;
    return last->before_ns + (end_ns - last->start_ns);
}

static void charge_hold(struct sw_gil_ledger *ledger, const struct sw_gil_turn *turn,
                        const stretches *waiting)
{
    uint64_t duration_ns = covered_before(waiting, turn->process, turn->end_ns) -
                           covered_before(waiting, turn->process, turn->start_ns);
    if (!duration_ns)
        return;
    struct sw_contention *contention = ledger->contention;
    uint64_t key = ((uint64_t)turn->thread * SW_STATE_COUNT + turn->state) << 32 | turn->stack;
    size_t number = sw_map_get(&ledger->hold_index, key);
    if (!number) {
        SW_VECTOR_PUSH(&contention->holds, (struct sw_gil_hold){.thread = turn->thread,
                                                                .stack = turn->stack,
                                                                .state = turn->state});
        sw_map_put(&ledger->hold_index, key, number = contention->holds.count);
    }
    contention->holds.items[number - 1].duration_ns += duration_ns;
    contention->holds.items[number - 1].samples +=
        llround(turn->samples_per_ns * (double)duration_ns);
}

static void add_rivalry(struct sw_gil_ledger *ledger, struct sw_gil_rivalry rivalry)
{
    struct sw_contention *contention = ledger->contention;
    uint64_t key = (uint64_t)rivalry.holder << 32 | rivalry.waiter;
    size_t number = sw_map_get(&ledger->rivalry_index, key);
    if (number) {
        contention->rivalries.items[number - 1].duration_ns += rivalry.duration_ns;
    } else if (contention->rivalries.count < MOST_RIVALRIES) {
        SW_VECTOR_PUSH(&contention->rivalries, rivalry);
        sw_map_put(&ledger->rivalry_index, key, contention->rivalries.count);
    }
}

static void charge_wait(struct sw_gil_ledger *ledger, const struct sw_gil_turn *turn,
                        const stretches *holding)
{
    size_t last = count_begun(holding, turn->process, turn->end_ns);
    for (size_t i = last; i-- > 0 && last - i <= MOST_HOLDERS_OF_A_WAIT;) {
        const struct stretch *hold = &holding->items[i];
        if (hold->process != turn->process || hold->end_ns <= turn->start_ns)
            break;
        uint64_t duration_ns =
            SW_MIN(hold->end_ns, turn->end_ns) - SW_MAX(hold->start_ns, turn->start_ns);
        if (duration_ns && hold->thread != turn->thread)
            add_rivalry(ledger, (struct sw_gil_rivalry){duration_ns, hold->thread, turn->thread});
    }
}

static void keep_after(sw_gil_turns *turns, uint64_t time_ns)
{
    size_t kept = 0;
    SW_VECTOR_EACH (turn, turns) {
        turn->start_ns = SW_MAX(turn->start_ns, time_ns);
        if (turn->start_ns < turn->end_ns)
            turns->items[kept++] = *turn;
    }
    turns->count = kept;
}

static void settle(struct sw_gil_ledger *ledger, uint64_t until_ns)
{
    if (ledger->holds.count && ledger->waits.count) {
        stretches waiting = cover(&ledger->waits, until_ns, false);
        stretches holding = cover(&ledger->holds, until_ns, true);
        SW_VECTOR_EACH (turn, &ledger->holds)
            charge_hold(ledger, turn, &waiting);
        SW_VECTOR_EACH (turn, &ledger->waits)
            charge_wait(ledger, turn, &holding);
        SW_VECTOR_FREE(&waiting);
        SW_VECTOR_FREE(&holding);
    }
    keep_after(&ledger->holds, until_ns);
    keep_after(&ledger->waits, until_ns);
    ledger->kept = ledger->holds.count + ledger->waits.count;
}

void sw_gil_ledger_add(struct sw_gil_ledger *ledger, const struct sw_span *span, uint32_t process)
{
    bool holds = span->state == SW_STATE_GIL || span->state == SW_STATE_BLOCKED_WITH_GIL;
    uint64_t end_ns = span->time_ns + span->duration_ns;
    if ((!holds && span->state != SW_STATE_GIL_WAIT) || end_ns <= span->time_ns)
        return;
    sw_gil_turns *turns = holds ? &ledger->holds : &ledger->waits;
    SW_VECTOR_PUSH(turns, (struct sw_gil_turn){span->time_ns, end_ns,
                                               span->count / (double)span->duration_ns, process,
                                               span->thread, span->stack, span->state});
    size_t count = ledger->holds.count + ledger->waits.count;
    if (count >= MOST_KEPT)
        settle(ledger, UINT64_MAX);
    else if (count >= FEWEST_TO_SETTLE && count >= 2 * ledger->kept)
        settle(ledger, span->time_ns - SW_MIN(span->time_ns, DISORDER_NS));
}

void sw_gil_ledger_close(struct sw_gil_ledger *ledger)
{
    settle(ledger, UINT64_MAX);
    SW_VECTOR_FREE(&ledger->holds);
    SW_VECTOR_FREE(&ledger->waits);
    sw_map_free(&ledger->hold_index);
    sw_map_free(&ledger->rivalry_index);
}

struct sw_contention sw_contention_of(const struct sw_profile *profile)
{
    struct sw_contention contention = {0};
    struct sw_gil_ledger ledger = {.contention = &contention};
    SW_VECTOR_EACH (span, &profile->spans)
        if (!profile->lacks_times)
            sw_gil_ledger_add(&ledger, span, profile->threads.items[span->thread].process);
    sw_gil_ledger_close(&ledger);
    return contention;
}
