#include "view/dump.h"

#include "base/text.h"
#include "profile/label.h"
#include "profile/runtime.h"
#include "view/findings.h"
#include "view/tasks.h"
#include "view/waits.h"

#include <inttypes.h>
#include <string.h>

#define C_FRAME_COLOUR "\033[36m"

enum {
    THREADS_LISTED = 32, /* of a group */
    LINE_WIDTH = 100,
    REPEATS_SHOWN = 3,
    LONGEST_ROUND = 32, /* frames of a recursion that is folded */
};

/* Threads that would read the same are written once. */
struct group {
    char *state;
    SW_VECTOR(const struct sw_dump_thread *) threads;
};

struct page {
    const struct sw_dump_view *view;
    struct sw_style style;
    struct sw_output *output;
    struct sw_labels labels;
};

static const struct sw_frame *frame_of(const struct page *page, const struct sw_dump_frame *frame)
{
    return &page->view->dump->names.frames.items[frame->frame];
}

static bool shows(const struct page *page, const struct sw_dump_frame *frame)
{
    return sw_filter_shows(&page->view->filter, frame_of(page, frame));
}

static void add_phrase(char **text, const char *phrase, const char *detail)
{
    char *longer =
        sw_format_text("%s%s%s%s", *text ? *text : "", *text ? ", " : "", phrase, detail);
    free(*text);
    *text = longer;
}

static char *describe_signal(const struct sw_dump_signal *signal)
{
    if (!signal->number)
        return NULL;
    if (signal->sender > 0)
        return sw_format_text("killed by %s from process %d", signal->name, signal->sender);
    if (signal->has_address)
        return sw_format_text("crashed with %s at address 0x%" PRIx64, signal->name,
                              signal->address);
    return sw_format_text("crashed with %s", signal->name);
}

static char *describe_state(const struct sw_dump_view *view, const struct sw_dump_process *process,
                            const struct sw_dump_thread *thread)
{
    const struct sw_dump *dump = view->dump;
    bool has_gil = !sw_runtime_is_free_threaded(process->runtime);
    const char *call = thread->system_call ? thread->system_call : "a page fault";
    char *text = describe_signal(&thread->signal);
    if (thread->is_stopped)
        add_phrase(&text, "stopped", "");
    if (thread->state == SW_STATE_UNKNOWN ||
        (thread->state == SW_STATE_NO_GIL && !strstr(process->runtime, "Py")))
        add_phrase(&text, "runs", "");
    else if (thread->state == SW_STATE_GIL)
        add_phrase(&text, has_gil ? "holds the GIL" : "runs Python", "");
    else if (thread->state == SW_STATE_NO_GIL)
        add_phrase(&text, "runs C", has_gil ? " without the GIL" : "");
    else if (thread->state == SW_STATE_GIL_WAIT)
        add_phrase(&text, "waits for the GIL", "");
    else
        add_phrase(&text,
                   thread->is_uninterruptible ? "blocked uninterruptibly in " : "blocked in ",
                   call);
    if (thread->state == SW_STATE_BLOCKED_WITH_GIL && has_gil)
        add_phrase(&text, "holds the GIL", "");
    if (sw_dump_thread_collects(dump, thread))
        add_phrase(&text, "collects garbage", "");
    SW_AUTO_FREE char *wait = sw_wait_describe(dump, thread);
    if (wait)
        add_phrase(&text, wait, "");
    if (view->variables && thread->has_moved && thread->state == SW_STATE_GIL)
        add_phrase(&text, "ran on while its variables were read", "");
    return text;
}

static uint64_t mix(uint64_t hash, const char *text)
{
    return sw_hash_word(hash + sw_hash_bytes(text, strlen(text)));
}

static uint64_t hash_frame(const struct sw_dump_frame *frame)
{
    uint64_t hash = frame->frame;
    SW_VECTOR_EACH (variable, &frame->variables)
        hash = mix(mix(hash, variable->name), variable->repr);
    return hash;
}

