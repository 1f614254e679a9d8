#include "cli/files.h"

#include "cli/messages.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool sw_inputs_check(char *const *paths, struct sw_error *error)
{
    size_t count = 0;
    for (; *paths; paths++)
        count += strcmp(*paths, "-") == 0;
    return count < 2 || sw_fail(error, "standard input (`-`) can be read only once");
}

int sw_input_open(const char *path, struct sw_error *error)
{
    bool is_named = strcmp(path, "-") != 0;
    if (!is_named && isatty(STDIN_FILENO)) {
        sw_fail(error, "standard input is a terminal; pipe a profile into it, or name a file");
        return -1;
    }
    int fd = is_named ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (fd < 0)
        sw_fail_errno(error, "cannot open %s", path);
    return fd;
}

bool sw_input_read(const char *path, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *error)
{
    SW_AUTO_FD int fd = sw_input_open(path, error);
    struct sw_input input = {.fd = fd};
    bool read = fd >= 0 && sw_input_read_opened(&input, path, detail, profile, error);
    sw_input_close(&input);
    return read;
}

bool sw_input_read_opened(struct sw_input *input, const char *path, enum sw_detail detail,
                          struct sw_profile *profile, struct sw_error *error)
{
    bool is_named = strcmp(path, "-") != 0;
    struct sw_reading reading = {input, is_named ? path : NULL, detail, .profile = profile};
    path = sw_input_name(path);
    struct sw_error cause;
    bool read = sw_format_read(&reading, &cause);
    struct sw_error warning = reading.warning;
    sw_reading_end(&reading);
    if (!read) {
        sw_profile_free(profile);
        return sw_fail(error, "%s: %s", path, cause.message);
    }
    if (warning.code && !profile->spans.count) {
        sw_profile_free(profile);
        return sw_fail(error, "%s: %s", path, warning.message);
    }
    if (warning.message[0])
        sw_say("warning: %s: %s", path, warning.message);
    return true;
}

bool sw_output_is_standard(const char *name)
{
    return name && sw_output_place_descriptor(name) == STDOUT_FILENO;
}

void sw_say_omission(const struct sw_destination *destination)
{
    struct sw_error warning = {0};
    sw_destination_note_omission(destination, &warning);
    sw_say_warning(&warning);
}
