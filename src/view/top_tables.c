#include "view/top_tables.h"

#include "base/clip.h"
#include "profile/hot_paths.h"
#include "profile/thread_times.h"

#include <stdio.h>

enum {
    CELL_WIDTH = 10,
    PLAIN_ROWS = 20,
    NARROW_COLUMNS = 60, /* under this, only the column that sorts is shown */
    WIDEST_THREAD = 32,
};

struct entry {
    uint64_t values[SW_TOP_COLUMN_COUNT];
    const void *row;
};

typedef SW_VECTOR(struct entry) entries;

/* Ties go by the other columns, so that rows stay where they are. */
static int compare_entries(const void *left, const void *right, void *context)
{
    const struct entry *a = left, *b = right;
    for (int i = 0; i < SW_TOP_COLUMN_COUNT; i++) {
        int column = (*(const int *)context + i) % SW_TOP_COLUMN_COUNT;
        if (a->values[column] != b->values[column])
            return a->values[column] > b->values[column] ? -1 : 1;
    }
    return (a->row > b->row) - (a->row < b->row);
}

/* Leaves those that fit beneath a heading. */
static void sort_and_cut(entries *all, int column, const struct sw_screen *screen)
{
    if (all->count)
        qsort_r(all->items, all->count, sizeof *all->items, compare_entries, &column);
    int room = sw_screen_rows_left(screen) - 1;
    if (!screen->style.terminal)
        room = SW_MIN(room, PLAIN_ROWS);
    all->count = SW_MIN(all->count, (size_t)SW_MAX(room, 0));
}

struct cells {
    char texts[SW_TOP_COLUMN_COUNT][32];
};

static char *join(const struct sw_top_view *view, const struct sw_screen *screen,
                  const struct cells *cells)
{
    if (screen->style.terminal && screen->columns < NARROW_COLUMNS)
        return sw_format_text("%*s", CELL_WIDTH, cells->texts[view->sort_column]);
    return sw_format_text("%6s %7s %8s %10s", cells->texts[0], cells->texts[1], cells->texts[2],
                          cells->texts[3]);
}

static void draw_heading(const struct sw_top_view *view, struct sw_screen *screen,
                         const char *const *names, const char *rest)
{
    struct cells cells;
    for (int i = 0; i < SW_TOP_COLUMN_COUNT; i++)
        snprintf(cells.texts[i], sizeof cells.texts[i], "%s%s", i == view->sort_column ? "*" : "",
                 names[i]);
    SW_AUTO_FREE char *joined = join(view, screen, &cells);
    sw_screen_row(screen, SW_REVERSE, "%s  %s", joined, rest);
}

/* The first so many values are samples of the last interval, and the others are times. */
static char *format_values(const struct sw_top_view *view, const struct sw_top_tally *tally,
                           const struct sw_screen *screen, const struct entry *entry, int shares)
{
    struct cells cells;
    for (int i = 0; i < SW_TOP_COLUMN_COUNT; i++) {
        if (i < shares)
            snprintf(cells.texts[i], sizeof cells.texts[i], "%.1f%%",
                     sw_percent(entry->values[i], tally->recent_ticks));
        else
            snprintf(cells.texts[i], sizeof cells.texts[i], "%s",
                     sw_text_seconds(entry->values[i]).text);
    }
    return join(view, screen, &cells);
}

