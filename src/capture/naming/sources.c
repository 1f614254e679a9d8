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

/* Once the process has ended, our own files are the best guess. */
static char *our_path_to(pid_t pid, const char *path)
{
    char base[32];
    snprintf(base, sizeof base, "/proc/%d/%s/", pid, path[0] == '/' ? "root" : "cwd");
    return sw_format_text("%s%s", access(base, F_OK) == 0 ? base : "", path);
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
    SW_AUTO_FREE char *name =
        sw_format_text("%.*s/__init__.py", (int)SW_MIN(length, PATH_MAX), folder);
    SW_AUTO_FREE char *path = our_path_to(pid, name);
    kind = access(path, F_OK) == 0 ? PACKAGE : PLAIN;
    sw_map_put(&sources->folders, key, kind);
    return kind == PACKAGE;
}

static uint64_t hash_text(const char *text)
{
    return sw_hash_bytes(text, strlen(text));
}

/* The same for every spelling of one file's path, as long as the file is there. Never 0. */
static uint64_t identify(pid_t pid, const char *path)
{
    SW_AUTO_FREE char *ours = our_path_to(pid, path);
    struct stat file;
    return 1 | (stat(ours, &file) == 0 ? sw_hash_word(sw_hash_word(file.st_dev) + file.st_ino)
                                       : hash_text(path));
}

static const char *shorten(struct sw_sources *sources, pid_t pid, const char *path)
{
    const char *slash = path[0] == '<' ? NULL : strrchr(path, '/');
    while (slash && slash > path && is_package(sources, pid, path, slash - path))
        slash = memrchr(path, '/', slash - path);
    return slash ? slash + 1 : path;
}

/* Views add up what reads the same, so a second `utils.py` gets enough folders to differ. */
static const char *tell_apart(struct sw_sources *sources, pid_t pid, const char *path,
                              const char *tail)
{
    uint64_t identity = identify(pid, path), holder;
    while ((holder = sw_map_get(&sources->holders, hash_text(tail))) && holder != identity &&
           tail > path) {
        const char *slash = memrchr(path, '/', tail - 1 - path);
        tail = slash ? slash + 1 : path;
    }
    if (!holder)
        sw_map_put(&sources->holders, hash_text(tail), identity);
    return tail;
}

struct sw_source sw_sources_describe(struct sw_sources *sources, pid_t pid, const char *path)
{
    struct sw_source source = {0};
    for (size_t i = 0; i < SW_COUNT(library_patterns); i++)
        source.is_library |= fnmatch(library_patterns[i], path, 0) == 0;
    uint64_t key = hash_text(path), start = sw_map_get(&sources->short_starts, key);
    if (start && start <= strlen(path) + 1) {
        source.short_path = path + start - 1;
        return source;
    }
    source.short_path = shorten(sources, pid, path);
    /* Two installations of a library are meant to add up. */
    if (!source.is_library && path[0] != '<')
        source.short_path = tell_apart(sources, pid, path, source.short_path);
    sw_map_put(&sources->short_starts, key, source.short_path - path + 1);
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
    sw_map_free(&sources->short_starts);
    sw_map_free(&sources->holders);
}
