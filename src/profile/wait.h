/* What a thread of a dump waits for, and who has it. Holds nothing that needs freeing. */
#pragma once

#include "vm/locks.h"

struct sw_dump;
struct sw_dump_thread;

struct sw_wait {
    enum sw_wait_kind kind;
    uint64_t address; /* of what it waits for, or 0 */
    const char *name; /* the variable that has it, as the target spells it; or NULL */
    bool has_timeout;
    bool is_exclusive; /* the lock guards something here, and is no signal */
    bool owner_is_gone;
    int32_t owner;          /* the thread that must move before this one can, or 0 */
    const char *owner_name; /* or NULL */
    bool knows_taken;
    uint32_t taken; /* the frame, in the dump's `names`, in which the owner took it */
    int32_t child;  /* the process, or 0 */
};

/* "lock", "queue_get" and so on. Scripts rely on these. */
const char *sw_wait_kind_name(enum sw_wait_kind kind);

/* The caller frees these texts, which are not printable yet. */

/* `"name" (tid)`, or `thread tid`. */
char *sw_wait_thread_text(const char *name, int32_t tid);

/* `waits for Lock b, held by "right" (12) since job.py:7`. `with_address` is for namesakes. */
char *sw_wait_text(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                   bool with_address);
