/* The binaries that any recorded process has mapped, each opened once. */
#pragma once

#include "capture/events.h"
#include "os/maps.h"

enum {
    SW_FINGERPRINT_LIMIT = 256
};

struct sw_file {
    uint32_t id;
    struct sw_binary *binary;
    char *path;
    bool starts_threads; /* the C library or the loader, with which every stack begins */
    bool is_launcher;    /* a program, under any name, that hands over to libpython's main */
    bool checks_leaks;   /* it holds LeakSanitizer */
    uint64_t fingerprint_address;
    size_t fingerprint_size;
    uint8_t fingerprint[SW_FINGERPRINT_LIMIT];
};

/* A zeroed set is empty. */
struct sw_files {
    SW_VECTOR(struct sw_file *) all;
    struct sw_map by_identity; /* the file last seen with each device and inode */
};

/* The binary behind an executable mapping, and its load bias; or NULL if there is none that can be
 * read. A file that is new is announced in `batch`. */
struct sw_file *sw_files_open(struct sw_files *files, struct sw_memory *memory,
                              const struct sw_maps *maps, const struct sw_mapping *mapping,
                              uint64_t *bias, struct sw_batch *batch);

void sw_files_free(struct sw_files *files);
