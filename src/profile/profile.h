/* The profile in the middle: interned frames and stacks, threads, processes and timed samples.
 *
 * Every table only grows, and refers to the others by index. A zeroed profile is empty. */
#pragma once

#include "base/saturating.h"
#include "base/string_table.h"
#include "profile/contention.h"
#include "profile/jit.h"

#include <stdbool.h>

enum sw_frame_kind {
    SW_FRAME_PYTHON,
    SW_FRAME_NATIVE,
    SW_FRAME_MARKER, /* stands for something else, such as a gap; has only a name */
};

enum sw_frame_flag {
    SW_FRAME_INTERNAL = 1, /* the interpreter's own; hidden unless asked for */
    SW_FRAME_INLINED = 2,
    SW_FRAME_LIBRARY = 4,    /* Python from the standard library or an installed package */
    SW_FRAME_FOR_NATIVE = 8, /* a marker that stands for C frames, and is hidden with them */
    SW_FRAME_WRAPPER = 16,   /* generated code that unpacks the arguments of a Cython function */
    SW_FRAME_COMPILED = 32,  /* Python that a JIT has compiled */
    SW_FRAME_COLLECTOR = 64, /* the marker for the garbage collector */
    SW_FRAME_KERNEL = 128,   /* C in the kernel; see profile/kernel.h for its library */
};

/* The texts are numbers in the profile's string table. */
struct sw_frame {
    uint32_t name;
    uint32_t file;       /* empty for C without line information */
    uint32_t short_file; /* from its top package down; for C, the base name */
    uint32_t library;    /* the base name of a C frame's binary */
    int32_t line, first_line;
    uint16_t kind, flags;
    uint32_t jit_spot; /* + 1, for the hidden marker that says where in a JIT's code a stack is */
};

/* Python that the user wrote. */
static inline bool sw_frame_is_own(const struct sw_frame *frame)
{
    return frame->kind == SW_FRAME_PYTHON && !(frame->flags & SW_FRAME_LIBRARY);
}

/* Stack 0 is the empty one; stack N is stacks.items[N - 1], and its caller is less than N. */
struct sw_stack {
    uint32_t caller, frame;
};

struct sw_profile_process {
    int32_t pid, parent_pid;
    uint32_t command, runtime; /* strings: its command line, and "CPython 3.12.1" */
};

#define SW_EVERY_PROCESS UINT32_MAX

/* Where a process ran, as "container.id" or "host.name" says, or what the user called it. */
struct sw_profile_label {
    uint32_t process; /* or SW_EVERY_PROCESS */
    uint32_t key, value;
};

struct sw_profile_thread {
    uint32_t process;
    int32_t tid;
    uint32_t name;
};

enum sw_state {
    SW_STATE_GIL,      /* running, with the GIL */
    SW_STATE_NO_GIL,   /* running without it */
    SW_STATE_GIL_WAIT, /* asleep until it gets it */
    SW_STATE_BLOCKED,  /* asleep for any other reason */
    SW_STATE_BLOCKED_WITH_GIL,
    SW_STATE_UNKNOWN, /* from a file that records none; every mode counts it */
    SW_STATE_COUNT,
};

/* Which states count. */
enum sw_mode {
    SW_MODE_CPU,
    SW_MODE_WALL,
    SW_MODE_GIL,
};

/* `count` samples in a row, of one thread with one stack and state. */
struct sw_span {
    uint64_t time_ns;     /* since the recording began */
    uint64_t duration_ns; /* the time that they stand for; 0 if the file does not say */
    uint32_t count, thread, stack;
    uint32_t state;
};

typedef SW_VECTOR(struct sw_span) sw_spans;

static inline uint64_t sw_span_end(const struct sw_span *span)
{
    return sw_add_saturating(span->time_ns, span->duration_ns);
}

/* Adds the span to one of the same thread, stack and state, or else to the end. `index` starts
 * empty, and is the caller's to free. */
void sw_spans_add_up(sw_spans *spans, struct sw_map *index, const struct sw_span *span);

