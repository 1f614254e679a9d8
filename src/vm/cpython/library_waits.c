#include "vm/cpython/library_waits.h"

#include "vm/cpython/integers.h"
#include "vm/cpython/names.h"
#include "vm/cpython/objects.h"

/* What must hold of a frame for it to be the newest one of a wait. */
enum footing {
    ON_CALLEE, /* it never is: it waits through the frame that it has called */
    ON_ANYTHING,
    ON_FUTEX,
    ON_WAITER,    /* it sleeps on its variable `waiter`, or polls that */
    ON_ATTRIBUTE, /* it sleeps on one of `lock` in `self` */
};

struct names {
    const char *now;
    const char *old; /* in 2.7, if it differs */
};

/* The oldest frame of an unbroken run of these says what the wait is. The first row that fits
 * counts, and one without a kind only carries the run on. */
static const struct row {
    const char *file, *function;
    const char *type; /* of `self`, which in 2.7 may have an underscore before it; or NULL */
    enum sw_wait_kind kind;
    enum footing footing;
    struct names lock, owner;
} rows[] = {
    // clang-format off
    {"/threading.py", "wait", "Condition", .kind = SW_WAIT_CONDITION, .footing = ON_WAITER},
    {"/threading.py", "wait_for", "Condition", .kind = SW_WAIT_CONDITION},
    {"/threading.py", "wait", "Event", .kind = SW_WAIT_EVENT},
    {"/threading.py", "acquire", "Semaphore", .kind = SW_WAIT_SEMAPHORE},
    {"/threading.py", NULL, "Barrier", .kind = SW_WAIT_BARRIER},
    {"/threading.py", NULL, "RLock", SW_WAIT_RLOCK, ON_ATTRIBUTE,
     {"_block", "_RLock__block"}, {"_owner", "_RLock__owner"}},
    {"/threading.py", "_wait_for_tstate_lock", "Thread", SW_WAIT_THREAD, ON_ATTRIBUTE,
     .lock = {"_tstate_lock", NULL}},
    {"/threading.py", "join", "Thread", .kind = SW_WAIT_THREAD, .footing = ON_FUTEX},
    {"/threading.py", "_shutdown", .kind = SW_WAIT_THREAD, .footing = ON_FUTEX},
    {"ueue.py", "get", "Queue", .kind = SW_WAIT_QUEUE_GET},
    {"ueue.py", "put", "Queue", .kind = SW_WAIT_QUEUE_PUT},
    {"ueue.py", "join", "Queue", .kind = SW_WAIT_QUEUE_JOIN},
    {"/futures/_base.py", NULL, "Future", .kind = SW_WAIT_FUTURE},
    {"/futures/_base.py", "wait", .kind = SW_WAIT_FUTURES},
    {"/futures/_base.py", "as_completed", .kind = SW_WAIT_FUTURES},
    {"/futures/thread.py", "_worker", .kind = SW_WAIT_WORK},
    {"/multiprocessing/pool.py", "worker", .kind = SW_WAIT_WORK},
    {"/multiprocessing/synchronize.py", NULL, "SemLock", SW_WAIT_SHARED_LOCK, ON_ATTRIBUTE,
     .lock = {"_semlock", NULL}},
    {"importlib._bootstrap>", "acquire", "ModuleLock", SW_WAIT_IMPORT, ON_ATTRIBUTE,
     {"wakeup", NULL}, {"owner", NULL}},
    {"/subprocess.py", NULL, "Popen", .kind = SW_WAIT_CHILD, .footing = ON_ANYTHING},
    {"/subprocess.py", NULL, .footing = ON_ANYTHING},
    {"/multiprocessing/popen_fork.py", NULL, "Popen", .kind = SW_WAIT_CHILD, .footing = ON_ANYTHING},
    {"/multiprocessing/forking.py", NULL, "Popen", .kind = SW_WAIT_CHILD, .footing = ON_ANYTHING},
    {"/multiprocessing/connection.py", "wait", .footing = ON_CALLEE},
    {"/selectors.py", "select", .footing = ON_ANYTHING},
    // clang-format on
};

