/* Threads that can never go on: those in a cycle of waits, and those at a lock that nobody is left
 * to release. A thread waits for at most one other, so following owners finds both. */
#include "base/prefix.h"
#include "findings/diagnoses.h"

#include <string.h>

enum {
    SHOWN_FOLLOWERS = 8,
};

struct node {
    const struct sw_dump_thread *thread;
    struct node *next; /* the thread that it waits for without a timeout */
    /* Where following `next` ends. One node stands for a whole cycle, or all waiters of a lock. */
    struct node *end;
    struct node *walk; /* the node from which it was first reached */
    bool is_in_cycle;
    struct node *first_member, *next_member; /* the nodes that share an `end`, in order */
    size_t member_count;
};

struct graph {
    const struct sw_dump *dump;
    const struct sw_dump_process *process;
    struct node *nodes;
    size_t count;
    struct sw_findings *findings;
};

static void link_owners(struct graph *graph)
{
    struct sw_map by_tid = {0};
    for (size_t i = 0; i < graph->count; i++) {
        graph->nodes[i].thread = &graph->process->threads.items[i];
        sw_map_put(&by_tid, (uint64_t)graph->nodes[i].thread->tid, (uintptr_t)&graph->nodes[i]);
    }
    for (struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->thread->wait.owner && !node->thread->wait.has_timeout)
            node->next = sw_map_get_pointer(&by_tid, (uint64_t)node->thread->wait.owner);
    sw_map_free(&by_tid);
}

/* `last` is where a walk stopped: at a thread that waits for no other, or at one seen before. */
static struct node *end_at(struct node *last, struct sw_map *by_lock)
{
    const struct sw_wait *wait = &last->thread->wait;
    if (last->end)
        return last->end;
    if (last->next) {
        for (struct node *node = last; !node->is_in_cycle; node = node->next)
            node->is_in_cycle = true;
        return last;
    }
    if (wait->has_timeout || !(wait->owner_is_gone || wait->is_exclusive))
        return last;
    if (!sw_map_get(by_lock, wait->address))
        sw_map_put(by_lock, wait->address, (uintptr_t)last);
    return sw_map_get_pointer(by_lock, wait->address);
}

static void find_ends(struct graph *graph)
{
    struct sw_map by_lock = {0};
    for (struct node *start = graph->nodes; start < graph->nodes + graph->count; start++) {
        struct node *last = start;
        for (; !last->walk && last->next; last = last->next)
            last->walk = start;
        struct node *end = end_at(last, &by_lock);
        for (struct node *node = start; node && !node->end; node = node->next)
            node->end = end;
    }
    sw_map_free(&by_lock);
    for (size_t i = graph->count; i--;) {
        struct node *node = &graph->nodes[i];
        node->next_member = node->end->first_member;
        node->end->first_member = node;
        node->end->member_count++;
    }
}

/* The innermost frame of the program's own Python; failing that, of any. */
static const struct sw_frame *python_frame(const struct sw_profile *names,
                                           const struct sw_dump_thread *thread)
{
    const struct sw_frame *library = NULL;
    SW_VECTOR_EACH (shown, &thread->frames) {
        const struct sw_frame *frame = &names->frames.items[shown->frame];
        if (frame->kind != SW_FRAME_PYTHON)
            continue;
        if (!(frame->flags & SW_FRAME_LIBRARY))
            return frame;
        if (!library)
            library = frame;
    }
    return library;
}

/* The C function that made the call, past those that only pass calls on. */
static const struct sw_frame *c_frame(const struct sw_profile *names,
                                      const struct sw_dump_thread *thread)
{
    static const char *const passing[] = {"libc.so", "libc-",  "libpthread", "ld-musl",
                                          "[vdso]",  "libffi", "_ctypes"};
    SW_VECTOR_EACH (shown, &thread->frames) {
        const struct sw_frame *frame = &names->frames.items[shown->frame];
        if (frame->kind != SW_FRAME_NATIVE)
            return NULL;
        bool passes = frame->flags & SW_FRAME_INTERNAL;
        for (size_t i = 0; i < SW_COUNT(passing); i++)
            passes |=
                sw_text_starts_with(sw_strings_get(&names->strings, frame->library), passing[i]);
        if (!passes)
            return frame;
    }
    return NULL;
}

static char *frame_text(const struct sw_profile *names, const char *lead,
                        const struct sw_frame *frame)
{
    if (!frame)
        return sw_copy_text("");
    const char *name = sw_strings_get(&names->strings, frame->name);
    if (frame->kind == SW_FRAME_NATIVE && !frame->line)
        return sw_format_text(" %s %s (%s)", lead, name,
                              sw_strings_get(&names->strings, frame->library));
    return sw_format_text(" %s %s (%s:%d)", lead, name,
                          sw_strings_get(&names->strings, frame->short_file), frame->line);
}

static void add_thread(const struct graph *graph, const struct sw_dump_thread *thread,
                       const char *lead, bool with_address)
{
    const struct sw_profile *names = &graph->dump->names;
    const struct sw_frame *python = python_frame(names, thread);
    bool is_in_c = thread->wait.kind == SW_WAIT_MUTEX || thread->wait.kind == SW_WAIT_RWLOCK;
    const struct sw_frame *native = is_in_c || !python ? c_frame(names, thread) : NULL;
    SW_AUTO_FREE char *who = sw_wait_thread_text(thread->name, thread->tid);
    SW_AUTO_FREE char *in_c = frame_text(names, "in", native);
    SW_AUTO_FREE char *in_python = frame_text(names, native ? "under" : "in", python);
    SW_AUTO_FREE char *wait = sw_wait_text(graph->dump, thread, with_address);
    sw_findings_support(graph->findings, names, python ? python : native, thread->tid,
                        "%s%s%s%s %s", lead, who, in_c, in_python, wait);
}

