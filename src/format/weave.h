/* The numbers of the .weave format, which its writer and reader share. docs/weave-format.md
 * describes it. None of them may ever change its meaning. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

#define SW_WEAVE_MAGIC "\x89WEAVE\r\n"

enum {
    SW_WEAVE_VERSION = 1,
    SW_WEAVE_MAGIC_SIZE = 8,
    SW_WEAVE_HEADER_SIZE = 12,
    SW_WEAVE_CHUNK_HEADER_SIZE = 16,
    SW_WEAVE_CHECKSUM_OFFSET = 12,
    SW_WEAVE_CHUNK_LIMIT = 16 << 20,
    SW_WEAVE_STRING_LIMIT = 64 << 10,
};

enum sw_weave_chunk {
    SW_WEAVE_CHUNK_RECORDS = 1,
    SW_WEAVE_CHUNK_END = 2,
};

enum sw_weave_encoding {
    SW_WEAVE_PLAIN = 0,
    SW_WEAVE_ZLIB = 1,
};

enum sw_weave_record {
    SW_WEAVE_STRING = 1,
    SW_WEAVE_FRAME = 2,
    SW_WEAVE_STACK = 3,
    SW_WEAVE_FORGET_STACKS = 4,
    SW_WEAVE_PROCESS = 5,
    SW_WEAVE_THREAD = 6,
    SW_WEAVE_SPAN = 7,
    SW_WEAVE_RECORDING = 8,
    SW_WEAVE_COUNTERS = 9,
    SW_WEAVE_TASK_SPAN = 10,
    SW_WEAVE_SOURCE_LINE = 11,
    SW_WEAVE_MEMORY = 12,
    SW_WEAVE_RISE = 13,
    SW_WEAVE_JIT_LOG = 14,
    SW_WEAVE_JIT_BYTES = 15,
    SW_WEAVE_JIT_SPOT = 16,
    SW_WEAVE_JIT_COMPILATION = 17,
    SW_WEAVE_LABEL = 20,
    SW_WEAVE_PROCESS_LABEL = 21,
    SW_WEAVE_SPAN_COLUMNS = 22,
    SW_WEAVE_TASK_SPAN_COLUMNS = 23,
};

enum sw_weave_mode {
    SW_WEAVE_MODE_WALL = 0,
    SW_WEAVE_MODE_CPU = 1,
    SW_WEAVE_MODE_GIL = 2,
};

static inline uint64_t sw_weave_zigzag(uint64_t step)
{
    return step << 1 ^ -(step >> 63);
}

static inline uint64_t sw_weave_step(uint64_t zigzag)
{
    return zigzag >> 1 ^ -(zigzag & 1);
}

static inline uint32_t sw_weave_checksum(const uint8_t *header, const uint8_t *payload, size_t size)
{
    uint32_t checksum = crc32(0, header, SW_WEAVE_CHECKSUM_OFFSET);
    return size ? crc32(checksum, payload, size) : checksum;
}
