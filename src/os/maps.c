#include "os/maps.h"

#include "base/path.h"
#include "os/proc.h"
#include "os/untrusted_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

static struct sw_mapping parse_line(char *line)
{
    struct sw_mapping mapping = {0};
    mapping.start = take_number(&line, 16);
    mapping.end = take_number(&line, 16);
    mapping.executable = strnlen(line, 4) == 4 && line[2] == 'x';
    line += strnlen(line, 4);
    mapping.file_offset = take_number(&line, 16);
    unsigned major = take_number(&line, 16);
    mapping.device = makedev(major, take_number(&line, 16));
    mapping.inode = take_number(&line, 10);
    line += strspn(line, " ");
    line[sw_path_undeleted_length(line)] = '\0';
    mapping.path = line;
    return mapping;
}

bool sw_maps_read(struct sw_maps *maps, pid_t pid)
{
    *maps = (struct sw_maps){.text = sw_proc_read_all(pid, "maps")};
    for (char *rest = maps->text; rest && *rest;)
        SW_VECTOR_PUSH(&maps->mappings, parse_line(strsep(&rest, "\n")));
    return maps->text != NULL;
}

void sw_maps_free(struct sw_maps *maps)
{
    SW_VECTOR_FREE(&maps->mappings);
    free(maps->text);
    maps->text = NULL;
}

const struct sw_mapping *sw_maps_find(const struct sw_maps *maps, uint64_t address)
{
    SW_VECTOR_EACH (mapping, &maps->mappings)
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    return NULL;
}

static int open_regular(const char *path, uint64_t wanted_inode)
{
    SW_AUTO_FD int handle = sw_untrusted_pin(-1, path, 0);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || (wanted_inode && status.st_ino != wanted_inode))
        return -1;
    return sw_untrusted_open_pinned(handle);
}

int sw_mapping_open(pid_t pid, const struct sw_mapping *mapping)
{
    char link[80];
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
             mapping->end);
    int fd = open_regular(link, mapping->inode);
    SW_AUTO_FREE char *rooted = sw_format_text("/proc/%d/root%s", pid, mapping->path);
    if (fd < 0)
        fd = open_regular(rooted, mapping->inode);
    if (fd < 0) /* under chroot, paths are given from our root */
        fd = open_regular(mapping->path, mapping->inode);
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (fd < 0)
        fd = open_regular(link, mapping->inode);
    /* Some overlay file systems show one inode number in the maps and another to stat. */
    return fd >= 0 ? fd : open_regular(rooted, 0);
}
