#include "api/settings.h"

#include "api/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define KNOWN_FLAGS (2 * (uint64_t)STACKWEAVE_NO_LINE_NUMBERS - 1)

enum {
    USUAL_RATE_HZ = 1000,
    FIRST_SIZE = offsetof(struct stackweave_options, fd) + sizeof(int), /* of the first version */
    LARGEST_SIZE = 4096,
};

/* A program that was built for a later version is served, unless it sets what we do not know. */
static bool copy_known(const struct stackweave_options *given, struct stackweave_options *known,
                       struct sw_error *error)
{
    if (!given || given->size < FIRST_SIZE || given->size > LARGEST_SIZE)
        return sw_fail(error, "the options are not set up; begin with STACKWEAVE_OPTIONS_INIT");
    memcpy(known, given, SW_MIN(given->size, sizeof *known));
    for (size_t i = sizeof *known; i < given->size; i++)
        if (((const char *)given)[i])
            return sw_fail(error, "an option is set that version " SW_VERSION " does not have");
    return true;
}

static bool check(const struct stackweave_options *options, struct sw_error *error)
{
    uint64_t flags = options->flags;
    if (flags & ~KNOWN_FLAGS)
        return sw_fail(error, "version " SW_VERSION " does not have the flags %#" PRIx64,
                       flags & ~KNOWN_FLAGS);
    if (flags & STACKWEAVE_FUNCTION && flags & STACKWEAVE_NO_LINE_NUMBERS)
        return sw_fail(error, "STACKWEAVE_FUNCTION cannot be used with STACKWEAVE_NO_LINE_NUMBERS");
    if (flags & STACKWEAVE_INTERNALS && flags & STACKWEAVE_NO_NATIVE)
        return sw_fail(error, "STACKWEAVE_INTERNALS cannot be used with STACKWEAVE_NO_NATIVE");
    if (options->rate_hz > SW_HIGHEST_RATE_HZ)
        return sw_fail(error, "the rate must be from 1 to %d, not %" PRIu32, SW_HIGHEST_RATE_HZ,
                       options->rate_hz);
    if (options->path && options->fd > 0)
        return sw_fail(error, "the output is given both as a path and as a descriptor");
    if (options->path ? !options->path[0] : options->fd <= 0)
        return sw_fail(error, "there is no output; give a path, or a descriptor above 0");
    return true;
}

static struct sw_filter filter_of(uint64_t flags)
{
    struct sw_filter filter = {
        .no_native = flags & STACKWEAVE_NO_NATIVE,
        .internals = flags & STACKWEAVE_INTERNALS,
        .full_filenames = flags & STACKWEAVE_FULL_FILENAMES,
        .thread_roots = flags & STACKWEAVE_THREADS,
        .await_chains = flags & STACKWEAVE_ASYNC,
    };
    if (flags & STACKWEAVE_FUNCTION)
        filter.lines = SW_LINES_FIRST;
    if (flags & STACKWEAVE_NO_LINE_NUMBERS)
        filter.lines = SW_LINES_NONE;
    return filter;
}

static bool translate(const struct stackweave_options *options, struct sw_settings *settings,
                      struct sw_error *error)
{
    struct sw_filter filter = filter_of(options->flags);
    if (options->mode && !sw_mode_find(options->mode, &filter.mode, error))
        return false;
    struct sw_recorder_options recorder = {
        .pid = getpid(),
        .engine = "signal",
        .rate_hz = options->rate_hz ? options->rate_hz : USUAL_RATE_HZ,
        .mode = options->mode ? filter.mode : SW_MODE_WALL,
        .native = !filter.no_native,
        .internals = filter.internals,
        .tasks = filter.await_chains,
        .memory = options->flags & STACKWEAVE_MEMORY,
        .source = !(options->flags & STACKWEAVE_NO_SOURCE),
    };
    *settings = (struct sw_settings){
        .recorder = recorder,
        .filter = filter,
        .format = sw_format_choose_by(options->format, options->path, "the format option", error),
        .path = options->path,
        .fd = options->fd,
        .begins_paused = options->flags & STACKWEAVE_PAUSED,
    };
    return settings->format != NULL;
}

bool sw_settings_read(const struct stackweave_options *options, struct sw_settings *settings,
                      struct sw_error *error)
{
    struct stackweave_options known = {0};
    if (copy_known(options, &known, error) && check(&known, error) &&
        translate(&known, settings, error))
        return true;
    error->code = EINVAL;
    return false;
}
