/* What a profile keeps of a JIT: each process's log as it was written, and the spots in generated
 * code where samples were taken. jitlog/join.h makes sense of the one with the other. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

/* Of all of a profile's logs together. */
#define SW_JIT_BYTE_LIMIT (UINT64_C(1) << 30)
#define SW_JIT_INHERITED_LIMIT (UINT64_C(4) << 30)

/* The bytes from `offset` on were written at that time or later. */
struct sw_jit_stamp {
    uint64_t time_ns, offset;
};

/* The optimiser's and the assembler's work on one trace. Tracing, before it, writes no record. */
struct sw_jit_compilation {
    uint64_t time_ns, duration_ns;
    uint64_t position; /* of the trace in the whole log */
};

struct sw_jit_log {
    int32_t pid;        /* 0 if it is not known */
    uint32_t parent;    /* + 1: an earlier log, which this one continues after a fork */
    uint64_t inherited; /* how much of that one, with what it inherited itself, comes first */
    uint64_t start_ns;
    bool is_cut; /* its process wrote more than could be kept */
    SW_VECTOR(uint8_t) bytes;
    SW_VECTOR(struct sw_jit_stamp) stamps; /* offsets are in `bytes` */
    SW_VECTOR(struct sw_jit_compilation) compilations;
};

/* Until it is joined, it has only its address. It has no padding, so spots compare as bytes. */
struct sw_jit_spot {
    uint64_t address;
    uint64_t trace;     /* its id in the log */
    uint32_t log;       /* + 1 */
    uint32_t operation; /* + 1, in the trace's `asm` stage; 0 if it is in none */
};

struct sw_profile;
struct sw_profile_process;

/* Returns the index + 1 of the equal spot, which it adds if there is none. */
uint32_t sw_profile_jit_spot(struct sw_profile *profile, const struct sw_jit_spot *spot);

/* Each returns a hidden marker frame. */
uint32_t sw_profile_jit_marker(struct sw_profile *profile, const char *name,
                               const struct sw_jit_spot *spot);
uint32_t sw_profile_jit_address(struct sw_profile *profile, uint64_t address);

/* `log` has no bytes yet. Returns NULL if its parent lacks what it inherits. Past the limit it
 * inherits nothing, and is cut. */
struct sw_jit_log *sw_profile_add_jit_log(struct sw_profile *profile, struct sw_jit_log log);

/* Past the limit the log is cut, and takes no more. */
void sw_profile_extend_jit_log(struct sw_profile *profile, struct sw_jit_log *log, uint64_t time_ns,
                               const void *bytes, size_t size);

/* The "whole" log begins with what it inherited. */
static inline uint64_t sw_jit_log_size(const struct sw_jit_log *log)
{
    return log->inherited + log->bytes.count;
}

/* The caller frees it. */
uint8_t *sw_profile_whole_jit_log(const struct sw_profile *profile, size_t log, size_t *size);

/* How much of the whole log had been written by then, at most. */
uint64_t sw_jit_log_size_at(const struct sw_jit_log *log, uint64_t time_ns);

/* Appends `from`'s logs, `offset_ns` later. Each keeps its distance from the first. */
void sw_profile_copy_jit_logs(struct sw_profile *profile, const struct sw_profile *from,
                              uint64_t offset_ns);

/* Times then count from `from_ns`. The bytes stay, since code that was compiled earlier runs on. */
void sw_profile_clip_jit_logs(struct sw_profile *profile, uint64_t from_ns, uint64_t to_ns);

bool sw_process_is_pypy(const struct sw_profile *profile, const struct sw_profile_process *process);

void sw_profile_free_jit(struct sw_profile *profile);
