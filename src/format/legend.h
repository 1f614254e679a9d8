/* Symbols as vmprof's files and `.sym` side files spell them: `language:name:line:file`. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

enum {
    SW_SYMBOL_SIZE_LIMIT = 1 << 20
};

/* The names that a file gives its ids. A zeroed table is empty. */
struct sw_legend {
    struct sw_strings texts;
    struct sw_map by_id;  /* to a text */
    struct sw_map parsed; /* a text to its frame + 1 */
    SW_VECTOR(struct sw_frame) frames;
};

/* The last name that an id is given counts. */
void sw_legend_name(struct sw_legend *legend, uint64_t id, struct sw_bytes text);

static inline bool sw_legend_has(const struct sw_legend *legend, uint64_t id)
{
    return sw_map_get(&legend->by_id, id);
}

/* The id's function, at its first line. Without a name, it is of `kind` and is called by its id. */
struct sw_frame sw_legend_frame(struct sw_legend *legend, struct sw_profile *profile, uint64_t id,
                                enum sw_frame_kind kind);

void sw_legend_free(struct sw_legend *legend);

/* For writing: a symbol for each frame of a profile, valid UTF-8 with exactly three colons. */
struct sw_frame_symbols {
    struct sw_strings texts; /* numbered from 1 */
    uint32_t *by_frame;
};

struct sw_frame_symbols sw_frame_symbols_make(const struct sw_profile *profile);
void sw_frame_symbols_free(struct sw_frame_symbols *symbols);

static inline bool sw_symbol_is_native(const char *symbol)
{
    return symbol[0] == 'n' && symbol[1] == ':';
}
