/* Which binary is at which address in one running program, kept true without the kernel's help.
 *
 * The maps are read again when an address is unknown, or when the bytes that identify a binary are
 * no longer where they were. */
#pragma once

#include "binary/unwinder.h"
#include "capture/files.h"

/* An executable mapping. */
struct sw_region {
    struct sw_module module; /* first, so that a module leads back to its region */
    struct sw_file *file;    /* NULL if it is not opened yet, or is no binary */
    uint64_t start, end;
    const struct sw_mapping *mapping;
    bool tried;
    uint64_t original; /* if it repeats a part of another region: the address of that part */
    uint64_t checked_ns;
    bool is_program;
};

/* Whether a region that has a file could be unloaded while the program runs. */
static inline bool sw_region_may_go(const struct sw_region *region)
{
    return !region->file->starts_threads && !region->file->is_launcher && !region->is_program &&
           region->mapping->inode;
}

enum {
    SW_COOKIE_SIZE = 16
};

struct sw_space {
    struct sw_memory memory;
    struct sw_files *files;
    struct sw_batch *batch;
    struct sw_maps maps;
    SW_VECTOR(struct sw_region) regions;
    struct sw_region *last_found;
    uint64_t unknown_address; /* one that was looked for in vain since the maps were read */
    uint64_t next_read_ns;    /* reading the maps for such an address has to wait until then */
    /* The kernel gives each new program random bytes. If they change, there has been an exec. */
    uint64_t cookie_address, cookie_checked_ns;
    uint8_t cookie[SW_COOKIE_SIZE];
    uint64_t entry_address; /* of the program, or 0 */
    bool has_unloaded;      /* it has been seen to unload a library */
};

/* Fails while an exec is under way, and once the process has ended. Close it either way. */
bool sw_space_open(struct sw_space *space, pid_t pid, struct sw_files *files,
                   struct sw_batch *batch);
void sw_space_close(struct sw_space *space);

/* Both invalidate every region and module. The second reads the maps only if an address was
 * unknown, and not so often that it costs much; it returns whether it did. */
void sw_space_reload(struct sw_space *space);
bool sw_space_learn(struct sw_space *space, uint64_t now_ns);

/* Takes over the maps of a process that /proc cannot tell of. */
void sw_space_set_maps(struct sw_space *space, struct sw_maps maps);

/* Whether another process, whose random bytes are at the address given, runs a fork of it. */
bool sw_space_is_forked_in(const struct sw_space *space, pid_t pid, uint64_t cookie_address);

struct sw_region *sw_space_region(struct sw_space *space, uint64_t address);

/* Opens the region's file on first use. Returns NULL if it has none. */
const struct sw_module *sw_space_module(struct sw_space *space, struct sw_region *region);

/* The same address, or for code that is mapped twice, the one at which it was loaded. */
uint64_t sw_space_original(struct sw_space *space, uint64_t address);

typedef SW_VECTOR(struct sw_module) sw_modules;

/* Opens them all. The caller frees the list. */
sw_modules sw_space_modules(struct sw_space *space);

enum sw_space_change {
    SW_SPACE_SAME,
    SW_SPACE_RELOADED, /* a binary was unloaded; the regions are now up to date */
    SW_SPACE_REPLACED, /* by exec, or by the process's end */
};

/* Checks that the program, and the binaries that these frames lie in, are still the same. `vouched`
 * may name a VM's binary whose code objects have just been confirmed, which says as much. */
enum sw_space_change sw_space_check(struct sw_space *space, const struct sw_native_frame *frames,
                                    size_t count, const struct sw_binary *vouched, uint64_t now_ns);
