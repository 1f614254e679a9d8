#include "capture/family.h"

#include "base/clock.h"
#include "capture/agent/membership.h"
#include "capture/own_process.h"

#include <string.h>
#include <unistd.h>

#define UPDATE_SPACING_NS (100 * SW_MICROSECOND)

enum {
    LISTING_SPACING = 20, /* so that listing everything takes at most 5 % of a core */
    MANY_THREADS = 8,
    UNSEEN_TICKS = 8, /* at most, for which an id that cannot be seen is tried again */
};

static void add_thread(struct sw_family *family, struct sw_process *process, pid_t tid,
                       pid_t inner_tid)
{
    struct sw_thread *thread = sw_thread_open(process, tid, inner_tid);
    sw_map_put(&family->threads, tid, (uintptr_t)thread);
    sw_roster_add(&family->roster, thread);
}

static void add_process(struct sw_family *family, const struct sw_proc_status *status,
                        bool before_exec)
{
    struct sw_process *process =
        sw_process_open(family->session, status->process, status->parent, before_exec);
    /* If the exec came while we looked, the program that we opened is already the new one. */
    if (process->before_exec && status->process != family->session->options.pid)
        process->before_exec = sw_proc_shares_memory(status->process, status->parent);
    const struct sw_process *parent = sw_family_process(family, status->parent);
    if (parent && parent->has_program && family->session->to.tick &&
        sw_space_is_forked_in(&parent->space, process->pid, process->space.cookie_address))
        process->forked_ns = family->session->now_ns;
    sw_map_put(&family->processes, process->pid, (uintptr_t)process);
    sw_orphans_note_arrival(&family->orphans, process->pid);
    add_thread(family, process, process->pid, status->inner_id);
}

static bool is_our_own(const struct sw_session *session, pid_t tid)
{
    char name[32] = "";
    if (session->options.own_process)
        sw_proc_thread_name(tid, name, sizeof name);
    return strcmp(name, SW_OWN_THREAD_NAME) == 0;
}

/* Returns false if it is too early to tell, as when there is no such id yet. */
static bool consider(struct sw_family *family, pid_t id)
{
    struct sw_session *session = family->session;
    struct sw_proc_status status;
    if (sw_family_thread(family, id))
        return true;
    if (!sw_proc_status(id, &status))
        return false;
    bool is_child = sw_family_process(family, status.parent);
    if (sw_proc_has_ended(&status)) {
        if (is_child && status.process == id)
            sw_orphans_note_loss(&family->orphans, id, session->to.tick);
        return true;
    }
    struct sw_process *process = sw_family_process(family, status.process);
    if (process && !is_our_own(session, id))
        add_thread(family, process, id, status.inner_id);
    if (!process && session->options.agent && status.process == id)
        sw_membership_consider(family, &status);
    if (process || session->options.agent || !session->options.children || status.process != id ||
        id == getpid())
        return true;
    enum sw_kinship kinship = SW_KINSHIP_DESCENDANT;
    pid_t origin = is_child ? 0 : sw_process_find_origin(session, id);
    if (origin)
        status.parent = origin;
    else if (!is_child)
        kinship = sw_orphans_judge(&family->orphans, &family->processes, &status, session->to.tick);
    if (kinship == SW_KINSHIP_DESCENDANT)
        add_process(family, &status, true);
    return kinship != SW_KINSHIP_UNPROVEN;
}

static void list_everything(struct sw_family *family)
{
    sw_pids processes = {0};
    sw_pids threads = {0};
    sw_pids children = {0};
    SW_MAP_EACH (entry, &family->processes)
        SW_VECTOR_PUSH(&processes, (pid_t)entry->key);
    for (size_t i = 0; i < processes.count; i++) {
        threads.count = children.count = 0;
        sw_proc_threads(processes.items[i], &threads);
        SW_VECTOR_EACH (tid, &threads) {
            consider(family, *tid);
            if (family->session->options.children)
                sw_proc_children(processes.items[i], *tid, &children);
        }
        SW_VECTOR_EACH (child, &children) {
            bool known = sw_family_process(family, *child);
            if (!known && consider(family, *child) && sw_family_process(family, *child))
                SW_VECTOR_PUSH(&processes, *child);
        }
    }
    SW_VECTOR_FREE(&processes);
    SW_VECTOR_FREE(&threads);
    SW_VECTOR_FREE(&children);
    if (family->session->options.agent)
        sw_membership_list(family);
}

void sw_family_open(struct sw_family *family, struct sw_session *session)
{
    *family = (struct sw_family){.session = session};
    sw_roster_open(&family->roster);
    sw_births_open(&family->births);
    struct sw_proc_status status;
    if (!session->options.agent && sw_proc_status(session->options.pid, &status)) {
        add_process(family, &status, session->options.launched);
        list_everything(family);
    }
}

struct sw_thread *sw_family_meet(struct sw_family *family, pid_t tid)
{
    consider(family, tid);
    return sw_family_thread(family, tid);
}

