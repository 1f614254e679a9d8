/* An ELF file as the sampling thread needs it: where it loads, and what it exports.
 *
 * Opening is quick and reads no debug information. Addresses are the file's own (link-time)
 * addresses; add the load bias for a process's. The file is untrusted. One thread at a time. */
#pragma once

#include "base/error.h"
#include "walk/architecture.h"

#include <stddef.h>
#include <stdint.h>

struct sw_binary;

/* The caller keeps `fd`, and may close it at once. Returns NULL on failure. */
struct sw_binary *sw_binary_open(int fd, struct sw_error *error);

/* Opens a copy of an image that exists only in memory, such as the vDSO. */
struct sw_binary *sw_binary_open_image(const void *bytes, size_t size, struct sw_error *error);

void sw_binary_close(struct sw_binary *binary);

/* Lets go of the pages that have been read. One touch can map megabytes of a file, and most
 * libraries are never in a sample. */
void sw_binary_trim(struct sw_binary *binary);

/* The load bias, given that an executable mapping at `start` begins at `file_offset`. */
bool sw_binary_bias(const struct sw_binary *binary, uint64_t start, uint64_t file_offset,
                    uint64_t *bias);

/* A defined function or object in the dynamic symbol table, by its hash table where it has one. */
bool sw_binary_export(struct sw_binary *binary, const char *name, struct sw_address_range *range);

/* The same, and failing that a search of the file's full symbol table, which is slow. */
bool sw_binary_symbol(struct sw_binary *binary, const char *name, struct sw_address_range *range);

/* Whether it needs this symbol from another binary. */
bool sw_binary_imports(const struct sw_binary *binary, const char *name);

bool sw_binary_section(struct sw_binary *binary, const char *name, struct sw_address_range *range);

/* The function that holds an address, by the unwind information; empty if that has none. */
struct sw_address_range sw_binary_function(struct sw_binary *binary, uint64_t address);

/* The file's own bytes at an address, or NULL unless all `size` of them are in the file. */
const uint8_t *sw_binary_bytes(const struct sw_binary *binary, uint64_t address, size_t size);

/* The same, as far as they go. */
struct sw_machine_code sw_binary_code(const struct sw_binary *binary, uint64_t address);

/* At most 256 read-only bytes that tell this file from another one loaded in its place: the build
 * id where there is one. */
struct sw_address_range sw_binary_fingerprint(const struct sw_binary *binary);

/* A binary at its place in a process. */
struct sw_module {
    struct sw_binary *binary;
    uint64_t bias;
    const char *path;
};
