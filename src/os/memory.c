#include "os/memory.h"

#include "base/alloc.h"

#include <errno.h>
#include <sys/uio.h>

enum {
    RANGES_PER_CALL = 256
};

/* Returns how many ranges are settled: the kernel stops at the first byte that it cannot read. */
static size_t read_some(pid_t pid, struct sw_memory_range *ranges, size_t count)
{
    struct iovec local[RANGES_PER_CALL];
    struct iovec remote[RANGES_PER_CALL];
    for (size_t i = 0; i < count; i++) {
        local[i] = (struct iovec){ranges[i].buffer, ranges[i].size};
        remote[i] = (struct iovec){(void *)(uintptr_t)ranges[i].address, ranges[i].size};
        ranges[i].copied = 0;
    }
    ssize_t result = process_vm_readv(pid, local, count, remote, count, 0);
    if (result < 0 && errno != EFAULT)
        return count;
    size_t left = result < 0 ? 0 : (size_t)result;
    for (size_t i = 0; i < count; i++) {
        ranges[i].copied = SW_MIN(left, ranges[i].size);
        left -= ranges[i].copied;
        if (ranges[i].copied < ranges[i].size)
            return i + 1;
    }
    return count;
}

static void read_process(struct sw_memory *memory, struct sw_memory_range *ranges, size_t count)
{
    for (size_t done = 0; done < count;)
        done += read_some(memory->pid, ranges + done, SW_MIN(count - done, RANGES_PER_CALL));
}

static bool read_one(struct sw_reader *reader, uint64_t address, void *buffer, size_t size)
{
    struct sw_memory_range range = {address, buffer, size, 0};
    sw_memory_read_ranges((struct sw_memory *)reader, &range, 1);
    return range.copied == size;
}

struct sw_memory sw_memory_of(sw_range_reader *read_ranges, pid_t pid, void *source)
{
    return (struct sw_memory){{.read = read_one}, read_ranges, pid, source};
}

struct sw_memory sw_memory_of_process(pid_t pid)
{
    return sw_memory_of(read_process, pid, NULL);
}
