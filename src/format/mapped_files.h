/* Finds the binaries that a profile's memory map names, and names addresses from them.
 *
 * A map has no build ids, and the file that now has a name may be another build. The evidence
 * against it is return addresses that follow no call. */
#pragma once

#include "binary/names.h"
#include "format/memory_map.h"
#include "profile/profile.h"

/* Set the first two members and zero the rest. */
struct sw_mapped_files {
    const struct sw_memory_map *map;
    const char *profile_path; /* a binary beside the profile is preferred; may be NULL */
    struct sw_map by_path, by_identity;
    SW_VECTOR(struct sw_mapped_file *) files;
};

/* Call it once for each different return address, before any naming. */
void sw_mapped_files_check(struct sw_mapped_files *files, uint64_t return_address);

/* Gives the function at an address and those inlined into it, outermost first, and returns how
 * many: at least one. `is_named` is false if an address has to stand for the name. */
size_t sw_mapped_files_name(struct sw_mapped_files *files, struct sw_profile *profile,
                            uint64_t address, bool is_return_address, bool *is_named,
                            struct sw_frame frames[SW_INLINE_DEPTH_LIMIT]);

/* Says which of the files that were asked for have changed, or else are missing. */
void sw_mapped_files_warn(const struct sw_mapped_files *files, bool of_missing,
                          struct sw_error *warning);

void sw_mapped_files_free(struct sw_mapped_files *files);
