/* Follows /tmp/perf-PID.map, in which a program names the code that it generates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A zeroed one has no file. */
struct sw_perf_map {
    bool is_open;
    int fd;
    bool is_in_long_line;
    uint64_t offset;    /* of the first line that has not been read whole */
    uint64_t tail_hash; /* of the bytes before it, which tell whether it was written anew */
    uint64_t size_seen, changed_ns;
};

/* Looks in the process's own /tmp, under its own pid. Takes only a plain file, and no link, that
 * belongs to its user or to root and has been written since it started. Never blocks. */
bool sw_perf_map_open(struct sw_perf_map *map, pid_t pid);

typedef void sw_perf_map_visitor(void *context, uint64_t start, uint64_t size, const char *name);

/* Shows the whole lines that are new. Closes a file that has been removed. */
void sw_perf_map_read(struct sw_perf_map *map, sw_perf_map_visitor *visit, void *context);

void sw_perf_map_close(struct sw_perf_map *map);