static uint64_t attribute_of(struct sw_cpython_heap *heap, uint64_t instance, struct names names)
{
    const char *name = names.old && heap->runtime->layout.major == 2 ? names.old : names.now;
    return name ? sw_cpython_attribute(heap, instance, name) : 0;
}

/* Zero for None. */
static uint64_t number_in(struct sw_cpython_heap *heap, uint64_t instance, struct names names)
{
    int64_t number;
    return sw_cpython_int(heap, attribute_of(heap, instance, names), &number) ? (uint64_t)number
                                                                              : 0;
}

static bool has_type(struct sw_cpython_heap *heap, uint64_t object, const char *type)
{
    SW_AUTO_FREE char *hidden = sw_format_text("_%s", type);
    /* 2.7's Queue is an old-style class, whose instances all have one type. */
    return sw_cpython_is_a(heap, object, type) || sw_cpython_is_a(heap, object, hidden) ||
           sw_cpython_is_a(heap, object, "instance");
}

static const struct row *row_of(struct sw_cpython_heap *heap, const struct sw_vm_waiter *waiter,
                                size_t index, uint64_t *self)
{
    *self = 0;
    for (const struct row *row = rows; row < rows + SW_COUNT(rows); row++) {
        if (!sw_place_is_in(waiter->places[index], row->file, row->function))
            continue;
        if (row->type && !*self)
            *self = sw_cpython_variable(heap, waiter->stack->frames[index].address, "self");
        if (!row->type || has_type(heap, *self, row->type))
            return row;
    }
    return NULL;
}

static bool stands(struct sw_cpython_heap *heap, const struct sw_vm_waiter *waiter,
                   const struct row *row, uint64_t self, uint64_t lock)
{
    switch (row->footing) {
    case ON_ANYTHING:
        return !waiter->futex;
    case ON_FUTEX:
        return waiter->futex;
    case ON_WAITER:
        return !waiter->futex ||
               (lock &&
                lock == sw_cpython_variable(heap, waiter->stack->frames->address, "waiter"));
    case ON_ATTRIBUTE:
        return lock && lock == attribute_of(heap, self, row->lock);
    default:
        return false;
    }
}

static void take_row(struct sw_cpython_heap *heap, const struct sw_vm_frame *frame,
                     const struct row *row, uint64_t self, struct sw_library_wait *wait)
{
    wait->kind = row->kind;
    wait->object = self ? self : row->kind == SW_WAIT_THREAD ? wait->object : 0;
    wait->owner_id = number_in(heap, self, row->owner);
    if (row->kind == SW_WAIT_IMPORT)
        wait->module = sw_cpython_attribute(heap, self, "name");
    if (row->kind == SW_WAIT_CHILD) {
        uint64_t timeout = sw_cpython_variable(heap, frame->address, "timeout");
        wait->child = (pid_t)number_in(heap, self, (struct names){"pid", NULL});
        wait->has_timeout = timeout && !sw_cpython_is_a(heap, timeout, "NoneType");
    }
}

struct sw_library_wait sw_library_wait_of(struct sw_cpython_heap *heap,
                                          const struct sw_vm_waiter *waiter,
                                          struct sw_lock_object lock)
{
    /* Without a futex, it is 2.7's way to wait for a limited time. */
    struct sw_library_wait wait = {.has_timeout = !waiter->futex || waiter->has_deadline};
    for (size_t i = 0; i < waiter->stack->count; i++) {
        uint64_t self;
        const struct row *row = row_of(heap, waiter, i, &self);
        if (!row ||
            (!i && lock.kind != SW_WAIT_QUEUE_GET && !stands(heap, waiter, row, self, lock.object)))
            break;
        /* What has an owner says more than whatever is built on it. */
        if (wait.kind == SW_WAIT_RLOCK)
            break;
        if (row->kind) {
            take_row(heap, &waiter->stack->frames[i], row, self, &wait);
            wait.depth = i + 1;
        }
    }
    return wait;
}
