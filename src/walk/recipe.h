/* What a signal handler must read so that a thread's VM frames can be made out afterwards.
 *
 * The handler interprets nothing for keeps. It follows the frames only so that every byte that the
 * VM's `copy` and `resolve` will ask for passes through its reader, which remembers them. */
#pragma once

#include "walk/cpython_layout.h"
#include "walk/pypy_frames.h"
#include "walk/reader.h"

enum sw_recipe_kind {
    SW_RECIPE_NONE,
    SW_RECIPE_CPYTHON,
    SW_RECIPE_PYPY,
};

enum {
    SW_RECIPE_ROOTS = 4,
    SW_RECIPE_WORDS = 4,
    SW_SEEN_CODE_COUNT = 4096,
};

/* Changes while handlers read it, a word at a time. `kind` is set last. */
struct sw_recipe {
    _Atomic uint32_t kind;
    bool wants_collector;            /* set by whoever asks the VM for it */
    uint64_t roots[SW_RECIPE_ROOTS]; /* the thread's latest states, or zero */
    uint64_t words[SW_RECIPE_WORDS]; /* the addresses of other things that change, or zero */
    struct sw_cpython_layout layout;
    struct {
        struct sw_pypy_layout layout;
        struct sw_pypy_thread thread;
    } pypy;
};

/* Code that has been copied whole lately, one list for a process. A zeroed one is empty. */
struct sw_seen_code {
    _Atomic uint64_t marks[SW_SEEN_CODE_COUNT];
};

/* `reader` is also asked for bytes with no buffer to put them in. */
void sw_recipe_follow(const struct sw_recipe *recipe, struct sw_reader *reader,
                      struct sw_seen_code *seen);
