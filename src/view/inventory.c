#include "view/inventory.h"

#include "base/text.h"
#include "profile/tree.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_ROWS = 8,
    LONGEST_ROW = 56, /* so that all fit in a message */
    SHORTEST_HALF = 3,
};

struct entry {
    char *text;
    uint64_t samples;
    bool is_near;
};

typedef SW_VECTOR(struct entry) entries;

/* One slip leaves one half of a word as it was. */
static bool is_near(const char *text, const char *missed)
{
    size_t half = strlen(missed) / 2;
    SW_AUTO_FREE char *head = sw_format_text("%.*s", (int)half, missed);
    return strcasestr(text, missed) ||
           (half >= SHORTEST_HALF && (strcasestr(text, head) || strcasestr(text, missed + half)));
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->is_near != b->is_near)
        return a->is_near ? -1 : 1;
    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    return strcmp(a->text, b->text);
}

static int length_to_show(const char *text)
{
    size_t length = strnlen(text, LONGEST_ROW);
    while (length && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return (int)length;
}

static void append(char **text, char *more)
{
    SW_AUTO_FREE char *head = *text;
    SW_AUTO_FREE char *tail = more;
    *text = sw_format_text("%s%s", head, tail);
}

/* Frees the entries. */
static char *write_list(entries *list, const char *plural, const char *missed)
{
    if (!list->count)
        return sw_format_text("The file does not name its %s.", plural);
    SW_VECTOR_EACH (entry, list)
        entry->is_near = is_near(entry->text, missed);
    qsort(list->items, list->count, sizeof *list->items, compare_entries);
    char *text = sw_format_text("The %s are:", plural);
    for (size_t i = 0; i < SW_MIN(list->count, MOST_ROWS); i++) {
        const char *row = list->items[i].text;
        int length = length_to_show(row);
        append(&text, sw_format_text("\n  %.*s%s", length, row, row[length] ? "..." : ""));
    }
    if (list->count > MOST_ROWS)
        append(&text,
               sw_format_text("\n  and %s more", sw_text_number(list->count - MOST_ROWS).text));
    SW_VECTOR_EACH (entry, list)
        free(entry->text);
    SW_VECTOR_FREE(list);
    return text;
}

static char *list_owners(const struct sw_profile *profile, const struct sw_filter *filter,
                         bool by_process, const char *missed)
{
    entries list = {0};
    struct sw_map index = {0};
    SW_VECTOR_EACH (span, &profile->spans) {
        const struct sw_profile_thread *thread = &profile->threads.items[span->thread];
        const struct sw_profile_process *process = &profile->processes.items[thread->process];
        int32_t id = by_process ? process->pid : thread->tid;
        uint32_t name = by_process ? process->command : thread->name;
        uint64_t key = (uint64_t)(uint32_t)id << 32 | name;
        if (key && !sw_map_get(&index, key)) {
            SW_AUTO_FREE char *shown = sw_text_printable(sw_strings_get(&profile->strings, name));
            SW_VECTOR_PUSH(&list, (struct entry){.text = id ? sw_format_text("%d %s", id, shown)
                                                            : sw_copy_text(shown)});
            sw_map_put(&index, key, list.count);
        }
        if (key && list.items && sw_mode_counts(filter->mode, span->state))
            list.items[sw_map_get(&index, key) - 1].samples += span->count;
    }
    sw_map_free(&index);
    return write_list(&list, by_process ? "processes" : "threads", missed);
}

char *sw_inventory_of_processes(const struct sw_profile *profile, const struct sw_filter *filter,
                                const char *missed)
{
    return list_owners(profile, filter, true, missed);
}

char *sw_inventory_of_threads(const struct sw_profile *profile, const struct sw_filter *filter,
                              const char *missed)
{
    return list_owners(profile, filter, false, missed);
}

char *sw_inventory_of_functions(const struct sw_profile *profile, const struct sw_filter *filter,
                                const char *missed)
{
    struct sw_filter all = {.mode = sw_profile_samples(profile, filter->mode) ? filter->mode
                                                                              : SW_MODE_WALL,
                            .lines = SW_LINES_NONE,
                            .no_native = filter->no_native,
                            .internals = filter->internals};
    struct sw_tree tree = sw_tree_build(profile, &all, SW_ORDER_BY_TEXT);
    size_t count;
    SW_AUTO_FREE struct sw_total *totals = sw_tree_totals(&tree, &count);
    entries list = {0};
    for (size_t i = 0; i < count; i++)
        if (totals[i].label->origin != SW_ORIGIN_MARKER)
            SW_VECTOR_PUSH(&list, (struct entry){.text = sw_copy_text(totals[i].label->text),
                                                 .samples = totals[i].total});
    sw_tree_free(&tree);
    return write_list(&list, "functions", missed);
}
