/* The processes and threads that are being recorded, as they come and go. Nothing is traced to
 * learn of them. */
#pragma once

#include "capture/agent/candidates.h"
#include "capture/orphans.h"
#include "capture/roster.h"
#include "os/births.h"

struct sw_family {
    struct sw_session *session;
    struct sw_map processes, threads; /* by id */
    struct sw_roster roster;
    struct sw_births births;
    struct sw_orphans orphans;
    struct sw_candidates candidates; /* the agent's: processes that are not Python wait there */
    sw_pids newcomers, unseen; /* the second: ids that were given out but could not be judged yet */
    /* Optional: is told of each thread just before it is buried. */
    void (*note_end)(void *listener, struct sw_thread *thread);
    void *listener;
    bool has_listened, lost_track;
    uint64_t next_update_ns, next_listing_ns;
};

/* Starts with the session's process and all that belongs to it now. */
void sw_family_open(struct sw_family *family, struct sw_session *session);
void sw_family_close(struct sw_family *family);

/* A thread that may be too new to be known; NULL if it is not of the family. */
struct sw_thread *sw_family_meet(struct sw_family *family, pid_t tid);

/* Adds a process with all its threads. Returns NULL if it has ended. */
struct sw_process *sw_family_admit(struct sw_family *family, pid_t pid);

/* For our own process: whether only threads of ours keep it alive. */
bool sw_family_is_deserted(struct sw_family *family);

/* The quick half of an update, which may be done earlier in the same tick. Adds to the roster's
 * active threads, and removes none. */
void sw_family_listen(struct sw_family *family);

/* Adds what has been born, and makes active what has woken, since the last call. `running` is how
 * many threads are known to run. */
void sw_family_update(struct sw_family *family, size_t running);

/* Sends every thread's open span as far as it is known, between ticks. */
void sw_family_flush(struct sw_family *family);

/* Warns if the launched command has ended, and a fork of it goes on. */
void sw_family_note_daemon(struct sw_family *family);

/* Removes a thread that has ended, and its process with its last one. */
void sw_family_bury(struct sw_family *family, struct sw_thread *thread);

static inline struct sw_thread *sw_family_thread(const struct sw_family *family, pid_t tid)
{
    return sw_map_get_pointer(&family->threads, tid);
}

static inline struct sw_process *sw_family_process(const struct sw_family *family, pid_t pid)
{
    return sw_map_get_pointer(&family->processes, pid);
}
