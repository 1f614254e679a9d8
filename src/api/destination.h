/* Where a command or the library writes. An output appears whole or not at all. */
#pragma once

#include "api/formats.h"
#include "api/output_place.h"
#include "format/weave_reader.h"
#include "format/weave_writer.h"

/* For a message: the path, or "standard input". */
const char *sw_input_name(const char *path);

struct sw_destination {
    const struct sw_format *format;
    char *name; /* as the user knows it */
    struct sw_output_place place;
    const char *flag;            /* that chose it, for messages; NULL in the library */
    struct sw_destination *side; /* the format's second file, if it has one and this is a file */
};

/* Finds out now whether `name` can be written, and leaves it as it is. NULL asks for a fresh name
 * and "-" for standard output. It must be closed even after a failure. */
bool sw_destination_open(struct sw_destination *destination, const char *name,
                         const struct sw_format *format, struct sw_error *error);

/* The same, for a file that a flag other than -o names. */
bool sw_destination_open_by(struct sw_destination *destination, const char *name,
                            const struct sw_format *format, const char *flag,
                            struct sw_error *error);

/* The same for the library, whose program may change its directory meanwhile. */
bool sw_destination_open_for_library(struct sw_destination *destination, const char *name,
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

/* Whether the stream itself becomes the output. */
bool sw_destination_is_stream(const struct sw_destination *destination);

/* Makes the output from a finished stream, which `profile` was read from, and removes that. */
bool sw_destination_deliver(const struct sw_destination *destination, const char *stream_path,
                            const struct sw_profile *profile, const struct sw_filter *filter,
                            struct sw_error *error);

/* Fills in `warning` if the format has a second file that there is no place for. */
void sw_destination_note_omission(const struct sw_destination *destination,
                                  struct sw_error *warning);

/* For a file that is no profile. */
typedef void sw_content_writer(const void *content, struct sw_output *output);
bool sw_destination_write_with(const struct sw_destination *destination, sw_content_writer *write,
                               const void *content, struct sw_error *error);

/* Fills in why the output cannot be written, from errno, and what to do. Returns false. */
bool sw_destination_fail(const struct sw_destination *destination, struct sw_error *error);

void sw_destination_close(struct sw_destination *destination);
