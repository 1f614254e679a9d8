#include "capture/dump/waits.h"

#include "binary/symbols.h"
#include "binary/variables.h"
#include "capture/dump/pthreads.h"
#include "os/proc.h"
#include "os/system_calls.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct search {
    struct sw_process_view *view;
    struct sw_reader *reader;
    struct sw_vm_waiter *waiters; /* one for each thread */
    struct sw_map by_tid;         /* the target's own */
    struct sw_map variables;      /* the names of locks, by address */
    /* A live process may have started threads since they were listed. */
    bool is_live, has_looked_again;
    struct sw_memory now;
    struct sw_map newcomers;
};

static struct sw_thread_view *thread_of(const struct search *search,
                                        const struct sw_vm_waiter *waiter)
{
    return &search->view->threads[waiter - search->waiters];
}

static const struct sw_map *newcomers(struct search *search)
{
    if (!search->is_live || search->has_looked_again)
        return &search->newcomers;
    search->has_looked_again = true;
    sw_pids tids = {0};
    sw_proc_threads(search->view->pid, &tids);
    SW_VECTOR_EACH (tid, &tids) {
        struct sw_proc_status status;
        if (sw_proc_status(*tid, &status) && status.state != 'Z' &&
            !sw_map_get(&search->by_tid, (uint64_t)status.inner_id))
            sw_map_put(&search->newcomers, (uint64_t)status.inner_id, 1);
    }
    SW_VECTOR_FREE(&tids);
    return &search->newcomers;
}

/* The memory as it is after the last look at the threads. */
static struct sw_reader *reader_now(struct search *search)
{
    return search->is_live ? &search->now.reader : search->reader;
}

static const char *variable_at(struct search *search, uint64_t address)
{
    const struct sw_process_view *view = search->view;
    const char *name = sw_map_get_pointer(&search->variables, address);
    for (size_t i = 0; !name && i < view->module_count; i++) {
        uint64_t offset;
        const char *raw =
            sw_binary_variable(view->modules[i].binary, address - view->modules[i].bias, &offset);
        if (!raw)
            continue;
        char tidy[SW_NAME_SIZE];
        sw_symbol_tidy(raw, tidy);
        SW_AUTO_FREE char *inside = offset ? sw_format_text("%s+%" PRIu64, tidy, offset) : NULL;
        name = sw_dump_keep_text(view->dump, inside ? inside : tidy);
        sw_map_put(&search->variables, address, (uintptr_t)name);
    }
    return name;
}

/* For a lock of the C library's whose owner is none of the threads. */
static void judge_stranger(struct search *search, struct sw_vm_waiter *waiter,
                           const struct sw_futex_sleep *sleep, struct sw_pthread_wait wait)
{
    if (wait.is_shared || wait.kind == SW_WAIT_THREAD ||
        sw_map_get(newcomers(search), (uint64_t)wait.owner) ||
        sw_pthread_wait_of(reader_now(search), sleep).owner != wait.owner)
        return;
    /* The thread that forks gets a new id, as the child's main one, and can unlock what it had. */
    waiter->is_exclusive = true;
    bool may_be_main = false;
    for (size_t i = 0; i < search->view->thread_count; i++) {
        const struct sw_vm_thread *thread = search->waiters[i].thread;
        may_be_main |= thread->is_main && thread != waiter->thread && wait.owner < thread->tid;
    }
    thread_of(search, waiter)->shown->wait.owner_is_gone = wait.checks_owner || !may_be_main;
}

static void look_at_futex(struct search *search, struct sw_vm_waiter *waiter,
                          const struct sw_futex_sleep *sleep)
{
    waiter->futex = sleep->address;
    waiter->has_deadline = sleep->has_deadline;
    if (thread_of(search, waiter)->shown->state == SW_STATE_GIL_WAIT) {
        /* Its deadline only makes it ask again. */
        waiter->has_deadline = false;
        waiter->kind = SW_WAIT_GIL;
        return;
    }
    waiter->is_asleep = !sleep->is_over;
    struct sw_pthread_wait wait = sw_pthread_wait_of(search->reader, sleep);
    if (sleep->is_over || !wait.kind)
        return;
    waiter->kind = wait.kind;
    waiter->address = wait.address;
    waiter->name = wait.kind == SW_WAIT_THREAD ? NULL : variable_at(search, wait.address);
    waiter->owner = sw_map_get_pointer(&search->by_tid, (uint64_t)wait.owner);
    if (!waiter->owner)
        judge_stranger(search, waiter, sleep, wait);
}

