#include "capture/naming/sources.h"

#include "base/alloc.h"
#include "os/proc.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PLAIN = 1,
    PACKAGE
};

static const char *const library_patterns[] = {
    "*/site-packages/*",      "*/dist-packages/*", "*/lib/python[23].*/*",
    "*/lib64/python[23].*/*", "<frozen *>",        "*/lib/pypy[23].*/*",
    "*/lib-python/[23]*/*",   "*/lib_pypy/*",      "<builtin>/*",
};

int sw_sources_root(struct sw_sources *sources, pid_t pid)
{
    char path[48];
    struct stat mounts;
    struct stat root;
    snprintf(path, sizeof path, "/proc/%d/ns/mnt", pid);
    if (stat(path, &mounts) < 0)
        return -1;
    snprintf(path, sizeof path, "/proc/%d/root", pid);
    if (stat(path, &root) < 0)
        return -1;
    uint64_t key = sw_hash_word(mounts.st_ino) ^ root.st_ino;
    int fd = (int)sw_map_get(&sources->roots, key) - 1;
    if (fd < 0 && (fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0)
        sw_map_put(&sources->roots, key, fd + 1);
    return fd;
}

static bool is_package(struct sw_sources *sources, pid_t pid, const char *folder, size_t length)
{
    uint64_t key = sw_hash_bytes(folder, length);
    uint64_t kind = sw_map_get(&sources->folders, key);
    if (kind)
        return kind == PACKAGE;
    /* PyPy's standard library has an __init__.py at its top. */
    const char *slash = memrchr(folder, '/', length);
    if (slash && slash - folder >= 4 && strncmp(slash - 4, "/lib/pypy3.", 11) == 0)
        return false;
    char base[32];
    snprintf(base, sizeof base, "/proc/%d/%s/", pid, folder[0] == '/' ? "root" : "cwd");
    /* Once the process has ended, our own files are the best guess. */
    SW_AUTO_FREE char *path =
        sw_format_text("%s%.*s/__init__.py", access(base, F_OK) == 0 ? base : "",
                       (int)SW_MIN(length, PATH_MAX), folder);
    kind = access(path, F_OK) == 0 ? PACKAGE : PLAIN;
    sw_map_put(&sources->folders, key, kind);
    return kind == PACKAGE;
}

struct sw_source sw_sources_describe(struct sw_sources *sources, pid_t pid, const char *path)
{
    const char *slash = path[0] == '<' ? NULL : strrchr(path, '/');
    while (slash && slash > path && is_package(sources, pid, path, slash - path))
        slash = memrchr(path, '/', slash - path);
    struct sw_source source = {slash ? slash + 1 : path, false};
    for (size_t i = 0; i < SW_COUNT(library_patterns); i++)
        source.is_library |= fnmatch(library_patterns[i], path, 0) == 0;
    return source;
}

static void look_at_process(struct sw_sources *sources, pid_t pid)
{
    char link[48], folder[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    int root_fd = sw_sources_root(sources, pid);
    if (root_fd < 0 || readlink(link, folder, sizeof folder - 1) < 0)
        return;
    sources->root_fd = root_fd;
    free(sources->working_folder);
    sources->working_folder = sw_copy_text(folder);
}

void sw_sources_locate(struct sw_sources *sources, pid_t pid, struct sw_owner owner,
                       const struct sw_profile *profile, uint32_t file)
{
    if (sw_map_get(&sources->lines.by_file, file))
        return;
    look_at_process(sources, sw_proc_living_thread(pid));
    /* For a process that has ended, the best guess is its family's view, and then our own. */
    if (!sources->working_folder) {
        sources->root_fd = -1;
        sources->working_folder = sw_copy_text(".");
    }
    struct sw_file_scope scope = {sources->root_fd, owner};
    sw_source_lines_locate(&sources->lines, profile, file, scope, sources->working_folder);
}

void sw_sources_free(struct sw_sources *sources)
{
    sw_source_lines_free(&sources->lines);
    free(sources->working_folder);
    SW_MAP_EACH (entry, &sources->roots)
        close((int)entry->value - 1);
    sw_map_free(&sources->roots);
    sw_map_free(&sources->folders);
}
