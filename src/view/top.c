#include "view/top.h"

#include "base/text.h"
#include "profile/thread_times.h"
#include "view/tasks.h"
#include "view/top_tables.h"

#include <ctype.h>
#include <string.h>

#define ESCAPE '\033'

enum {
    ROWS_FOR_A_FINDING = 6, /* so that findings never crowd the table out */
    ROWS_FOR_TASKS = 16,    /* likewise */
};

static void turn_to(struct sw_top_view *view, enum sw_top_page page)
{
    view->page = page == view->page ? view->page_beneath : page;
}

enum sw_top_action sw_top_press(struct sw_top_view *view, char key)
{
    key = (char)tolower((unsigned char)key);
    if (key >= '1' && key < '1' + SW_TOP_COLUMN_COUNT)
        view->sort_column = key - '1';
    switch (key) {
    case 'q':
        return SW_TOP_QUIT;
    case 'r':
        return SW_TOP_RESET;
    case 'l':
        view->by_line = view->page != SW_TOP_FUNCTIONS || !view->by_line;
        view->page = view->page_beneath = SW_TOP_FUNCTIONS;
        break;
    case 'n':
        view->native_rows = view->page != SW_TOP_FUNCTIONS || !view->native_rows;
        view->page = view->page_beneath = SW_TOP_FUNCTIONS;
        break;
    case 't':
        view->page = view->page_beneath =
            view->page == SW_TOP_THREADS ? SW_TOP_FUNCTIONS : SW_TOP_THREADS;
        break;
    case 'f':
        turn_to(view, SW_TOP_FINDINGS);
        break;
    case '?':
    case 'h':
        turn_to(view, SW_TOP_HELP);
        break;
    case 'x':
    case ESCAPE:
        view->page = view->page_beneath;
        break;
    default:
        break;
    }
    return SW_TOP_REDRAW;
}

static void draw_target(const struct sw_profile *profile, struct sw_screen *screen)
{
    const struct sw_profile_process *process = profile->processes.items;
    if (!process) {
        sw_screen_row(screen, SW_BOLD, "Waiting for the first samples");
        return;
    }
    const char *runtime = sw_profile_runtime(profile);
    SW_AUTO_FREE char *text =
        sw_format_text("Process %d%s%s: %s", process->pid, *runtime ? ", " : "", runtime,
                       sw_strings_get(&profile->strings, process->command));
    SW_AUTO_FREE char *printable = sw_text_printable(text);
    sw_screen_row(screen, SW_BOLD, "%s", printable);
}

static void draw_counts(const struct sw_top_tally *tally, struct sw_screen *screen)
{
    const struct sw_counters *now = &tally->profile.counters, *start = &tally->at_reset;
    uint64_t ticks = now->ticks - start->ticks, lost = now->lost - start->lost;
    double rate_hz = tally->profile.rate_hz * (lost ? sw_percent(ticks, ticks + lost) / 100 : 1);
    sw_screen_row(screen, NULL, "Samples: %s (mode %s) in %s at %.0f Hz",
                  sw_text_number(tally->samples).text, sw_mode_name(tally->filter.mode),
                  sw_text_seconds(now->elapsed_ns - start->elapsed_ns).text, rate_hz);
    uint64_t states[SW_STATE_COUNT] = {0};
    size_t threads = 0;
    SW_VECTOR_EACH (thread, &tally->threads) {
        threads += sw_top_thread_samples(thread) != 0;
        for (size_t i = 0; i < SW_STATE_COUNT; i++)
            states[i] += thread->recent[i];
    }
    uint64_t recent = tally->recent_ticks;
    sw_screen_row(screen, NULL,
                  "%s: %.0f%%, Active: %.0f%%, Awaiting the GIL: %.0f%%, Threads: %zu",
                  sw_profile_is_free_threaded(&tally->profile) ? "In Python" : "GIL",
                  sw_percent(states[SW_STATE_GIL] + states[SW_STATE_BLOCKED_WITH_GIL], recent),
                  sw_percent(states[SW_STATE_GIL] + states[SW_STATE_NO_GIL], recent),
                  sw_percent(states[SW_STATE_GIL_WAIT], recent), threads);
}

