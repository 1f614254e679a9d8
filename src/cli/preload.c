#include "cli/preload.h"

#include "base/alloc.h"
#include "tap/board.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libstackweave-tap.so"

/* It is beside the program in a build, and in a folder of its own once installed. */
static char *find_library(void)
{
    static const char *const folders[] = {".", "../lib/stackweave"};
    SW_AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    const char *own = program ? dirname(program) : ".";
    char *found = NULL;
    for (size_t i = 0; i < SW_COUNT(folders) && !found; i++) {
        SW_AUTO_FREE char *path = sw_format_text("%s/%s/" LIBRARY, own, folders[i]);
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

bool sw_preload_prepare(struct sw_recorder_options *options, struct sw_error *error)
{
    SW_AUTO_FREE char *library = find_library();
    if (!library)
        return sw_fail(error, "the signal engine needs " LIBRARY ", which is not beside this "
                              "program or in ../lib/stackweave; build or install it again");
    if (strpbrk(library, " :"))
        return sw_fail(error,
                       "%s cannot be preloaded, since its path has a space or a colon; "
                       "move stackweave, or use another engine",
                       library);
    int fd;
    options->board = sw_board_create(&fd, options->rate_hz, options->native);
    if (!options->board)
        return sw_fail_errno(error, "cannot make the memory that samples pass through");
    SW_AUTO_FREE char *path = sw_format_text("/proc/%d/fd/%d", getpid(), fd);
    setenv(SW_BOARD_VARIABLE, path, 1);
    add_to_list("LD_PRELOAD", library);
    /* Or a program that was built with ASan would refuse to start. */
    add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}
