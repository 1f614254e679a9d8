/* What the readers of other tools' files share: frames from bare names and paths, threads from
 * their ids, and samples from weights of any unit. */
#pragma once

#include "format/reading.h"
#include "format/weights.h"

enum {
    SW_IMPORT_TEXT_LIMIT = 8192 /* bytes of a name or a path that are kept */
};

/* The fault of a reader that has no room; the input's own then says more. */
#define SW_IMPORT_TOO_LARGE "too large"

/* Set `reading`, and zero the rest. */
struct sw_import {
    struct sw_reading *reading;
    struct sw_weights weights;
    struct sw_map files, processes, threads;
};

uint32_t sw_import_text(struct sw_import *import, const void *text, size_t size);

/* Returns the frame. Of `known`, give only the name, file, library, lines and flags: the kind is
 * judged from those. A "file" that has no line and is no source file is taken for a library. */
uint32_t sw_import_frame(struct sw_import *import, struct sw_frame known);

/* Each returns the index. An id is 0 if the file has none; texts are numbers in the profile. */
uint32_t sw_import_process(struct sw_import *import, uint64_t pid, uint64_t parent_pid,
                           uint32_t command);
uint32_t sw_import_thread(struct sw_import *import, uint32_t process, uint64_t id, uint32_t name);

/* sw_input_affords, for all that has been imported and `more` records of the reader's own. */
bool sw_import_has_room(const struct sw_import *import, uint64_t more);

/* Turns the weights into spans, and frees the import. Unless `fault` is NULL, it is as for
 * sw_reading_stop. */
void sw_import_finish(struct sw_import *import, const char *fault);