static void draw_findings(const struct sw_findings *findings, struct sw_screen *screen)
{
    SW_VECTOR_EACH (finding, &findings->all) {
        sw_screen_row(screen, SW_BOLD, "%s", finding->title);
        SW_VECTOR_EACH (evidence, &finding->evidence)
            sw_screen_row(screen, NULL, "  %s", evidence->text);
        if (finding->advice)
            sw_screen_row(screen, NULL, "  %s", finding->advice);
        sw_screen_row(screen, NULL, "%s", "");
    }
}

static void draw_titles(const struct sw_findings *findings, struct sw_screen *screen)
{
    size_t count = SW_MIN(findings->all.count, (size_t)screen->rows / ROWS_FOR_A_FINDING);
    for (size_t i = 0; i < count; i++)
        sw_screen_row(screen, SW_BOLD, "! %s", findings->all.items[i].title);
    if (count)
        sw_screen_row(screen, NULL, "%s", "");
}

/* The summary's few short rows, which stay in the output's buffer. */
static void draw_tasks(const struct sw_top_tally *tally, struct sw_screen *screen)
{
    struct sw_profile window = sw_top_tally_window(tally);
    struct sw_output rows = {.fd = -1};
    sw_tasks_write_summary(&window, &tally->filter,
                           (struct sw_style){.unicode = screen->style.unicode}, &rows);
    if (!rows.used || rows.failure)
        return;
    SW_AUTO_FREE char *text = sw_format_text("%.*s", (int)rows.used, rows.buffer);
    char *rest;
    for (char *row = strtok_r(text, "\n", &rest); row; row = strtok_r(NULL, "\n", &rest))
        sw_screen_row(screen, NULL, "%s", row);
    sw_screen_row(screen, NULL, "%s", "");
}

static void draw_help(const struct sw_top_view *view, struct sw_screen *screen)
{
    static const char *const keys[][2] = {
        {"1", "sort by %Own: the last interval's time in the function itself"},
        {"2", "sort by %Total: the same, with the functions that it calls"},
        {"3", "sort by OwnTime: all its own time since the start"},
        {"4", "sort by TotalTime: the same, with the functions that it calls"},
        {"l", "by line, or by function"},
        {"n", "C functions as rows of their own, or as part of their Python caller"},
        {"t", "threads, where 1 to 4 sort by their columns; or back"},
        {"f", "the last ten seconds' findings, with evidence and advice; or back"},
        {"r", "reset the times"},
        {"x, Esc", "close this page"},
    };
    sw_screen_row(screen, SW_REVERSE, "  Key        Action");
    for (size_t i = 0; i < SW_COUNT(keys); i++)
        sw_screen_row(screen, NULL, "  %-11s%s", keys[i][0], keys[i][1]);
    sw_screen_row(screen, NULL, "  %-11s%s", "q, Ctrl-C",
                  view->launched ? "interrupt the command, show its output, and quit"
                                 : "quit; the process runs on");
}

static void draw_page(const struct sw_top_view *view, const struct sw_top_tally *tally,
                      struct sw_screen *screen)
{
    if (view->page == SW_TOP_HELP) {
        draw_help(view, screen);
    } else if (view->page == SW_TOP_FINDINGS) {
        draw_findings(&tally->findings, screen);
        if (!tally->findings.all.count)
            sw_screen_row(screen, NULL, "Nothing stands out in the last ten seconds.");
    } else {
        (screen->style.terminal ? draw_titles : draw_findings)(&tally->findings, screen);
        if (view->page == SW_TOP_FUNCTIONS && sw_screen_rows_left(screen) >= ROWS_FOR_TASKS)
            draw_tasks(tally, screen);
        (view->page == SW_TOP_THREADS ? sw_top_draw_threads : sw_top_draw_functions)(view, tally,
                                                                                     screen);
    }
}

void sw_top_draw(const struct sw_top_view *view, const struct sw_top_tally *tally,
                 struct sw_screen screen)
{
    bool has_footer = screen.style.terminal;
    screen.rows -= has_footer;
    draw_target(&tally->profile, &screen);
    draw_counts(tally, &screen);
    sw_screen_row(&screen, NULL, "%s", "");
    draw_page(view, tally, &screen);
    SW_AUTO_FREE char *footer =
        sw_format_text("q %s  ? help  1-4 sort  l lines  n C  t threads  f findings  r reset",
                       view->launched ? "interrupt" : "quit");
    if (has_footer)
        sw_screen_footer(&screen, footer);
}
