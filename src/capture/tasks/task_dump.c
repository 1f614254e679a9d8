#include "capture/tasks/task_dump.h"

#include "capture/tasks/task_sorting.h"

#include <string.h>

struct listing {
    struct sw_process_view *view;
    struct sw_task_sorting sorting;
    struct sw_map threads;    /* by their own tids */
    struct sw_map by_address; /* a task's kind + 1 */
    uint32_t *positions;      /* of each kind, among its thread's groups */
};

static const struct sw_thread_view *main_thread(const struct sw_process_view *view)
{
    for (size_t i = 0; i < view->thread_count; i++)
        if (view->threads[i].vm.is_main)
            return &view->threads[i];
    return view->threads;
}

/* A thread that began after the dump did has no place in it, and its tasks go with the first. */
static struct sw_task_groups *groups_of(const struct listing *listing, pid_t tid)
{
    const struct sw_thread_view *thread = sw_map_get_pointer(&listing->threads, (uint64_t)tid);
    return &(thread ? thread : main_thread(listing->view))->shown->tasks;
}

static const char *keep(struct sw_process_view *view, const char *text)
{
    return text ? sw_dump_keep_text(view->dump, text) : NULL;
}

static struct sw_task_group group_of(struct listing *listing, const struct sw_task_kind *kind)
{
    struct sw_process_view *view = listing->view;
    struct sw_arena *arena = &view->dump->texts;
    const struct sw_vm_task *task = kind->example->task;
    struct sw_task_group group = {
        .tasks = kind->count,
        .phase = task->phase,
        .awaited = keep(view, task->awaited),
        .names = sw_arena_alloc(arena, (kind->count + 1) * sizeof *group.names),
        .frames = sw_arena_alloc(arena, (task->place_count + 1) * sizeof *group.frames),
        .awaiters = sw_arena_alloc(arena, SW_TASK_AWAITER_LIMIT * sizeof *group.awaiters),
        .has_parent = kind->parent,
    };
    for (; group.frame_count < task->place_count; group.frame_count++)
        group.frames[group.frame_count] = view->name(view, task->places[group.frame_count]);
    if (kind->parent)
        group.awaiters[group.awaiter_count++] =
            (struct sw_task_awaiter){listing->positions[kind->parent - 1], task->awaiters->via};
    return group;
}

static void add_groups(struct listing *listing)
{
    const struct sw_task_kind *kinds = listing->sorting.kinds.items;
    for (size_t i = 0; i < listing->sorting.kinds.count; i++)
        listing->positions[i] = groups_of(listing, kinds[i].example->tid)->count++;
    for (size_t i = 0; i < listing->sorting.kinds.count; i++) {
        struct sw_task_groups *groups = groups_of(listing, kinds[i].example->tid);
        if (!groups->items)
            groups->items =
                sw_arena_alloc(&listing->view->dump->texts, groups->count * sizeof *groups->items);
        groups->items[listing->positions[i]] = group_of(listing, &kinds[i]);
    }
}

static void add_awaiter(struct sw_task_group *group, struct sw_task_awaiter awaiter)
{
    for (uint32_t i = 0; i < group->awaiter_count; i++)
        if (group->awaiters[i].group == awaiter.group && group->awaiters[i].via == awaiter.via)
            return;
    if (group->awaiter_count < SW_TASK_AWAITER_LIMIT)
        group->awaiters[group->awaiter_count++] = awaiter;
}

/* Adds a task's name to its group, and the awaiters that it is not shown under. */
static void add_member(struct listing *listing, const struct sw_vm_task_entry *entry, uint32_t kind)
{
    const struct sw_vm_task *task = entry->task;
    struct sw_task_group *group = &groups_of(listing, entry->tid)->items[listing->positions[kind]];
    group->names[group->name_count++] = keep(listing->view, task->name);
    for (uint32_t i = entry->parent ? 1 : 0; i < task->awaiter_count; i++) {
        uint32_t number = sw_map_get(&listing->by_address, task->awaiters[i].task);
        if (number && listing->sorting.kinds.items[number - 1].example->tid == entry->tid)
            add_awaiter(group, (struct sw_task_awaiter){listing->positions[number - 1],
                                                        task->awaiters[i].via});
    }
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void put_in_order(struct sw_task_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        qsort(groups->items[i].names, groups->items[i].name_count, sizeof(char *), compare_names);
    sw_task_groups_order(groups);
}

static void list_tasks(struct sw_process_view *view, const struct sw_vm_survey *survey)
{
    struct listing listing = {.view = view};
    const struct sw_vm_task_entry *entries = survey->entries.items;
    sw_task_sort(&listing.sorting, survey, false);
    const uint32_t *kind_of = listing.sorting.kind_of.items;
    listing.positions = sw_alloc(listing.sorting.kinds.count + 1, sizeof *listing.positions);
    for (size_t i = 0; i < view->thread_count; i++)
        sw_map_put(&listing.threads, (uint64_t)view->threads[i].vm.tid,
                   (uintptr_t)&view->threads[i]);
    add_groups(&listing);
    for (size_t i = 0; i < survey->entries.count; i++)
        if (!entries[i].is_repeat)
            sw_map_put(&listing.by_address, entries[i].task->address, kind_of[i] + 1);
    for (size_t i = 0; i < survey->entries.count; i++)
        if (!entries[i].is_repeat)
            add_member(&listing, &entries[i], kind_of[i]);
    for (size_t i = 0; i < view->thread_count; i++)
        put_in_order(&view->threads[i].shown->tasks);
    free(listing.positions);
    sw_map_free(&listing.by_address);
    sw_map_free(&listing.threads);
    sw_task_sorting_free(&listing.sorting);
}

static const struct sw_module *find_library(const struct sw_process_view *view, const char *start)
{
    for (size_t i = 0; i < view->module_count; i++)
        if (!strncmp(basename(view->modules[i].path), start, strlen(start)))
            return &view->modules[i];
    return NULL;
}

bool sw_task_dump_fill(struct sw_process_view *view, struct sw_error *error)
{
    if (!view->vm || !view->thread_count)
        return true;
    const struct sw_vm_tasks *tasks = view->vm->kind->tasks;
    if (!tasks)
        return sw_fail(error, "the tasks of %s cannot be read", view->vm->description);
    struct sw_task_reader *reader =
        tasks->open(view->vm, view->memory, main_thread(view)->vm.tid, error);
    if (!reader)
        return false;
    const struct sw_vm_survey *survey = tasks->survey(reader);
    if (survey->wanted_library) {
        tasks->introduce(reader, find_library(view, survey->wanted_library));
        survey = tasks->survey(reader);
    }
    list_tasks(view, survey);
    bool is_whole = !survey->problem.message[0] && survey->loop_threads.count;
    if (!is_whole)
        sw_fail(error, "%s",
                survey->problem.message[0] ? survey->problem.message
                                           : "no thread runs an asyncio event loop");
    tasks->close(reader);
    return is_whole;
}
