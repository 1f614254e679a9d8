/* Whose the code after a trace's last operation is.
 *
 * On x86, PyPy puts there what seldom runs: the call of the collector when an allocation finds no
 * room, write barriers, and the ways out for failed guards. The log gives it all to the last
 * operation. Each piece is reached by a conditional jump from the operation that owns it. */
#pragma once

#include "jitlog/forest.h"

/* A zeroed one is ready. */
struct sw_jit_stubs {
    struct sw_map by_range;
};

/* `site` is what sw_jit_find_address gave for the address. */
struct sw_jit_site sw_jit_stub_owner(struct sw_jit_stubs *stubs, const struct sw_jit_forest *forest,
                                     struct sw_jit_site site, uint64_t address);

void sw_jit_stubs_free(struct sw_jit_stubs *stubs);
