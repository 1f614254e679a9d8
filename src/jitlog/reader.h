/* Reads PyPy's JIT log into a forest, from pieces of any size. format/jitlog.h does it for a file.
 *
 * Records have no lengths, so the first one that makes no sense ends the log. All before it stays.
 */
#pragma once

#include "base/error.h"
#include "jitlog/forest.h"

struct sw_jit_reader;

bool sw_jit_sniff(struct sw_bytes start);

/* `forest` is zeroed, and is the caller's to free whatever happens. */
struct sw_jit_reader *sw_jit_reader_open(struct sw_jit_forest *forest);

/* Reads the whole records at the start of `bytes`, and returns their size. The rest is to be given
 * again with more after it. */
size_t sw_jit_reader_feed(struct sw_jit_reader *reader, struct sw_bytes bytes);

/* Whether it has met damage, and takes no more. */
bool sw_jit_reader_stopped(const struct sw_jit_reader *reader);

/* Completes the forest and frees the reader. `left` is how many bytes were never taken. Fails if
 * this is no log; if it is cut off or damaged, `warning` says where, and is empty otherwise. */
bool sw_jit_reader_close(struct sw_jit_reader *reader, size_t left, struct sw_error *warning,
                         struct sw_error *error);

/* All of the above, for a log in memory. */
bool sw_jit_read(struct sw_bytes log, struct sw_jit_forest *forest, struct sw_error *warning,
                 struct sw_error *error);

/* Overwrites the text of source lines with zeros, so that no position moves; and whatever follows
 * damage, since that may hold more. */
void sw_jit_blank_source(uint8_t *log, size_t size);
