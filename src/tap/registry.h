/* What a program has said of its virtual machine through stackweave/vm.h.
 *
 * It is private memory of the process, unlike the board, and so may hold callbacks. Nothing in it
 * is changed or freed once it is linked in, so neither a handler nor a recorder in another process
 * needs a lock to read it. Every function here is safe in a signal handler. */
#pragma once

#include "stackweave/vm.h"

#include <stdatomic.h>
#include <stdbool.h>

/* The section of the program, or of the library, that holds a struct sw_registry_sign. */
#define SW_REGISTRY_SECTION ".stackweave.vm"

enum {
    SW_REGISTRY_VERSION = 0x314d5653, /* changes with the layout of anything that it leads to */
    SW_REGISTRY_BUCKETS = 1 << 16,
    SW_REGISTERED_TEXT_LIMIT = 4095,
};

/* Either `loop` or `list` is set. */
struct sw_vm_hook {
    uint64_t loop;
    int64_t sp_offset;
    stackweave_vm_identifier *identify;
    stackweave_vm_lister *list;
    void *data;
    char name[48];
};

/* A function's name, a name for code, or hidden code. Its name and its file follow it. */
struct sw_registered {
    const struct sw_registered *older;
    uint64_t start, size;
    int32_t line;
    uint16_t name_size, file_size; /* with their NULs; hidden code has neither */
};

struct sw_registry {
    const struct sw_vm_hook *_Atomic hook;
    const struct sw_registered *_Atomic code;
    const struct sw_atlas *_Atomic atlas;
    atomic_bool atlas_is_stale;
    _Atomic unsigned users; /* handlers that may be in a callback or in the atlas */
    struct sw_registry_block *_Atomic block;
    const struct sw_registered *_Atomic functions[SW_REGISTRY_BUCKETS];
};

struct sw_registry_sign {
    uint64_t version;
    struct sw_registry *_Atomic registry;
};

/* The one that this copy of the handler goes by, or NULL. */
extern struct sw_registry *_Atomic sw_registry_in_use;

/* What the preloaded library exports, so that its handler goes by a program's registry. Returns
 * whether it will. */
#define SW_REGISTRY_ADOPTER "stackweave_tap_adopt"
typedef bool sw_registry_adopter(uint64_t version, struct sw_registry *registry);

/* Makes it on first use. Here and below, NULL or false means that there is no memory. */
struct sw_registry *sw_registry_open(struct sw_registry_sign *sign);

/* Zeroed, and never freed. */
void *sw_registry_allocate(struct sw_registry *registry, size_t size);

/* Adds nothing if the function is so named already. */
bool sw_registry_name_function(struct sw_registry *registry, uint64_t function, const char *name,
                               const char *file, int line);

/* A NULL name hides the code. */
bool sw_registry_add_code(struct sw_registry *registry, uint64_t start, uint64_t size,
                          const char *name, const char *file, int line);

/* Its latest name, or NULL. */
const struct sw_registered *sw_registry_function(const struct sw_registry *registry,
                                                 uint64_t function);

static inline const char *sw_registered_name(const struct sw_registered *entry)
{
    return (const char *)(entry + 1);
}
