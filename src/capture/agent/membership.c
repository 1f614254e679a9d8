#include "capture/agent/membership.h"

#include "os/access.h"

#include <unistd.h>

static bool is_watched(const struct sw_family *family, pid_t pid)
{
    return sw_family_process(family, pid) || sw_candidates_knows(&family->candidates, pid);
}

void sw_membership_consider(struct sw_family *family, const struct sw_proc_status *status)
{
    const struct sw_recorder_options *options = &family->session->options;
    bool is_wanted =
        !options->agent->pid_count || (options->children && is_watched(family, status->parent));
    if (is_wanted && status->process != getpid() && !is_watched(family, status->process))
        sw_candidates_add(&family->candidates, status->process, family->session->now_ns);
}

void sw_membership_list(struct sw_family *family)
{
    const struct sw_recorder_options *options = &family->session->options;
    sw_pids pids = {0};
    if (!options->agent->pid_count) {
        sw_proc_processes(&pids);
    } else if (options->children) {
        SW_MAP_EACH (entry, &family->processes)
            sw_proc_all_children((pid_t)entry->key, &pids);
        SW_MAP_EACH (entry, &family->candidates.by_pid)
            sw_proc_all_children((pid_t)entry->key, &pids);
    }
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        if (pid == getpid() || is_watched(family, pid))
            continue;
        sw_candidates_add(&family->candidates, pid, family->session->now_ns);
        if (options->agent->pid_count)
            sw_proc_all_children(pid, &pids);
    }
    SW_VECTOR_FREE(&pids);
}

static void dismiss(struct sw_family *family, struct sw_process *process)
{
    /* The process goes with its last thread. */
    for (size_t left = process->threads.count; left; left--)
        sw_family_bury(family,
                       (struct sw_thread *)(uintptr_t)sw_map_next(&process->threads, NULL)->value);
}

static bool admit(struct sw_family *family, pid_t pid)
{
    struct sw_process *process = sw_family_admit(family, pid);
    if (!process)
        return false;
    if (!sw_process_prepare(process)) {
        dismiss(family, process);
        return false;
    }
    sw_candidates_remove(&family->candidates, pid);
    family->candidates.admitted++;
    return true;
}

void sw_membership_update(struct sw_family *family)
{
    struct sw_session *session = family->session;
    sw_pids pids = {0};
    SW_MAP_EACH (entry, &family->processes) {
        struct sw_process *process = (struct sw_process *)(uintptr_t)entry->value;
        if (!process->vm && !sw_process_prepare(process))
            SW_VECTOR_PUSH(&pids, process->pid);
    }
    SW_VECTOR_EACH (pid, &pids) {
        dismiss(family, sw_family_process(family, *pid));
        sw_candidates_add(&family->candidates, *pid, session->now_ns);
    }
    pids.count = 0;
    sw_candidates_look(&family->candidates, session->now_ns, &pids, &session->warning);
    SW_VECTOR_EACH (pid, &pids)
        admit(family, *pid);
    SW_VECTOR_FREE(&pids);
}

static bool open_given(struct sw_family *family, pid_t pid, struct sw_error *error)
{
    struct sw_session *session = family->session;
    if (!sw_access_can_read(pid, error))
        return false;
    if (is_watched(family, pid) || admit(family, pid))
        return true;
    if (session->warning.message[0] || !session->options.children)
        return sw_session_refuse(session, pid, error);
    sw_candidates_add(&family->candidates, pid, session->now_ns);
    return true;
}

/* The ids in another namespace's /proc would stand for other processes in our system calls. */
static bool check_proc(struct sw_error *error)
{
    char link[24] = "";
    if (readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid())
        return true;
    return sw_fail(error, "/proc is missing, or is that of another PID namespace; mount one for "
                          "this namespace, as `unshare --mount-proc` does");
}

bool sw_membership_open(struct sw_family *family, struct sw_error *error)
{
    const struct sw_agent_settings *options = family->session->options.agent;
    if (!check_proc(error))
        return false;
    for (size_t i = 0; i < options->pid_count; i++)
        if (!open_given(family, options->pids[i], error))
            return false;
    sw_membership_list(family);
    sw_membership_update(family);
    return true;
}
