/* The ordered stream from the sampling thread to the scribe, which names frames and writes them.
 *
 * Each event carries all that it needs, because by the time it is read the code object may be
 * freed, the library unloaded or the process gone. */
#pragma once

#include "base/arena.h"
#include "binary/file_view.h"
#include "os/owner.h"
#include "profile/profile.h"
#include "vm/vm.h"

enum sw_place_kind {
    SW_PLACE_VM,     /* `owner` is a function, and `where` a line */
    SW_PLACE_NATIVE, /* `owner` is a file, and `where` an address in it */
    SW_PLACE_MARKER, /* `owner` is an sw_marker */
    SW_PLACE_LABEL,  /* `owner` is a label; only in spans of tasks */
};

enum sw_marker {
    SW_MARK_VM_CUT,
    SW_MARK_CUT,
    SW_MARK_GAP,
    SW_MARK_GENERATED,
    SW_MARK_UNSTOPPED,
    SW_MARK_COLLECTOR,
    SW_MARK_ADDRESS,  /* which is in `where` */
    SW_MARK_JIT_CODE, /* likewise: the instruction that runs the VM frames just before it */
    SW_MARK_KERNEL,   /* `where` is a function */
    SW_MARK_TRACING,
    SW_MARK_COMPILING,
    SW_MARK_BLACKHOLE,
    SW_MARK_UNSAMPLED,
    SW_MARK_UNTAKEN,
    SW_MARK_UNSEEN,
    SW_MARK_OURS,
};

/* Where a C frame stands, which with its name decides whether it is shown. */
enum sw_zone {
    SW_ZONE_OUTSIDE, /* not in the VM's binary */
    SW_ZONE_HIDDEN,  /* an evaluator, or start-up code before the first VM frame */
    SW_ZONE_BETWEEN, /* the VM's, between VM frames */
    SW_ZONE_LEAF,    /* the VM's, newer than every VM frame */
};

/* A frame that has no name yet. It has no padding, so places compare and hash as bytes. */
struct sw_place {
    uint64_t where;
    uint32_t owner;
    uint32_t kind : 2, zone : 2;
    /* Bytes since the start of a C function, if that is known. For a VM's: sw_frame_flag bits. */
    uint32_t into_function : 28;
};

typedef SW_VECTOR(struct sw_place) sw_places;

static inline struct sw_place sw_marker_place(enum sw_marker marker, uint64_t where)
{
    return (struct sw_place){where, marker, .kind = SW_PLACE_MARKER};
}

/* Appends those of `from` that come after its first `skipped`. */
static inline void sw_places_append(sw_places *to, const sw_places *from, size_t skipped)
{
    SW_VECTOR_RESERVE(to, to->count + from->count - skipped);
    for (size_t i = skipped; i < from->count; i++)
        to->items[to->count++] = from->items[i];
}

static inline void sw_places_copy(sw_places *to, const sw_places *from)
{
    to->count = 0;
    sw_places_append(to, from, 0);
}

enum sw_event_kind {
    SW_EVENT_PROCESS,
    SW_EVENT_THREAD,
    SW_EVENT_THREAD_END,
    SW_EVENT_FILE,
    SW_EVENT_VM,
    SW_EVENT_FUNCTION,
    SW_EVENT_LABEL,
    SW_EVENT_SPAN,
    SW_EVENT_TASK_SPAN, /* keeps no places, and leaves the thread's previous span as it is */
    SW_EVENT_RISE,      /* likewise */
    SW_EVENT_MEMORY,
    SW_EVENT_PERIOD, /* the agent's: one ends here */
};

/* Marks a function as the kernel's. Its `file` is then its library, and its `pid` 0. */
#define SW_KERNEL_FIRST_LINE INT32_MIN

/* Things of each kind are numbered from 0 in the order of their first event. A process or thread
 * may be described again. */
struct sw_event {
    enum sw_event_kind kind;
    uint32_t id;
    union {
        struct {
            pid_t pid, parent_pid;
            const char *command, *runtime;
            const struct sw_workload *workload; /* for the agent, in place of the command */
        } process;
        struct {
            uint32_t process;
            pid_t tid;
            const char *name;
        } thread;
        struct {
            pid_t pid;
            bool is_image; /* put together from the process's memory */
            /* A reader may take it over. Descriptors would run out in a burst of libraries. */
            struct sw_file_view view;
            const char *path;
        } file;
        struct {
            pid_t pid;
            int first_line;
            struct sw_owner owner; /* of the process: with whose rights its source is read */
            const char *name, *file;
        } function;
        /* Its stack, outermost first, is the first `kept` places of the thread's previous span and
         * then the batch's next `added`. */
        struct {
            struct sw_span span;
            uint32_t kept, added;
            bool is_free_threaded; /* as its process was */
        } span;
        struct {
            struct sw_rise rise;
            uint32_t added;
        } rise;
        struct sw_memory_reading reading;
        const struct sw_period_end *period;
        const char *label;
        enum sw_vm_role (*role)(const char *function); /* of the VM that is in file `id` */
    };
};

enum {
    SW_BATCH_LIMIT = 64 * 1024 * 1024, /* reached only if the scribe stalls, as on a hung disk */
};

struct sw_batch {
    SW_VECTOR(struct sw_event) events;
    sw_places places;
    struct sw_arena texts;
    struct sw_counters counters; /* since the start */
};

static inline size_t sw_batch_size(const struct sw_batch *batch)
{
    return batch->events.count * sizeof(struct sw_event) +
           batch->places.count * sizeof(struct sw_place);
}

static inline bool sw_batch_is_full(const struct sw_batch *batch)
{
    return sw_batch_size(batch) > SW_BATCH_LIMIT;
}

const char *sw_batch_copy_text(struct sw_batch *batch, const char *text);
void sw_batch_clear(struct sw_batch *batch);
void sw_batch_free(struct sw_batch *batch);
