#include "capture/orphans.h"

#include "capture/process.h"

#include <elf.h>
#include <unistd.h>

enum {
    /* An orphan is born before its parent ends, so it shows no later than that loss does. */
    MOURNING_TICKS = 2
};

/* Grows with each child that the process reaps. */
static uint64_t read_reaped(pid_t pid)
{
    return 1 + sw_proc_count(pid, SW_PROC_REAPED_FAULTS);
}

void sw_orphans_note_arrival(struct sw_orphans *orphans, pid_t pid)
{
    sw_map_put(&orphans->reaped, pid, read_reaped(pid));
}

void sw_orphans_note_loss(struct sw_orphans *orphans, pid_t pid, uint64_t tick)
{
    sw_map_remove(&orphans->reaped, pid);
    orphans->loss_tick = tick;
}

/* Whoever adopts orphans is the first process, or a service manager in a session of its own. */
static bool is_adopted(const struct sw_proc_status *newcomer)
{
    pid_t session = getsid(newcomer->process);
    return newcomer->parent == 1 ||
           (session != newcomer->process && session != getsid(newcomer->parent));
}

static bool has_lost_a_child(struct sw_orphans *orphans, pid_t pid, uint64_t tick)
{
    uint64_t reaped = read_reaped(pid);
    if (reaped != sw_map_get(&orphans->reaped, pid))
        orphans->loss_tick = tick;
    sw_map_put(&orphans->reaped, pid, reaped);
    return orphans->loss_tick && tick - orphans->loss_tick <= MOURNING_TICKS;
}

/* Until it runs exec, a child has the random bytes of the program that it was forked from. So have
 * the siblings of a process that we attached to, but they have a parent. */
static const struct sw_process *find_original(const struct sw_map *processes,
                                              const struct sw_proc_status *newcomer)
{
    uint64_t cookie_address = sw_proc_auxiliary(newcomer->process, AT_RANDOM);
    SW_MAP_EACH (entry, processes) {
        const struct sw_process *process = (struct sw_process *)(uintptr_t)entry->value;
        if (process->has_program && !process->before_exec &&
            sw_space_is_forked_in(&process->space, newcomer->process, cookie_address))
            return process;
    }
    return NULL;
}

enum sw_kinship sw_orphans_judge(struct sw_orphans *orphans, const struct sw_map *processes,
                                 struct sw_proc_status *newcomer, uint64_t tick)
{
    if (!is_adopted(newcomer))
        return SW_KINSHIP_NONE;
    const struct sw_process *original = find_original(processes, newcomer);
    /* Strangers may share a process group, so some parent must have gone missing too. */
    enum sw_kinship kinship = SW_KINSHIP_NONE;
    pid_t group = getpgid(newcomer->process);
    SW_MAP_EACH (entry, processes) {
        pid_t pid = (pid_t)entry->key;
        if (!(original && original->pid == pid) && (group <= 0 || getpgid(pid) != group))
            continue;
        kinship = SW_KINSHIP_UNPROVEN;
        if (has_lost_a_child(orphans, pid, tick)) {
            newcomer->parent = pid;
            return SW_KINSHIP_DESCENDANT;
        }
    }
    return kinship;
}

void sw_orphans_free(struct sw_orphans *orphans)
{
    sw_map_free(&orphans->reaped);
}