static uint64_t hash_thread(const struct page *page, const struct sw_dump_thread *thread,
                            const char *state)
{
    uint64_t hash = mix(thread->tasks.count ? (uint64_t)thread->tid : 0, state);
    SW_VECTOR_EACH (frame, &thread->frames)
        if (shows(page, frame))
            hash = sw_hash_word(sw_hash_word(hash) + hash_frame(frame));
    return hash;
}

static char *title_of(const struct sw_dump_thread *thread)
{
    SW_AUTO_FREE char *name = sw_text_printable(thread->name);
    return *name ? sw_format_text("%d \"%s\"", thread->tid, name)
                 : sw_format_text("%d", thread->tid);
}

static void write_heading(struct page *page, const struct group *group)
{
    size_t count = group->threads.count;
    SW_AUTO_FREE char *first = title_of(group->threads.items[0]);
    SW_AUTO_FREE char *heading = count == 1
                                     ? sw_format_text("Thread %s: %s", first, group->state)
                                     : sw_format_text("%zu threads alike: %s", count, group->state);
    sw_style_write(page->style, SW_BOLD, heading, page->output);
    for (size_t i = 0, column = LINE_WIDTH; count > 1 && i < count && i <= THREADS_LISTED; i++) {
        const struct sw_dump_thread *thread = group->threads.items[i];
        SW_AUTO_FREE char *title =
            i < THREADS_LISTED ? title_of(thread) : sw_format_text("and %zu more", count - i);
        size_t width = sw_text_length(title) + strlen(", ");
        bool wraps = column + width > LINE_WIDTH;
        sw_output_format(page->output, "%s%s%s", wraps ? "\n  " : " ", title,
                         i + 1 < count && i < THREADS_LISTED ? "," : "");
        column = (wraps ? 1 : column) + width;
    }
    sw_output_text(page->output, "\n");
}

static void write_variables(struct page *page, const struct sw_dump_frame *frame, bool arguments)
{
    const char *heading = arguments ? "        Arguments:\n" : "        Locals:\n";
    SW_VECTOR_EACH (variable, &frame->variables) {
        if (variable->is_argument != arguments)
            continue;
        SW_AUTO_FREE char *name = sw_text_printable(variable->name);
        SW_AUTO_FREE char *repr = sw_text_printable(variable->repr);
        sw_output_format(page->output, "%s            %s: %s\n", heading, name, repr);
        heading = "";
    }
}

static void write_frame(struct page *page, const struct sw_dump_frame *shown)
{
    const struct sw_profile *names = &page->view->dump->names;
    const struct sw_frame *frame = frame_of(page, shown);
    uint32_t index = sw_labels_frame(&page->labels, names, &page->view->filter, frame);
    const char *label = page->labels.items[index].text;
    sw_output_text(page->output, "    ");
    if (frame->kind == SW_FRAME_PYTHON)
        sw_output_text(page->output, label);
    else
        sw_style_write(page->style, C_FRAME_COLOUR, label, page->output);
    const char *mark = sw_filter_mark(&(struct sw_filter){.marks_compiled = true}, frame);
    if (*mark)
        sw_style_write(page->style, SW_DIM, mark, page->output);
    const char *source = sw_profile_source(names, frame->file, frame->line);
    if (source && source[strspn(source, " \t")]) {
        SW_AUTO_FREE char *text = sw_text_printable(source + strspn(source, " \t"));
        sw_output_text(page->output, "\n        ");
        sw_style_write(page->style, SW_DIM, text, page->output);
    }
    sw_output_text(page->output, "\n");
    write_variables(page, shown, true);
    write_variables(page, shown, false);
}

/* A frame that is shown, and what tells it from others. */
struct entry {
    const struct sw_dump_frame *frame;
    uint64_t hash;
};

/* How often the first `period` entries come in a row. */
static size_t count_rounds(const struct entry *entries, size_t count, size_t period)
{
    size_t end = period;
    while (end < count && entries[end].hash == entries[end - period].hash)
        end++;
    return end / period;
}

