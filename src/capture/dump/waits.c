#include "capture/dump/waits.h"

#include "binary/symbols.h"
#include "binary/variables.h"
#include "capture/dump/pthreads.h"
#include "os/proc.h"
#include "os/system_calls.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct survey {
    struct sw_still *still;
    struct sw_reader *reader;
    struct sw_vm_waiter *waiters; /* one for each thread */
    struct sw_map by_tid;         /* the target's own */
    struct sw_map variables;      /* the names of locks, by address */
    /* A live process may have started threads since they were listed. */
    bool is_live, has_looked_again;
    struct sw_memory now;
    struct sw_map newcomers;
};

static struct sw_still_thread *thread_of(const struct survey *survey,
                                         const struct sw_vm_waiter *waiter)
{
    return &survey->still->threads[waiter - survey->waiters];
}

static const struct sw_map *newcomers(struct survey *survey)
{
    if (!survey->is_live || survey->has_looked_again)
        return &survey->newcomers;
    survey->has_looked_again = true;
    sw_pids tids = {0};
    sw_proc_threads(survey->still->pid, &tids);
    SW_VECTOR_EACH (tid, &tids) {
        struct sw_proc_status status;
        if (sw_proc_status(*tid, &status) && status.state != 'Z' &&
            !sw_map_get(&survey->by_tid, (uint64_t)status.inner_id))
            sw_map_put(&survey->newcomers, (uint64_t)status.inner_id, 1);
    }
    SW_VECTOR_FREE(&tids);
    return &survey->newcomers;
}

/* The memory as it is after the last look at the threads. */
static struct sw_reader *reader_now(struct survey *survey)
{
    return survey->is_live ? &survey->now.reader : survey->reader;
}

static const char *variable_at(struct survey *survey, uint64_t address)
{
    const struct sw_still *still = survey->still;
    const char *name = sw_map_get_pointer(&survey->variables, address);
    for (size_t i = 0; !name && i < still->module_count; i++) {
        uint64_t offset;
        const char *raw =
            sw_binary_variable(still->modules[i].binary, address - still->modules[i].bias, &offset);
        if (!raw)
            continue;
        char tidy[SW_NAME_SIZE];
        sw_symbol_tidy(raw, tidy);
        SW_AUTO_FREE char *inside = offset ? sw_format_text("%s+%" PRIu64, tidy, offset) : NULL;
        name = sw_dump_keep_text(still->dump, inside ? inside : tidy);
        sw_map_put(&survey->variables, address, (uintptr_t)name);
    }
    return name;
}

/* For a lock of the C library's whose owner is none of the threads. */
static void judge_stranger(struct survey *survey, struct sw_vm_waiter *waiter,
                           const struct sw_futex_sleep *sleep, struct sw_pthread_wait wait)
{
    if (wait.is_shared || wait.kind == SW_WAIT_THREAD ||
        sw_map_get(newcomers(survey), (uint64_t)wait.owner) ||
        sw_pthread_wait_of(reader_now(survey), sleep).owner != wait.owner)
        return;
    /* The thread that forks gets a new id, as the child's main one, and can unlock what it had. */
    waiter->is_exclusive = true;
    bool may_be_main = false;
    for (size_t i = 0; i < survey->still->thread_count; i++) {
        const struct sw_vm_thread *thread = survey->waiters[i].thread;
        may_be_main |= thread->is_main && thread != waiter->thread && wait.owner < thread->tid;
    }
    thread_of(survey, waiter)->shown->wait.owner_is_gone = wait.checks_owner || !may_be_main;
}

static void look_at_futex(struct survey *survey, struct sw_vm_waiter *waiter,
                          const struct sw_futex_sleep *sleep)
{
    waiter->futex = sleep->address;
    waiter->has_deadline = sleep->has_deadline;
    if (thread_of(survey, waiter)->shown->state == SW_STATE_GIL_WAIT) {
        /* Its deadline only makes it ask again. */
        waiter->has_deadline = false;
        waiter->kind = SW_WAIT_GIL;
        return;
    }
    waiter->is_asleep = !sleep->is_over;
    struct sw_pthread_wait wait = sw_pthread_wait_of(survey->reader, sleep);
    if (sleep->is_over || !wait.kind)
        return;
    waiter->kind = wait.kind;
    waiter->address = wait.address;
    waiter->name = wait.kind == SW_WAIT_THREAD ? NULL : variable_at(survey, wait.address);
    waiter->owner = sw_map_get_pointer(&survey->by_tid, (uint64_t)wait.owner);
    if (!waiter->owner)
        judge_stranger(survey, waiter, sleep, wait);
}