static void add_followers(const struct graph *graph, const struct node *end)
{
    size_t count = 0;
    for (const struct node *node = end->first_member; node; node = node->next_member)
        if (!node->is_in_cycle && node != end && ++count <= SHOWN_FOLLOWERS)
            add_thread(graph, node->thread, "Stuck behind: ", false);
    if (count > SHOWN_FOLLOWERS)
        sw_findings_support(graph->findings, &graph->dump->names, NULL, 0, "Stuck behind: %zu more",
                            count - SHOWN_FOLLOWERS);
}

static char *process_text(const struct graph *graph)
{
    return graph->dump->processes.count > 1 ? sw_format_text(" in process %d", graph->process->pid)
                                            : sw_copy_text("");
}

struct cycle {
    size_t length;
    bool has[SW_WAIT_KIND_COUNT];
    bool has_namesakes;
};

static struct cycle survey(const struct node *first)
{
    struct cycle cycle = {0};
    struct sw_map names = {0};
    const struct node *node = first;
    do {
        const struct sw_wait *wait = &node->thread->wait;
        cycle.length++;
        cycle.has[wait->kind] = true;
        if (wait->name) {
            uint64_t hash = sw_hash_bytes(wait->name, strlen(wait->name));
            cycle.has_namesakes |= sw_map_get(&names, hash) != 0;
            sw_map_put(&names, hash, 1);
        }
        node = node->next;
    } while (node != first);
    sw_map_free(&names);
    return cycle;
}

static const char *advice_for(const struct cycle *cycle)
{
    if (cycle->has[SW_WAIT_GIL] || cycle->has[SW_WAIT_WORLD])
        return "Wrap the C code that blocks in Py_BEGIN_ALLOW_THREADS and Py_END_ALLOW_THREADS.";
    if (cycle->has[SW_WAIT_QUEUED_FUTURE])
        return "The pool has no thread left. Submit what its tasks wait for to another pool.";
    if (cycle->has[SW_WAIT_IMPORT])
        return "Move the code that waits out of the module's top level, to run after the import.";
    if (cycle->has[SW_WAIT_THREAD] || cycle->has[SW_WAIT_FUTURE])
        return "Do not wait for a thread's work while it needs a lock or a result of yours.";
    if (cycle->length == 1)
        return "Release the lock before taking it again, or use a reentrant one, such as an RLock.";
    return "Take these locks in the same order in every thread.";
}

static void report_cycle(const struct graph *graph, const struct node *first)
{
    struct cycle cycle = survey(first);
    SW_AUTO_FREE char *where = process_text(graph);
    if (cycle.length == 1)
        sw_findings_add(graph->findings, "deadlock", advice_for(&cycle),
                        "Deadlock%s: a thread waits for itself", where);
    else
        sw_findings_add(graph->findings, "deadlock", advice_for(&cycle),
                        "Deadlock%s: %zu threads wait for each other", where, cycle.length);
    const struct node *node = first;
    for (size_t i = 0; i < cycle.length; i++, node = node->next)
        add_thread(graph, node->thread, "", cycle.has_namesakes && node->thread->wait.name);
    add_followers(graph, first);
}

static void report_abandoned(const struct graph *graph, const struct node *end)
{
    const struct sw_wait *wait = &end->thread->wait;
    /* Any thread may release a lock that has no owner, so none must be able to. */
    if (wait->has_timeout ||
        !(wait->owner_is_gone || (wait->is_exclusive && end->member_count == graph->count)))
        return;
    SW_AUTO_FREE char *where = process_text(graph);
    if (wait->owner_is_gone)
        sw_findings_add(graph->findings, "abandoned_lock",
                        "A thread ended without releasing it, or had it when another one forked.",
                        "Abandoned lock%s: its owner no longer exists", where);
    else
        sw_findings_add(
            graph->findings, "abandoned_lock",
            "It was never released, or a suspended generator or task has it, or another "
            "thread had it when this process was forked.",
            "Abandoned lock%s: no thread is left to release it", where);
    add_thread(graph, end->thread, "", false);
    add_followers(graph, end);
}

/* Locks taken by acquire() have no known holders, but if every thread is stuck behind one, it does
 * not matter who those are. */
static void report_standstill(const struct graph *graph)
{
    size_t locks = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const struct sw_wait *wait = &node->end->thread->wait;
        if (wait->has_timeout || wait->owner_is_gone || !wait->is_exclusive)
            return;
        locks += node->end == node;
    }
    if (locks < 2)
        return;
    SW_AUTO_FREE char *where = process_text(graph);
    sw_findings_add(
        graph->findings, "deadlock",
        "Take these locks in the same order in every thread, and by `with`, which shows "
        "who has them.",
        "Deadlock%s: every thread is stuck behind one of %zu locks", where, locks);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->end == node)
            add_thread(graph, node->thread, "", false);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->end == node)
            add_followers(graph, node);
}

void sw_deadlocks_diagnose(const struct sw_dump *dump, struct sw_findings *findings)
{
    SW_VECTOR_EACH (process, &dump->processes) {
        SW_AUTO_FREE struct node *nodes = sw_alloc(process->threads.count + 1, sizeof *nodes);
        struct graph graph = {dump, process, nodes, process->threads.count, findings};
        link_owners(&graph);
        find_ends(&graph);
        for (const struct node *node = nodes; node < nodes + graph.count; node++)
            if (node->end == node)
                (node->is_in_cycle ? report_cycle : report_abandoned)(&graph, node);
        report_standstill(&graph);
    }
}
