/* The files that a command reads and writes. */
#pragma once

#include "api/destination.h"

/* Fails, as a wrong call, if standard input is named twice. `paths` ends with NULL. */
bool sw_inputs_check(char *const *paths, struct sw_error *error);

/* Says any warning itself. "-" is standard input. Damage that leaves no sample is a failure. */
bool sw_input_read(const char *path, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *error);

/* The same in two steps, for a command that looks at the content first. The first returns a
 * descriptor, or -1. */
int sw_input_open(const char *path, struct sw_error *error);
bool sw_input_read_opened(struct sw_input *input, const char *path, enum sw_detail detail,
                          struct sw_profile *profile, struct sw_error *error);

/* Whether the name, which may be NULL, stands for standard output. */
bool sw_output_is_standard(const char *name);

/* After writing: warns if a file that belongs beside the output was left out. */
void sw_say_omission(const struct sw_destination *destination);
