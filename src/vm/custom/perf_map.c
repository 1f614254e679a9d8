#include "vm/custom/perf_map.h"

#include "base/clock.h"
#include "base/map.h"
#include "os/proc.h"
#include "os/untrusted_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLOCK_SLACK_NS (100 * SW_MILLISECOND) /* both kinds of time stamp are coarse */

enum {
    LINE_LIMIT = 64 << 10,
    FILE_LIMIT = 1 << 30,
    TAIL_SIZE = 64,
};

/* On the clock that files go by; 0 if unknown. */
static uint64_t start_of(pid_t pid)
{
    char text[1024];
    if (sw_proc_read(pid, "stat", text, sizeof text) <= 0)
        return 0;
    const char *field = sw_proc_find_field(text, SW_PROC_START_TICKS);
    uint64_t since_boot_ns = strtoull(field, NULL, 10) * (SW_SECOND / sysconf(_SC_CLK_TCK));
    return sw_clock_read(CLOCK_REALTIME) - sw_clock_read(CLOCK_BOOTTIME) + since_boot_ns;
}

/* Names the file without opening it. A /tmp that is a link must not lead out of the root. */
static int locate(pid_t pid, pid_t inner_pid)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/root", pid);
    SW_AUTO_FD int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    snprintf(path, sizeof path, "tmp/perf-%d.map", inner_pid);
    return root < 0 ? -1 : sw_untrusted_pin(root, path, O_NOFOLLOW);
}

bool sw_perf_map_open(struct sw_perf_map *map, pid_t pid)
{
    struct sw_proc_status thread, process;
    if (!sw_proc_status(pid, &thread) || !sw_proc_status(thread.process, &process))
        return false;
    SW_AUTO_FD int place = locate(pid, process.inner_id);
    struct stat file;
    /* Anybody can put a file there, and one may be left from an earlier process of this id. */
    if (place < 0 || fstat(place, &file) < 0 || file.st_nlink != 1 ||
        (file.st_uid && file.st_uid != thread.user) ||
        sw_timespec_ns(file.st_mtim) + CLOCK_SLACK_NS < start_of(thread.process))
        return false;
    *map = (struct sw_perf_map){.fd = sw_untrusted_open_pinned(place)};
    map->is_open = map->fd >= 0;
    return map->is_open;
}

void sw_perf_map_close(struct sw_perf_map *map)
{
    if (map->is_open)
        close(map->fd);
    map->is_open = false;
}

static bool take_number(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks;
}

static void read_line(char *line, char *end, sw_perf_map_visitor *visit, void *context)
{
    uint64_t start, size;
    end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
    if (take_number(&line, &start) && take_number(&line, &size) && *line)
        visit(context, start, size, line);
}

static uint64_t hash_tail(const struct sw_perf_map *map)
{
    char tail[TAIL_SIZE] = {0};
    size_t size = SW_MIN(map->offset, sizeof tail);
    return pread(map->fd, tail, size, (off_t)(map->offset - size)) > 0 ? sw_hash_bytes(tail, size)
                                                                       : 0;
}

/* Returns whether it got any further. */
static bool read_block(struct sw_perf_map *map, char *block, sw_perf_map_visitor *visit,
                       void *context)
{
    ssize_t size = pread(map->fd, block, LINE_LIMIT, (off_t)map->offset);
    char *line = block;
    for (char *end; size > 0 && (end = memchr(line, '\n', block + size - line)); line = end + 1) {
        if (!map->is_in_long_line)
            read_line(line, end, visit, context);
        map->is_in_long_line = false;
    }
    if (line == block && size == LINE_LIMIT) {
        map->is_in_long_line = true;
        line += size;
    }
    map->offset += line - block;
    return line > block;
}

void sw_perf_map_read(struct sw_perf_map *map, sw_perf_map_visitor *visit, void *context)
{
    struct stat file;
    if (!map->is_open || fstat(map->fd, &file) < 0)
        return;
    if ((uint64_t)file.st_size != map->size_seen ||
        sw_timespec_ns(file.st_mtim) != map->changed_ns) {
        map->size_seen = file.st_size;
        map->changed_ns = sw_timespec_ns(file.st_mtim);
        if (hash_tail(map) != map->tail_hash)
            map->offset = map->is_in_long_line = 0;
        SW_AUTO_FREE char *block = sw_resize(NULL, LINE_LIMIT, 1);
        while (map->offset < SW_MIN(map->size_seen, FILE_LIMIT) &&
               read_block(map, block, visit, context))
            ;
        map->tail_hash = hash_tail(map);
    }
    if (!file.st_nlink)
        sw_perf_map_close(map);
}
