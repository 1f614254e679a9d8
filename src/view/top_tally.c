#include "view/top_tally.h"

#include "profile/gil_ledger.h"
#include "profile/hot_paths.h"

#include <string.h>

#define FINDINGS_SPAN_NS 10000000000U

enum {
    TABLE_COUNT = 4,
    LEAST_CALLEE_SAMPLES = 3,
};

static struct sw_top_table *table_at(struct sw_top_tally *tally, int index)
{
    return &tally->tables[index / 2][index % 2];
}

static struct sw_filter filter_at(const struct sw_top_tally *tally, int index)
{
    struct sw_filter filter = tally->filter;
    filter.no_native |= index / 2 == 0;
    filter.lines = index % 2 ? SW_LINES_CURRENT : SW_LINES_FIRST;
    filter.thread_roots = filter.process_roots = false;
    return filter;
}

static struct sw_top_row *row_of(struct sw_top_table *table, const char *text)
{
    uint32_t number = sw_strings_add(&table->texts, text);
    if (number > table->rows.count)
        SW_VECTOR_PUSH(&table->rows,
                       (struct sw_top_row){.text = sw_strings_get(&table->texts, number)});
    return &table->rows.items[number - 1];
}

static void add_rows(struct sw_top_table *table, const struct sw_profile *fresh,
                     struct sw_filter filter)
{
    struct sw_amount all = sw_profile_amount(fresh, filter.mode);
    struct sw_tree tree = sw_tree_build(fresh, &filter, SW_ORDER_HOTTEST_FIRST);
    size_t count;
    SW_AUTO_FREE struct sw_total *totals = sw_tree_totals(&tree, &count);
    for (const struct sw_total *total = totals; total < totals + count; total++) {
        struct sw_top_row *row = row_of(table, total->label->text);
        row->is_own = total->label->origin == SW_ORIGIN_OWN;
        const uint64_t samples[] = {total->self, total->total};
        for (size_t i = 0; i < SW_COUNT(samples); i++) {
            row->coming[i] += samples[i];
            row->overall_ns[i] += sw_amount_part(all, samples[i]).ns;
        }
    }
    sw_tree_free(&tree);
}

/* The user's innermost line, or else a library's, or else the innermost C function; + 1. */
static uint32_t find_telling_frame(const struct sw_top_tally *tally, uint32_t stack)
{
    const struct sw_profile *profile = &tally->profile;
    uint32_t python = 0, any = 0;
    for (; stack; stack = profile->stacks.items[stack - 1].caller) {
        uint32_t index = profile->stacks.items[stack - 1].frame;
        const struct sw_frame *frame = &profile->frames.items[index];
        if (sw_frame_is_own(frame))
            return index + 1;
        if (!python && frame->kind == SW_FRAME_PYTHON)
            python = index + 1;
        if (!any && sw_filter_shows(&tally->filter, frame))
            any = index + 1;
    }
    return python ? python : any;
}

static void add_threads(struct sw_top_tally *tally, const sw_spans *spans)
{
    SW_VECTOR_EACH (span, spans) {
        size_t number = sw_map_get(&tally->thread_index, span->thread);
        if (!number) {
            SW_VECTOR_PUSH(&tally->threads, (struct sw_top_thread){.thread = span->thread});
            sw_map_put(&tally->thread_index, span->thread, number = tally->threads.count);
        }
        tally->threads.items[number - 1].coming[span->state] += span->count;
        tally->threads.items[number - 1].frame = find_telling_frame(tally, span->stack);
    }
}

static void keep_spans_from(struct sw_top_tally *tally, uint64_t time_ns)
{
    struct sw_profile *profile = &tally->profile;
    tally->kept_from_ns = SW_MAX(tally->kept_from_ns, time_ns);
    SW_VECTOR_KEEP(span, &profile->spans, sw_span_end(span) > time_ns);
    /* The duration of waiting tasks is that of all of them together, so it tells no end. */
    SW_VECTOR_KEEP(span, &profile->task_spans,
                   (span->state == SW_ASYNC_WAITING ? span->time_ns : sw_span_end(span)) >=
                       time_ns);
    tally->spans_added = profile->spans.count;
}

static void forget_spans(struct sw_top_tally *tally)
{
    tally->profile.spans.count = tally->profile.task_spans.count = 0;
    keep_spans_from(tally, tally->profile.counters.elapsed_ns);
}