static void look_at_call(struct survey *survey, struct sw_vm_waiter *waiter,
                         const struct sw_system_call *call)
{
    struct sw_futex_sleep sleep;
    if (sw_futex_sleep_of(survey->reader, call, &sleep)) {
        look_at_futex(survey, waiter, &sleep);
    } else if (call->number == SYS_wait4) {
        waiter->kind = SW_WAIT_CHILD;
        waiter->child = SW_MAX((pid_t)call->arguments[0], 0);
    } else if (call->number == SYS_waitid) {
        waiter->kind = SW_WAIT_CHILD;
        waiter->child = (int)call->arguments[0] == P_PID ? (pid_t)call->arguments[1] : 0;
    }
}

/* An id that the VM has no thread for may be that of one that is outside it just now. */
static void find_pthread(struct survey *survey, struct sw_vm_waiter *waiter)
{
    pid_t tid = sw_pthread_tid(survey->reader, waiter->owner_id);
    waiter->owner = tid > 0 ? sw_map_get_pointer(&survey->by_tid, (uint64_t)tid) : NULL;
    thread_of(survey, waiter)->shown->wait.owner_is_gone =
        !waiter->owner && tid >= 0 && !sw_map_get(newcomers(survey), (uint64_t)tid) &&
        sw_pthread_tid(reader_now(survey), waiter->owner_id) == tid;
}

/* Whether no thread that we know nothing of could have the lock, or have had it. */
static bool has_no_newcomer(struct survey *survey, const struct sw_vm_waiter *waiter)
{
    if (!survey->is_live)
        return true;
    if (newcomers(survey)->count)
        return false;
    struct sw_task task = sw_task_of(survey->still->pid, thread_of(survey, waiter)->tid);
    struct sw_sleep sleep;
    bool sleeps_on = sw_task_look(&task, &sleep) == SW_TASK_ASLEEP &&
                     sw_system_call_futex(&sleep.call) == waiter->futex;
    sw_task_close(&task);
    return sleeps_on;
}

static void show(struct survey *survey, struct sw_vm_waiter *waiter)
{
    struct sw_still *still = survey->still;
    struct sw_still_thread *thread = thread_of(survey, waiter);
    struct sw_wait *wait = &thread->shown->wait;
    wait->kind = waiter->kind;
    wait->address = waiter->address;
    wait->name = waiter->name;
    wait->child = waiter->child;
    wait->has_timeout = waiter->has_deadline;
    /* Its owner would be that of another moment, which is how false cycles come about. */
    if (!waiter->has_deadline && still->has_run(still, thread)) {
        wait->owner_is_gone = false;
        return;
    }
    if (!waiter->owner && waiter->owner_id)
        find_pthread(survey, waiter);
    wait->is_exclusive = waiter->is_exclusive && !waiter->owner && has_no_newcomer(survey, waiter);
    if (!waiter->owner)
        return;
    wait->owner = thread_of(survey, waiter->owner)->tid;
    wait->owner_name = thread_of(survey, waiter->owner)->shown->name;
    wait->knows_taken = waiter->taken.function;
    if (wait->knows_taken)
        wait->taken = still->name(still, waiter->taken);
}

void sw_waits_find(struct sw_still *still)
{
    struct sw_vm *vm = still->vm;
    SW_AUTO_FREE struct sw_vm_waiter *waiters = sw_alloc(still->thread_count + 1, sizeof *waiters);
    struct survey survey = {still, &still->memory->reader, waiters, .is_live = still->memory->pid,
                            .now = sw_memory_of_process(still->pid)};
    for (size_t i = 0; i < still->thread_count; i++) {
        struct sw_still_thread *thread = &still->threads[i];
        waiters[i] = (struct sw_vm_waiter){&thread->vm, &thread->stack, thread->places,
                                           thread->shown->id, .is_asleep = thread->asleep_in};
        sw_map_put(&survey.by_tid, (uint64_t)thread->vm.tid, (uintptr_t)&waiters[i]);
    }
    for (size_t i = 0; i < still->thread_count; i++)
        if (still->threads[i].asleep_in)
            look_at_call(&survey, &waiters[i], still->threads[i].asleep_in);
    if (vm && vm->kind->locks)
        vm->kind->locks->explain(vm, waiters, still->thread_count, &still->dump->texts);
    for (size_t i = 0; i < still->thread_count; i++)
        if (waiters[i].kind)
            show(&survey, &waiters[i]);
    sw_map_free(&survey.by_tid);
    sw_map_free(&survey.variables);
    sw_map_free(&survey.newcomers);
}
