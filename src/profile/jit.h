/* What a profile keeps of a JIT: each process's log as it was written, and the places in generated
 * code where samples were taken. jitlog/join.h makes sense of the one with the other. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    SW_JIT_LOG_LIMIT = 1 << 30, /* bytes of all of a profile's logs together */
};

/* The bytes from `offset` on were written at that time or later. */
struct sw_jit_stamp {
    uint64_t time_ns, offset;
};

struct sw_jit_log {
    int32_t pid;       /* 0 if it is not known */
    uint32_t parent;   /* + 1: an earlier log, which this one continues after a fork */
    uint64_t inherited; /* how much of that one, with what it inherited itself, comes first */
    uint64_t start_ns;
    bool is_cut; /* its process wrote more than could be kept */
    SW_VECTOR(uint8_t) bytes;
    SW_VECTOR(struct sw_jit_stamp) stamps; /* offsets are in `bytes` */
};

/* Until it is joined, it has only its address. It has no padding, so sites compare as bytes. */
struct sw_jit_site {
    uint64_t address;
    uint64_t trace; /* its id in the log */
    uint32_t log;   /* + 1 */
    uint32_t operation; /* + 1, in the trace's `asm` stage; 0 if it is in none */
};

struct sw_profile;

/* Returns the index + 1 of the equal site, which it adds if there is none. */
uint32_t sw_profile_jit_site(struct sw_profile *profile, const struct sw_jit_site *site);

/* Each returns a hidden marker frame. */
uint32_t sw_profile_jit_marker(struct sw_profile *profile, const char *name,
                               const struct sw_jit_site *site);
uint32_t sw_profile_jit_address(struct sw_profile *profile, uint64_t address);

void sw_jit_log_append(struct sw_jit_log *log, uint64_t time_ns, const void *bytes, size_t size);

/* With what it inherited. The caller frees it. */
uint8_t *sw_profile_whole_jit_log(const struct sw_profile *profile, size_t log, size_t *size);

/* How much of the whole log had been written by then, at most. */
uint64_t sw_jit_log_size_at(const struct sw_jit_log *log, uint64_t time_ns);

void sw_profile_free_jit(struct sw_profile *profile);