static void look_at_call(struct search *search, struct sw_vm_waiter *waiter,
                         const struct sw_system_call *call)
{
    struct sw_futex_sleep sleep;
    if (sw_futex_sleep_of(search->reader, call, &sleep)) {
        look_at_futex(search, waiter, &sleep);
    } else if (call->number == SYS_wait4) {
        waiter->kind = SW_WAIT_CHILD;
        waiter->child = SW_MAX((pid_t)call->arguments[0], 0);
    } else if (call->number == SYS_waitid) {
        waiter->kind = SW_WAIT_CHILD;
        waiter->child = (int)call->arguments[0] == P_PID ? (pid_t)call->arguments[1] : 0;
    }
}

/* An id that the VM has no thread for may be that of one that is outside it just now. */
static void find_pthread(struct search *search, struct sw_vm_waiter *waiter)
{
    pid_t tid = sw_pthread_tid(search->reader, waiter->owner_id);
    waiter->owner = tid > 0 ? sw_map_get_pointer(&search->by_tid, (uint64_t)tid) : NULL;
    thread_of(search, waiter)->shown->wait.owner_is_gone =
        !waiter->owner && tid >= 0 && !sw_map_get(newcomers(search), (uint64_t)tid) &&
        sw_pthread_tid(reader_now(search), waiter->owner_id) == tid;
}

/* Whether no thread that we know nothing of could have the lock, or have had it. */
static bool has_no_newcomer(struct search *search, const struct sw_vm_waiter *waiter)
{
    if (!search->is_live)
        return true;
    if (newcomers(search)->count)
        return false;
    struct sw_task task = sw_task_of(search->view->pid, thread_of(search, waiter)->tid);
    struct sw_sleep sleep;
    bool sleeps_on = sw_task_look(&task, &sleep) == SW_TASK_ASLEEP &&
                     sw_system_call_futex(&sleep.call) == waiter->futex;
    sw_task_close(&task);
    return sleeps_on;
}

static void show(struct search *search, struct sw_vm_waiter *waiter)
{
    struct sw_process_view *view = search->view;
    struct sw_thread_view *thread = thread_of(search, waiter);
    struct sw_wait *wait = &thread->shown->wait;
    wait->kind = waiter->kind;
    wait->address = waiter->address;
    wait->name = waiter->name;
    wait->child = waiter->child;
    wait->has_timeout = waiter->has_deadline;
    /* Its owner would be that of another moment, which is how false cycles come about. */
    if (!waiter->has_deadline && view->has_run(view, thread)) {
        wait->owner_is_gone = false;
        return;
    }
    if (!waiter->owner && waiter->owner_id)
        find_pthread(search, waiter);
    wait->is_exclusive = waiter->is_exclusive && !waiter->owner && has_no_newcomer(search, waiter);
    if (!waiter->owner)
        return;
    wait->owner = thread_of(search, waiter->owner)->tid;
    wait->owner_name = thread_of(search, waiter->owner)->shown->name;
    wait->knows_taken = waiter->taken.function;
    if (wait->knows_taken)
        wait->taken = view->name(view, waiter->taken);
}

void sw_waits_find(struct sw_process_view *view)
{
    struct sw_vm *vm = view->vm;
    SW_AUTO_FREE struct sw_vm_waiter *waiters = sw_alloc(view->thread_count + 1, sizeof *waiters);
    struct search search = {view, &view->memory->reader, waiters, .is_live = view->memory->pid,
                            .now = sw_memory_of_process(view->pid)};
    for (size_t i = 0; i < view->thread_count; i++) {
        struct sw_thread_view *thread = &view->threads[i];
        waiters[i] = (struct sw_vm_waiter){&thread->vm, &thread->stack, thread->places,
                                           thread->shown->id, .is_asleep = thread->asleep_in};
        sw_map_put(&search.by_tid, (uint64_t)thread->vm.tid, (uintptr_t)&waiters[i]);
    }
    for (size_t i = 0; i < view->thread_count; i++)
        if (view->threads[i].asleep_in)
            look_at_call(&search, &waiters[i], view->threads[i].asleep_in);
    if (vm && vm->kind->locks)
        vm->kind->locks->explain(vm, waiters, view->thread_count, &view->dump->texts);
    for (size_t i = 0; i < view->thread_count; i++)
        if (waiters[i].kind)
            show(&search, &waiters[i]);
    sw_map_free(&search.by_tid);
    sw_map_free(&search.variables);
    sw_map_free(&search.newcomers);
}
