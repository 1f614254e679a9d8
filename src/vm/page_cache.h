/* A target's memory with each page read once, for following many pointers while it stands still. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "os/memory.h"

struct sw_page_cache {
    struct sw_memory memory; /* read through this */
    struct sw_memory *source;
    struct sw_map pages;
    struct sw_arena storage;
    /* What the reads so far have cost, in units of about one small read from the cache. */
    uint64_t work;
};

/* It holds at most about 20 MB, and then starts afresh. */
struct sw_page_cache sw_page_cache_of(struct sw_memory *source);
void sw_page_cache_free(struct sw_page_cache *cache);
