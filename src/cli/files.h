/* The files that a command reads and writes. An output appears whole or not at all. */
#pragma once

#include "api/formats.h"
#include "format/weave_reader.h"
#include "format/weave_writer.h"

#include <sys/types.h>

/* For a message: the path, or "standard input". */
const char *sw_input_name(const char *path);

/* Fails, as a wrong call, if standard input is named twice. `paths` ends with NULL. */
bool sw_inputs_check(char *const *paths, struct sw_error *error);

/* Says any warning itself. "-" is standard input. Damage that leaves no sample is a failure. */
bool sw_input_read(const char *path, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *error);

struct sw_destination {
    const struct sw_format *format;
    char *name; /* as the user knows it */
    /* Either a regular file that a rename will replace, or a stream, a pipe or a device. */
    char *path;
    int fd;
    mode_t permissions;
    struct sw_destination *side; /* the format's second file, if it has one and this is a file */
};

/* Finds out now whether `name` can be written, and leaves it as it is. NULL asks for a fresh name
 * and "-" for standard output. It must be closed even after a failure. */
bool sw_destination_open(struct sw_destination *destination, const char *name,
                         const struct sw_format *format, struct sw_error *error);

/* Fails if writing would replace or add to `input` or its side file, under whatever name. */
bool sw_destination_spares(const struct sw_destination *destination, const char *input,
                           struct sw_error *error);

/* Creates the file that `record` streams to, and gives its name in `path` for the caller to free.
 * Returns -1 if there is no such file, and leaves `writer` NULL on any failure. */
int sw_destination_create_stream(const struct sw_destination *destination, char **path,
                                 struct sw_weave_writer **writer, struct sw_error *error);

/* Processes are shown apart if the filter says so, or if there are several. Await chains are
 * shown if the filter says so. */
bool sw_destination_write(const struct sw_destination *destination,
                          const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_error *error);

/* For a file that is no profile. */
typedef void sw_content_writer(const void *content, struct sw_output *output);
bool sw_destination_write_with(const struct sw_destination *destination, sw_content_writer *write,
                               const void *content, struct sw_error *error);

/* Fills in why the output cannot be written, from errno, and what to do. Returns false. */
bool sw_destination_fail(const struct sw_destination *destination, struct sw_error *error);

void sw_destination_close(struct sw_destination *destination);