void sw_top_tally_add(struct sw_top_tally *tally, bool forget_stacks)
{
    struct sw_profile *profile = &tally->profile;
    if (profile->spans.count > tally->spans_added) {
        struct sw_profile fresh = *profile;
        fresh.spans.items += tally->spans_added;
        fresh.spans.count -= tally->spans_added;
        for (int i = 0; i < TABLE_COUNT; i++)
            add_rows(table_at(tally, i), &fresh, filter_at(tally, i));
        add_threads(tally, &fresh.spans);
        tally->samples += sw_profile_samples(&fresh, tally->filter.mode);
    }
    uint64_t now_ns = profile->counters.elapsed_ns;
    keep_spans_from(tally, now_ns - SW_MIN(now_ns, FINDINGS_SPAN_NS));
    if (forget_stacks && profile->stacks.count) {
        forget_spans(tally);
        sw_profile_forget_stacks(profile);
    }
}

static void close_rows(struct sw_top_table *table)
{
    SW_VECTOR_EACH (row, &table->rows) {
        memcpy(row->recent, row->coming, sizeof row->recent);
        memset(row->coming, 0, sizeof row->coming);
    }
}

static void close_threads(struct sw_top_tally *tally)
{
    static const uint64_t unseen[SW_STATE_COUNT];
    SW_VECTOR_KEEP(thread, &tally->threads, memcmp(thread->coming, unseen, sizeof unseen) != 0);
    sw_map_free(&tally->thread_index);
    SW_VECTOR_EACH (thread, &tally->threads) {
        memcpy(thread->recent, thread->coming, sizeof thread->recent);
        memset(thread->coming, 0, sizeof thread->coming);
        sw_map_put(&tally->thread_index, thread->thread, thread - tally->threads.items + 1);
    }
}

static const char *keep_callee(struct sw_top_tally *tally, const struct sw_label *callee)
{
    if (!callee)
        return NULL;
    SW_AUTO_FREE char *name = sw_hot_callee_name(callee);
    return sw_strings_get(&tally->callees, sw_strings_add(&tally->callees, name));
}

/* From all the spans that are kept: one interval has too few samples to give a steady answer. */
static void note_callees(struct sw_top_tally *tally, bool by_line)
{
    struct sw_filter filter = filter_at(tally, 2 + by_line);
    struct sw_hot_query query = {.causes.innermost = true,
                                 .least_samples = LEAST_CALLEE_SAMPLES,
                                 .every_line = true,
                                 .whole_lines = true};
    struct sw_hot_paths hot = sw_hot_paths_find(&tally->profile, &filter, query);
    /* Coldest first, since every process without Python has the same row. */
    for (size_t i = hot.paths.count; i-- > 0;) {
        const struct sw_hot_path *path = &hot.paths.items[i];
        struct sw_top_row *row =
            row_of(&tally->tables[0][by_line], path->frame ? path->line->text : SW_MARKER_NATIVE);
        for (size_t j = 0; j < SW_COUNT(row->callees); j++)
            row->callees[j] = keep_callee(tally, path->callees[j]);
    }
    sw_hot_paths_free(&hot);
}

struct sw_profile sw_top_tally_window(const struct sw_top_tally *tally)
{
    struct sw_profile window = tally->profile;
    window.counters.elapsed_ns -= tally->kept_from_ns;
    return window;
}

static void diagnose(struct sw_top_tally *tally)
{
    struct sw_profile window = sw_top_tally_window(tally);
    window.contention = sw_contention_of(&window);
    sw_findings_free(&tally->findings);
    tally->findings = sw_findings_of_profile(&window, &tally->filter);
    sw_contention_free(&window.contention);
}

bool sw_top_tally_close_interval(struct sw_top_tally *tally)
{
    const struct sw_counters *now = &tally->profile.counters;
    if (now->ticks == tally->at_interval.ticks)
        return false;
    tally->recent_ticks = now->ticks - tally->at_interval.ticks;
    tally->at_interval = *now;
    for (int i = 0; i < TABLE_COUNT; i++)
        close_rows(table_at(tally, i));
    note_callees(tally, false);
    note_callees(tally, true);
    close_threads(tally);
    diagnose(tally);
    return true;
}

static void reset_rows(struct sw_top_table *table)
{
    SW_VECTOR_EACH (row, &table->rows)
        memset(row->overall_ns, 0, sizeof row->overall_ns);
}

void sw_top_tally_reset(struct sw_top_tally *tally)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        reset_rows(table_at(tally, i));
    forget_spans(tally);
    sw_findings_free(&tally->findings);
    tally->at_reset = tally->profile.counters;
    tally->samples = 0;
}

static void free_table(struct sw_top_table *table)
{
    SW_VECTOR_FREE(&table->rows);
    sw_strings_free(&table->texts);
}

void sw_top_tally_free(struct sw_top_tally *tally)
{
    sw_profile_free(&tally->profile);
    for (int i = 0; i < TABLE_COUNT; i++)
        free_table(table_at(tally, i));
    sw_strings_free(&tally->callees);
    SW_VECTOR_FREE(&tally->threads);
    sw_map_free(&tally->thread_index);
    sw_findings_free(&tally->findings);
}