/* The `state` of a span of asyncio tasks. Its thread is the one that runs their loop. */
enum sw_async_state {
    SW_ASYNC_WAITING, /* the stack is an await chain; each task on it adds its own samples */
    SW_ASYNC_STALLED, /* the stack is the loop's own, during one step that kept it too long */
    SW_ASYNC_STATE_COUNT,
};

struct sw_source_line {
    uint32_t file; /* as a frame has it */
    int32_t line;
    uint32_t text; /* without its line ending */
};

struct sw_memory_reading {
    uint64_t time_ns, resident_bytes;
    uint32_t process;
};

/* A thread's share of a rise in its process's resident size, and where it was. */
struct sw_rise {
    uint64_t time_ns; /* of the reading that showed it */
    uint64_t bytes;
    uint64_t from_bytes; /* the size that it came on top of */
    uint32_t thread, stack;
};

struct sw_counters {
    uint64_t elapsed_ns;
    uint64_t ticks;   /* times that the threads were looked at */
    uint64_t late;    /* of those, more than a period behind */
    uint64_t lost;    /* ticks that were skipped, and samples that found no room */
    uint64_t retried; /* reads that were torn, and were repeated */
    uint64_t torn;    /* samples dropped because every try was torn */
    uint64_t gaps;    /* samples whose C stack could not be unwound whole */
};

struct sw_profile {
    struct sw_strings strings;
    SW_VECTOR(struct sw_frame) frames;
    SW_VECTOR(struct sw_stack) stacks;
    SW_VECTOR(struct sw_profile_process) processes;
    SW_VECTOR(struct sw_profile_thread) threads; /* a thread's name may change */
    SW_VECTOR(struct sw_profile_label) labels;
    sw_spans spans, task_spans;
    SW_VECTOR(struct sw_source_line) source_lines;
    SW_VECTOR(struct sw_memory_reading) memory;
    SW_VECTOR(struct sw_rise) rises;
    SW_VECTOR(struct sw_jit_log) jit_logs;
    SW_VECTOR(struct sw_jit_spot) jit_spots;
    uint64_t jit_bytes, jit_inherited; /* of all the logs */
    struct sw_contention contention;
    struct sw_counters counters;
    uint64_t start_unix_ns;
    uint32_t rate_hz;  /* as asked */
    uint32_t engine;   /* a string */
    enum sw_mode mode; /* samples that it does not count were not recorded */
    bool lacks_times;  /* spans are laid end to end, as their file does not say when they were */
    struct sw_map frame_index, stack_index, source_index, jit_spot_index;
};

/* Each returns the index of the equal item, which it adds if there is none. */
uint32_t sw_profile_frame(struct sw_profile *profile, const struct sw_frame *frame);
uint32_t sw_profile_stack(struct sw_profile *profile, uint32_t caller, uint32_t frame);
uint32_t sw_profile_marker(struct sw_profile *profile, const char *name); /* a frame */

/* The first text that a line is given holds. The second returns NULL for a line that has none. */
void sw_profile_add_source(struct sw_profile *profile, struct sw_source_line line);
const char *sw_profile_source(const struct sw_profile *profile, uint32_t file, int32_t line);

/* A label without a value is not added. */
void sw_profile_add_label(struct sw_profile *profile, uint32_t process, const char *key,
                          const char *value);

/* That of the first process that has one, or "" if no Python was seen. */
const char *sw_profile_runtime(const struct sw_profile *profile);

bool sw_profile_has_frames(const struct sw_profile *profile, enum sw_frame_kind kind);

/* From its start to its end, or to that of its last sample if that is later. */
uint64_t sw_profile_length_ns(const struct sw_profile *profile);

/* By number: whether any span, of a thread or of tasks, or any rise has it. A stack's callers are
 * used with it. The caller frees them. */
bool *sw_profile_used_stacks(const struct sw_profile *profile);
bool *sw_profile_used_threads(const struct sw_profile *profile);

/* Empties the table of stacks. No span may be left that refers to one. */
void sw_profile_forget_stacks(struct sw_profile *profile);

void sw_profile_free(struct sw_profile *profile);
