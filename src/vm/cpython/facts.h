/* Reads linked objects out of a heap that keeps changing, without stopping it.
 *
 * Pointers are followed through a cache of pages, which may be stale. Each value that the result
 * rests on is noted as a fact. The result is believed only if all its facts then hold together, and
 * for as long as they go on holding it need not be worked out again. */
#pragma once

#include "vm/cpython/gather.h"
#include "walk/registers.h"

struct sw_fact {
    uint64_t address : 56, size : 8;
    uint64_t value;
};

struct sw_facts {
    struct sw_fact *items;
    size_t count;
};

struct sw_notebook {
    struct sw_memory cached;
    struct sw_memory *memory;
    struct sw_cached_page *pages;
    uint64_t generation;
    SW_VECTOR(struct sw_fact) facts;
    bool has_failed; /* a fact could not be read */
    struct sw_gather gather;
};

void sw_notebook_open(struct sw_notebook *notebook, struct sw_memory *memory);
void sw_notebook_close(struct sw_notebook *notebook);

/* Empties the cache. */
static inline void sw_notebook_refresh(struct sw_notebook *notebook)
{
    notebook->generation++;
}

static inline void sw_notebook_clear(struct sw_notebook *notebook)
{
    notebook->facts.count = 0;
    notebook->has_failed = false;
}

/* Reads and notes a number of 1 to 8 bytes. Zero if it cannot be read. */
uint64_t sw_note(struct sw_notebook *notebook, uint64_t address, size_t size);

static inline uint64_t sw_note_word(struct sw_notebook *notebook, uint64_t address)
{
    return sw_note(notebook, address, SW_WORD_SIZE);
}

/* A counter in the target that rises before any fact can turn false, and turn true again. */
struct sw_fact_clock {
    uint64_t address, value; /* as last read */
};

/* Whether both lists hold at one instant. A read takes time, so either the clock stands still
 * meanwhile, or they hold in a second read too: a mixture of two states would not come out the same
 * in both. */
bool sw_facts_hold_together(struct sw_notebook *notebook, struct sw_facts first,
                            struct sw_facts second, struct sw_fact_clock *clock);

/* Sets `hold[i]` to whether `lists[i]` holds, in one read for them all. */
void sw_facts_check(struct sw_notebook *notebook, const struct sw_facts *lists, size_t count,
                    bool *hold);