void sw_top_draw_functions(const struct sw_top_view *view, const struct sw_top_tally *tally,
                           struct sw_screen *screen)
{
    static const char *const names[] = {"%Own", "%Total", "OwnTime", "TotalTime"};
    const struct sw_top_table *table = &tally->tables[view->native_rows][view->by_line];
    entries all = {0};
    SW_VECTOR_EACH (row, &table->rows)
        if (row->recent[1] || row->overall_ns[1])
            SW_VECTOR_PUSH(&all, (struct entry){{row->recent[0], row->recent[1], row->overall_ns[0],
                                                 row->overall_ns[1]},
                                                row});
    sort_and_cut(&all, view->sort_column, screen);
    draw_heading(view, screen, names, view->by_line ? "Line" : "Function");
    SW_VECTOR_EACH (entry, &all) {
        const struct sw_top_row *row = entry->row;
        SW_AUTO_FREE char *values = format_values(view, tally, screen, entry, 2);
        const char *arrow = screen->style.unicode ? " → " : " -> ";
        const char *first = row->callees[0], *second = row->callees[1];
        sw_screen_row(screen, row->is_own ? SW_BOLD : NULL, "%s  %s%s%s%s%s", values, row->text,
                      first ? arrow : "", first ? first : "", second ? arrow : "",
                      second ? second : "");
    }
    if (!all.count && tally->recent_ticks && tally->filter.mode != SW_MODE_WALL)
        sw_screen_row(screen, NULL, "  No thread has %s. %s shows where they wait.",
                      tally->filter.mode == SW_MODE_GIL ? "held the GIL" : "run",
                      screen->style.terminal ? "The t key" : "--threads or --idle");
    SW_VECTOR_FREE(&all);
}

uint64_t sw_top_thread_samples(const struct sw_top_thread *thread)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < SW_STATE_COUNT; i++)
        samples += thread->recent[i];
    return samples;
}

static char *describe_thread(const struct sw_top_tally *tally, const struct sw_top_thread *thread)
{
    SW_AUTO_FREE char *title = sw_thread_title(&tally->profile, thread->thread);
    return sw_text_clip_start(title, WIDEST_THREAD);
}

static char *describe_place(const struct sw_top_tally *tally, struct sw_labels *labels,
                            const struct sw_top_thread *thread)
{
    if (!thread->frame)
        return sw_copy_text("");
    const struct sw_profile *profile = &tally->profile;
    uint32_t label =
        sw_labels_frame(labels, profile, &tally->filter, &profile->frames.items[thread->frame - 1]);
    return sw_hot_line_name(&labels->items[label]);
}

static entries list_threads(const struct sw_top_tally *tally)
{
    entries all = {0};
    SW_VECTOR_EACH (thread, &tally->threads) {
        const uint64_t *states = thread->recent;
        if (sw_top_thread_samples(thread))
            SW_VECTOR_PUSH(&all,
                           (struct entry){{states[SW_STATE_GIL] + states[SW_STATE_BLOCKED_WITH_GIL],
                                           states[SW_STATE_NO_GIL], states[SW_STATE_GIL_WAIT],
                                           states[SW_STATE_BLOCKED]},
                                          thread});
    }
    return all;
}

void sw_top_draw_threads(const struct sw_top_view *view, const struct sw_top_tally *tally,
                         struct sw_screen *screen)
{
    static const char *const names[] = {"%GIL", "%NoGIL", "%Awaits", "%Blocked"};
    entries all = list_threads(tally);
    sort_and_cut(&all, view->sort_column, screen);
    size_t width = sw_text_width("Thread");
    SW_VECTOR_EACH (entry, &all) {
        SW_AUTO_FREE char *title = describe_thread(tally, entry->row);
        width = SW_MAX(width, sw_text_width(title));
    }
    SW_AUTO_FREE char *rest = sw_format_text("%-*s  Last seen in", (int)width, "Thread");
    draw_heading(view, screen, names, rest);
    struct sw_labels labels = {0};
    SW_VECTOR_EACH (entry, &all) {
        SW_AUTO_FREE char *values = format_values(view, tally, screen, entry, SW_TOP_COLUMN_COUNT);
        SW_AUTO_FREE char *title = describe_thread(tally, entry->row);
        SW_AUTO_FREE char *place = describe_place(tally, &labels, entry->row);
        sw_screen_row(screen, NULL, "%s  %s%*s  %s", values, title,
                      (int)(width - sw_text_width(title)), "", place);
    }
    sw_labels_free(&labels);
    SW_VECTOR_FREE(&all);
}