struct sw_process *sw_family_admit(struct sw_family *family, pid_t pid)
{
    struct sw_proc_status status;
    if (sw_family_thread(family, pid) || !sw_proc_status(pid, &status) || status.process != pid)
        return NULL;
    add_process(family, &status, false);
    sw_pids threads = {0};
    if (status.threads > 1)
        sw_proc_threads(pid, &threads);
    SW_VECTOR_EACH (tid, &threads)
        consider(family, *tid);
    SW_VECTOR_FREE(&threads);
    return sw_family_process(family, pid);
}

bool sw_family_is_deserted(struct sw_family *family)
{
    struct sw_proc_status first;
    if (!sw_proc_status(family->session->options.pid, &first) || first.state != 'Z')
        return false;
    /* A thread may start another and end, between two looks. */
    sw_pids threads = {0};
    sw_proc_threads(first.process, &threads);
    int accounted = 0;
    SW_VECTOR_EACH (tid, &threads)
        accounted += *tid == first.process || is_our_own(family->session, *tid);
    SW_VECTOR_FREE(&threads);
    return sw_proc_status(first.process, &first) && first.threads == accounted;
}

void sw_family_listen(struct sw_family *family)
{
    if (family->has_listened || family->session->now_ns < family->next_update_ns)
        return;
    family->has_listened = true;
    family->lost_track |= !sw_births_read(&family->births, &family->newcomers);
    sw_roster_wake_wired(&family->roster);
}

/* Among many sleepers, polling in turn would miss a short run. The GIL tells who it was. */
static void wake_gil_holders(struct sw_family *family)
{
    SW_MAP_EACH (entry, &family->processes) {
        struct sw_process *process = (struct sw_process *)(uintptr_t)entry->value;
        if (!process->vm || process->threads.count < MANY_THREADS)
            continue;
        struct sw_thread *holder =
            sw_map_get_pointer(&process->threads, process->vm->kind->last_holder(process->vm));
        if (holder)
            sw_roster_activate(&family->roster, holder);
    }
}

void sw_family_update(struct sw_family *family, size_t running)
{
    uint64_t now_ns = family->session->now_ns;
    sw_family_listen(family);
    if (!family->has_listened)
        return;
    family->has_listened = false;
    family->next_update_ns = now_ns + UPDATE_SPACING_NS;
    bool suspicious = (size_t)family->births.runnable > running + 1;
    if (suspicious && family->roster.polled.count)
        wake_gil_holders(family);
    sw_roster_wake_polled(&family->roster, suspicious);
    /* An id is given out shortly before it can be seen, so each gets a few more chances. */
    bool is_last_chance = family->session->to.tick % UNSEEN_TICKS == 0;
    SW_VECTOR_KEEP(id, &family->unseen, !consider(family, *id) && !is_last_chance);
    SW_VECTOR_EACH (id, &family->newcomers)
        if (!consider(family, *id))
            SW_VECTOR_PUSH(&family->unseen, *id);
    family->newcomers.count = 0;
    if (family->lost_track && now_ns >= family->next_listing_ns) {
        family->lost_track = false;
        list_everything(family);
        family->next_listing_ns = now_ns + (sw_now_ns() - now_ns) * LISTING_SPACING;
    }
}

void sw_family_flush(struct sw_family *family)
{
    SW_MAP_EACH (entry, &family->threads)
        sw_thread_flush((struct sw_thread *)(uintptr_t)entry->value);
}

static bool is_alive(pid_t pid)
{
    struct sw_proc_status status;
    return sw_proc_status(pid, &status) && !sw_proc_has_ended(&status);
}

void sw_family_note_daemon(struct sw_family *family)
{
    struct sw_session *session = family->session;
    if (!session->options.launched || session->warning.message[0] || is_alive(session->options.pid))
        return;
    family->next_update_ns = 0;
    sw_family_update(family, 0);
    SW_MAP_EACH (entry, &family->processes)
        if (sw_process_find_origin(session, (pid_t)entry->key) == session->options.pid)
            sw_session_warn(
                session, "the recording ended with the command, but a fork of it runs on; keep a "
                         "daemon in the foreground, or attach to it with -s -p");
}

void sw_family_bury(struct sw_family *family, struct sw_thread *thread)
{
    struct sw_process *process = thread->process;
    if (family->note_end)
        family->note_end(family->listener, thread);
    sw_roster_remove(&family->roster, thread);
    sw_map_remove(&family->threads, thread->task.tid);
    sw_thread_close(thread);
    if (!process->threads.count) {
        sw_map_remove(&family->processes, process->pid);
        sw_orphans_note_loss(&family->orphans, process->pid, family->session->to.tick);
        sw_process_close(process);
    }
}

void sw_family_close(struct sw_family *family)
{
    SW_MAP_EACH (entry, &family->threads)
        sw_thread_close((struct sw_thread *)(uintptr_t)entry->value);
    SW_MAP_EACH (entry, &family->processes)
        sw_process_close((struct sw_process *)(uintptr_t)entry->value);
    sw_map_free(&family->threads);
    sw_map_free(&family->processes);
    sw_roster_close(&family->roster);
    sw_births_close(&family->births);
    sw_orphans_free(&family->orphans);
    sw_candidates_free(&family->candidates);
    SW_VECTOR_FREE(&family->newcomers);
    SW_VECTOR_FREE(&family->unseen);
}
