#include "capture/naming/jit_source.h"

#include "base/sort.h"
#include "capture/naming/source_file.h"
#include "jitlog/source.h"
#include "os/untrusted_file.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct wanted {
    uint64_t file;
    uint32_t line;
};

struct search {
    struct sw_jit_forest *forest;
    const char *log_path;
    time_t log_time; /* 0 if it is not known */
    struct sw_error *warning;
};

static bool is_script(int fd)
{
    char start[128] = "";
    if (pread(fd, start, sizeof start - 1, 0) < 2 || strncmp(start, "#!", 2) != 0)
        return false;
    start[strcspn(start, "\n")] = 0;
    return strstr(start, "python") || strstr(start, "pypy");
}

static int open_source(const char *path, const char *log_path)
{
    int fd = sw_untrusted_open(-1, path);
    const char *slash = log_path ? strrchr(log_path, '/') : NULL;
    if (fd >= 0 || *path == '/' || !slash)
        return fd;
    SW_AUTO_FREE char *beside = sw_format_text("%.*s/%s", (int)(slash - log_path), log_path, path);
    return sw_untrusted_open(-1, beside);
}

/* An embedded line has spaces for the tabs of its indentation. */
static bool agrees(const struct sw_source_file *file, uint32_t line, const char *known)
{
    SW_AUTO_FREE char *text = sw_source_file_line(file, (int32_t)line);
    return text && strcmp(text + strspn(text, " \t"), known + strspn(known, " \t")) == 0;
}

/* The lines are all of one file. */
static void read_file(const struct search *search, const struct wanted *lines, size_t count)
{
    struct sw_jit_forest *forest = search->forest;
    const char *path = sw_jit_text(forest, lines->file);
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        known += sw_jit_source_line(forest, lines->file, lines[i].line) != NULL;
    if (known == count || !*path || *path == '<')
        return;
    SW_AUTO_FD int fd = open_source(path, search->log_path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || (fnmatch("*.py", path, 0) != 0 && !is_script(fd)))
        return;
    struct sw_source_file file = sw_source_file_read(fd);
    bool is_same = true;
    for (size_t i = 0; i < count && is_same; i++) {
        const char *text = sw_jit_source_line(forest, lines->file, lines[i].line);
        is_same = !text || agrees(&file, lines[i].line, text);
    }
    for (size_t i = 0; i < count && is_same; i++) {
        SW_AUTO_FREE char *text = sw_source_file_line(&file, (int32_t)lines[i].line);
        if (text)
            sw_jit_source_add(forest, lines->file, lines[i].line, text, strlen(text));
    }
    sw_source_file_free(&file);
    if (!known && search->log_time && status.st_mtime > search->log_time)
        sw_fail(search->warning, "%.600s is newer than the log, so its lines may have moved", path);
}

static void read_files(const struct search *search)
{
    SW_VECTOR(struct wanted) lines = {0};
    SW_VECTOR_EACH (place, &search->forest->places)
        if (place->line)
            SW_VECTOR_PUSH(&lines, (struct wanted){place->file, place->line});
    SW_VECTOR_SORT_BY(&lines, file);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].file == lines.items[first].file)
            end++;
        read_file(search, lines.items + first, end - first);
    }
    SW_VECTOR_FREE(&lines);
}

void sw_jit_source_from_disk(struct sw_jit_forest *forest, const char *log_path,
                             struct sw_error *warning)
{
    struct stat status;
    bool is_dated = log_path && stat(log_path, &status) == 0 && S_ISREG(status.st_mode);
    if (warning)
        *warning = (struct sw_error){0};
    read_files(&(struct search){forest, log_path, is_dated ? status.st_mtime : 0, warning});
}
