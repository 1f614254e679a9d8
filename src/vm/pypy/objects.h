/* Reads strings, and the few other kinds of object that lead to a thread's name. The target may be
 * running, so each function returns 0 or NULL for whatever is not as it should be. */
#pragma once

#include "vm/pypy/build.h"

/* Returns the bytes of an RPython string, at most `limit` of them and then a NUL, for the caller to
 * free. `size` may be NULL. */
char *sw_pypy_read_string(const struct sw_pypy_build *build, struct sw_reader *reader,
                          uint64_t string, size_t limit, size_t *size);

/* In an RPython dictionary whose keys are integers. */
uint64_t sw_pypy_table_get(const struct sw_pypy_build *build, struct sw_reader *reader,
                           uint64_t table, uint64_t key);

/* In a Python dictionary whose keys are all integers. */
uint64_t sw_pypy_dict_get(const struct sw_pypy_build *build, struct sw_reader *reader,
                          uint64_t dict, uint64_t key);

/* In a module's dictionary. */
uint64_t sw_pypy_global(const struct sw_pypy_build *build, struct sw_reader *reader,
                        uint64_t globals, const char *name);

/* An instance's attribute, if it is a str: at most `limit` bytes, for the caller to free. */
char *sw_pypy_text_attribute(const struct sw_pypy_build *build, struct sw_reader *reader,
                             uint64_t object, const char *name, size_t limit);
