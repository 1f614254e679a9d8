#include "profile/wait.h"

#include "profile/dump.h"

#include <inttypes.h>

/* A phrase is "waits ", `object`, the name, `link`, and the owner. */
static const struct wording {
    const char *kind;
    const char *named, *nameless; /* the object, with and without a name to follow */
    const char *link;             /* NULL for what has no owner */
} wordings[SW_WAIT_KIND_COUNT] = {
    [SW_WAIT_NONE] = {"none", "", "", NULL},
    [SW_WAIT_LOCK] = {"lock", "for Lock", "for a Lock", ", held by"},
    [SW_WAIT_RLOCK] = {"rlock", "for RLock", "for an RLock", ", held by"},
    [SW_WAIT_IMPORT] = {"import", "for the import lock of", "for the import lock", ", held by"},
    [SW_WAIT_MUTEX] = {"mutex", "for mutex", "for a mutex", ", held by"},
    [SW_WAIT_RWLOCK] = {"rwlock", "for read-write lock", "for a read-write lock", ", held by"},
    [SW_WAIT_GIL] = {"gil", "", "for the GIL", ", held by"},
    [SW_WAIT_WORLD] = {"stop_the_world", "", "for a pause of all threads to end", ", held up by"},
    [SW_WAIT_THREAD] = {"thread", "", "for the end", " of"},
    [SW_WAIT_FUTURE] = {"future", "for Future", "for a Future", ", run by"},
    [SW_WAIT_QUEUED_FUTURE] = {"queued_future", "for Future", "for a Future", ", queued behind"},
    [SW_WAIT_FUTURES] = {"futures", "", "for Futures", NULL},
    [SW_WAIT_CONDITION] = {"condition", "on Condition", "on a Condition", NULL},
    [SW_WAIT_EVENT] = {"event", "for Event", "for an Event", NULL},
    [SW_WAIT_SEMAPHORE] = {"semaphore", "for Semaphore", "for a Semaphore", NULL},
    [SW_WAIT_BARRIER] = {"barrier", "at Barrier", "at a Barrier", NULL},
    [SW_WAIT_QUEUE_GET] = {"queue_get", "for an item from Queue", "for an item from a Queue", NULL},
    [SW_WAIT_QUEUE_PUT] = {"queue_put", "for room in Queue", "for room in a Queue", NULL},
    [SW_WAIT_QUEUE_JOIN] = {"queue_join", "for the tasks of Queue", "for a Queue's tasks", NULL},
    [SW_WAIT_WORK] = {"work", "", "for work in a thread pool", NULL},
    [SW_WAIT_SHARED_LOCK] = {"shared_lock", "for multiprocessing lock",
                             "for a multiprocessing lock", NULL},
    [SW_WAIT_CHILD] = {"child", "", "for a child process", NULL},
};

const char *sw_wait_kind_name(enum sw_wait_kind kind)
{
    return wordings[kind].kind;
}

char *sw_wait_thread_text(const char *name, int32_t tid)
{
    return name && *name ? sw_format_text("\"%s\" (%d)", name, tid)
                         : sw_format_text("thread %d", tid);
}

static char *object_text(const struct sw_wait *wait, bool with_address)
{
    const struct wording *wording = &wordings[wait->kind];
    if (wait->child)
        return sw_format_text("for child process %d", wait->child);
    SW_AUTO_FREE char *object = wait->name && *wording->named
                                    ? sw_format_text("%s `%s`", wording->named, wait->name)
                                    : sw_copy_text(wording->nameless);
    return with_address ? sw_format_text("%s (0x%" PRIx64 ")", object, wait->address)
                        : sw_copy_text(object);
}

static char *owner_text(const struct sw_dump *dump, const struct sw_dump_thread *thread)
{
    const struct sw_wait *wait = &thread->wait;
    const char *link = wordings[wait->kind].link;
    if (link && wait->owner_is_gone)
        return sw_format_text("%s a thread that no longer exists", link);
    if (!link || !wait->owner)
        return sw_copy_text(wait->kind == SW_WAIT_LOCK     ? ", whose holder is unknown"
                            : wait->kind == SW_WAIT_THREAD ? " of a thread"
                                                           : "");
    SW_AUTO_FREE char *owner = wait->owner == thread->tid
                                   ? sw_copy_text("itself")
                                   : sw_wait_thread_text(wait->owner_name, wait->owner);
    if (!wait->knows_taken)
        return sw_format_text("%s %s", link, owner);
    const struct sw_frame *frame = &dump->names.frames.items[wait->taken];
    return sw_format_text("%s %s since %s:%d", link, owner,
                          sw_strings_get(&dump->names.strings, frame->short_file), frame->line);
}

char *sw_wait_text(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                   bool with_address)
{
    SW_AUTO_FREE char *object = object_text(&thread->wait, with_address);
    SW_AUTO_FREE char *owner = owner_text(dump, thread);
    return sw_format_text("waits %s%s%s", thread->wait.has_timeout ? "with a timeout " : "", object,
                          owner);
}