/* Writes the first frame, or the recursion that it begins. Returns how many frames that covers. */
static size_t write_next(struct page *page, const struct entry *entries, size_t count)
{
    for (size_t period = 1; period <= SW_MIN(LONGEST_ROUND, count); period++) {
        size_t rounds = count_rounds(entries, count, period);
        if (rounds <= REPEATS_SHOWN)
            continue;
        for (size_t i = 0; i < period * REPEATS_SHOWN; i++)
            write_frame(page, entries[i].frame);
        SW_AUTO_FREE char *what =
            period == 1 ? sw_copy_text("frame") : sw_format_text("%zu frames", period);
        sw_output_format(page->output, "    [the same %s %s more time%s]\n", what,
                         sw_text_number(rounds - REPEATS_SHOWN).text,
                         rounds - REPEATS_SHOWN == 1 ? "" : "s");
        return period * rounds;
    }
    write_frame(page, entries->frame);
    return 1;
}

static void write_stack(struct page *page, const struct sw_dump_thread *thread)
{
    SW_VECTOR(struct entry) entries = {0};
    SW_VECTOR_EACH (frame, &thread->frames)
        if (shows(page, frame))
            SW_VECTOR_PUSH(&entries, (struct entry){frame, hash_frame(frame)});
    for (size_t done = 0; done < entries.count;)
        done += write_next(page, entries.items + done, entries.count - done);
    SW_VECTOR_FREE(&entries);
}

typedef SW_VECTOR(struct group) groups;

/* Returns how many threads are shown. */
static size_t gather(const struct page *page, const struct sw_dump_process *process, groups *all)
{
    struct sw_map by_hash = {0};
    size_t count = 0;
    SW_VECTOR_RESERVE(all, process->threads.count); /* so that none moves */
    SW_VECTOR_EACH (thread, &process->threads) {
        if (!sw_dump_view_shows(page->view, thread))
            continue;
        SW_AUTO_FREE char *state = describe_state(page->view, process, thread);
        uint64_t hash = hash_thread(page, thread, state);
        struct group *group = sw_map_get_pointer(&by_hash, hash);
        if (!group) {
            SW_VECTOR_PUSH(all, {.state = sw_copy_text(state)});
            group = &all->items[all->count - 1];
            sw_map_put(&by_hash, hash, (uintptr_t)group);
        }
        SW_VECTOR_PUSH(&group->threads, thread);
        count++;
    }
    sw_map_free(&by_hash);
    return count;
}

static void write_process(struct page *page, const struct sw_dump_process *process)
{
    const struct sw_dump_view *view = page->view;
    groups all = {0};
    size_t count = gather(page, process, &all);
    SW_AUTO_FREE char *command = sw_text_printable(process->command);
    SW_AUTO_FREE char *heading = sw_format_text("Process %d: %s", process->pid, command);
    sw_style_write(page->style, SW_BOLD, heading, page->output);
    sw_output_format(page->output, "\n%s%s%zu thread%s", process->runtime,
                     *process->runtime ? ", " : "", count, count == 1 ? "" : "s");
    if (process != view->dump->processes.items)
        sw_output_format(page->output, ", child of %d", process->parent_pid);
    sw_output_text(page->output, "\n");
    SW_VECTOR_EACH (group, &all) {
        sw_output_text(page->output, "\n");
        write_heading(page, group);
        write_stack(page, group->threads.items[0]);
        sw_tasks_write(view->dump, group->threads.items[0], &view->filter, page->style,
                       page->output);
        free(group->state);
        SW_VECTOR_FREE(&group->threads);
    }
    SW_VECTOR_FREE(&all);
}

void sw_dump_write(const struct sw_dump_view *view, struct sw_style style, struct sw_output *output)
{
    struct page page = {view, style, output, .labels = {0}};
    sw_findings_write(view->findings, style, output);
    SW_VECTOR_EACH (process, &view->dump->processes) {
        if (process != view->dump->processes.items)
            sw_output_text(output, "\n");
        write_process(&page, process);
    }
    sw_labels_free(&page.labels);
}
