#include "cli/preload.h"

#include "base/alloc.h"
#include "capture/naming/jit_pool.h"
#include "tap/board.h"
#include "tap/log_pool.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* It is beside the program in a build, and in a folder of its own once installed. */
static char *find_library(const char *name)
{
    static const char *const folders[] = {".", "../lib/stackweave"};
    SW_AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    const char *own = program ? dirname(program) : ".";
    char *found = NULL;
    for (size_t i = 0; i < SW_COUNT(folders) && !found; i++) {
        SW_AUTO_FREE char *path = sw_format_text("%s/%s/%s", own, folders[i], name);
        found = realpath(path, NULL);
    }
    return found;
}

static void add_to_list(const char *variable, const char *item)
{
    const char *others = getenv(variable);
    SW_AUTO_FREE char *list = others && *others ? sw_format_text("%s:%s", others, item) : NULL;
    setenv(variable, list ? list : item, 1);
}

/* `user` is what needs it. */
static bool preload(const char *name, const char *user, const char *way_out, struct sw_error *error)
{
    SW_AUTO_FREE char *library = find_library(name);
    if (!library)
        return sw_fail(error,
                       "%s needs %s, which is not beside this program or in ../lib/stackweave; "
                       "build or install it again",
                       user, name);
    if (strpbrk(library, " :"))
        return sw_fail(error,
                       "%s cannot be preloaded, since its path has a space or a colon; "
                       "move stackweave, or %s",
                       library, way_out);
    add_to_list("LD_PRELOAD", library);
    /* Or a program that was built with ASan would refuse to start. */
    add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

static void name_descriptor(const char *variable, int fd)
{
    SW_AUTO_FREE char *path = sw_format_text("/proc/%d/fd/%d", getpid(), fd);
    setenv(variable, path, 1);
}

bool sw_preload_prepare(struct sw_recorder_options *options, struct sw_error *error)
{
    if (!preload("libstackweave-tap.so", "the signal engine", "use another engine", error))
        return false;
    int fd;
    options->board = sw_board_create(&fd, options->rate_hz, options->native);
    if (!options->board)
        return sw_fail_errno(error, "cannot make the memory that samples pass through");
    name_descriptor(SW_BOARD_VARIABLE, fd);
    return true;
}

bool sw_preload_jitlog(struct sw_recorder_options *options, struct sw_error *error)
{
    if (!preload("libstackweave-jitlog.so", "--jitlog", "leave --jitlog out", error))
        return false;
    int fd;
    options->jit_pool = sw_jit_pool_create(&fd);
    if (!options->jit_pool)
        return sw_fail_errno(error, "cannot make the memory that the JIT log passes through");
    name_descriptor(SW_LOG_POOL_VARIABLE, fd);
    return true;
}
