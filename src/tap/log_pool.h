/* Shared memory through which the JIT logs of any number of processes reach the recorder.
 *
 * A writer claims a free block and fills it; the recorder takes a block whenever no write to it is
 * under way. Nobody waits for anybody, so a process that is killed or stopped holds up no other,
 * and a writer that finds no free block ends its log. Each side distrusts what the other wrote. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SW_LOG_POOL_VARIABLE "STACKWEAVE_JITLOG"
#define SW_LOG_POOL_MAGIC UINT64_C(0x316c6f6f706a7773)

enum {
    SW_LOG_BLOCKS = 16384,
    SW_LOG_BLOCK_ROOM = 4040,
    SW_LOG_CUTS = 256,
};

/* The low bits of a block's state. Above them is the number of the log that has it. */
enum sw_log_phase {
    SW_LOG_FREE,
    SW_LOG_WRITING,
    SW_LOG_RESTING,
    SW_LOG_TAKEN,
    SW_LOG_PHASES,
};

struct sw_log_heading {
    uint64_t offset;            /* in what its process wrote itself */
    uint64_t inherited;         /* the size of the parent's whole log at the fork */
    uint64_t time_ns;           /* of the first write, on the monotonic clock */
    uint64_t compiled_until_ns; /* the last write that is part of compiling a trace, or 0 */
    uint32_t log, parent;       /* numbers from 1 */
    int32_t pid;
    uint32_t size;
    uint64_t opens_trace;
};

struct sw_log_block {
    struct sw_log_heading heading;
    uint8_t bytes[SW_LOG_BLOCK_ROOM];
};

struct sw_log_pool {
    uint64_t magic;
    atomic_bool is_closed;
    _Atomic uint32_t log_count, cut_count;
    _Atomic uint32_t cuts[SW_LOG_CUTS]; /* logs that found no room */
    _Atomic uint32_t states[SW_LOG_BLOCKS];
    _Alignas(4096) struct sw_log_block blocks[SW_LOG_BLOCKS];
};

static inline uint32_t sw_log_state(uint32_t log, enum sw_log_phase phase)
{
    return log * SW_LOG_PHASES + phase;
}
