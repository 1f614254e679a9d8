#include "capture/jit_source.h"

#include "base/sort.h"
#include "binary/debug_file.h"
#include "capture/source_file.h"
#include "jitlog/source.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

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
    int fd = sw_open_file_within(-1, path);
    const char *slash = log_path ? strrchr(log_path, '/') : NULL;
    if (fd >= 0 || *path == '/' || !slash)
        return fd;
    SW_AUTO_FREE char *beside = sw_format_text("%.*s/%s", (int)(slash - log_path), log_path, path);
    return sw_open_file_within(-1, beside);
}

static struct sw_source_file load(const char *path, const char *log_path)
{
    SW_AUTO_FD int fd = *path && *path != '<' ? open_source(path, log_path) : -1;
    if (fd < 0 || (fnmatch("*.py", path, 0) != 0 && !is_script(fd)))
        return (struct sw_source_file){0};
    return sw_source_file_read(fd);
}

void sw_jit_source_from_disk(struct sw_jit_forest *forest, const char *log_path)
{
    struct wanted {
        uint64_t file;
        uint32_t line;
    };
    SW_VECTOR(struct wanted) lines = {0};
    SW_VECTOR_EACH (place, &forest->places)
        if (place->line && !sw_jit_source_line(forest, place->file, place->line))
            SW_VECTOR_PUSH(&lines, (struct wanted){place->file, place->line});
    SW_VECTOR_SORT_BY(&lines, file);
    struct sw_source_file file = {0};
    SW_VECTOR_EACH (wanted, &lines) {
        if (wanted == lines.items || wanted->file != wanted[-1].file) {
            sw_source_file_free(&file);
            file = load(sw_jit_text(forest, wanted->file), log_path);
        }
        SW_AUTO_FREE char *text = sw_source_file_line(&file, (int32_t)wanted->line);
        if (text)
            sw_jit_source_add(forest, wanted->file, wanted->line, text, strlen(text));
    }
    sw_source_file_free(&file);
    SW_VECTOR_FREE(&lines);
}
