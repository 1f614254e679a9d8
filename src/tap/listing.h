/* The frames of a registered VM, which the handler asks the VM for and writes into its cell.
 *
 * They travel as grains, at an address that no memory has. So the recorder reads them as it reads
 * any VM's frames, and finds none for a thread that was copied from outside. */
#pragma once

#include "tap/gather.h"
#include "tap/registry.h"

#define SW_LISTING_ADDRESS UINT64_C(0x5357000000000000)

enum {
    SW_LISTING_LIMIT = 16000
};

/* The frames follow it, innermost first. Like all in a cell, neither need be aligned. */
struct __attribute__((packed)) sw_listing {
    uint64_t hook; /* the address of the struct sw_vm_hook that made it */
    uint32_t count;
    uint32_t is_cut;
    uint64_t unused[2];
};

struct __attribute__((packed)) sw_listed_frame {
    uint64_t function;
    uint64_t name; /* the address of its struct sw_registered, or 0 */
    uint64_t anchor;
    int64_t line;
};

struct stackweave_vm_stack {
    struct sw_registry *registry;
    struct sw_gather_work *work;
    struct sw_listing *listing;
    struct sw_listed_frame *next;
};

/* These are safe in a signal handler. */
bool sw_listing_needs_stack(void);

/* Does nothing if no VM is registered. */
void sw_listing_take(struct sw_gather_work *work);

bool sw_listing_read(struct stackweave_vm_stack *stack, void *to, uint64_t from, size_t size);

/* Returns false if there is no room. */
bool sw_listing_add(struct stackweave_vm_stack *stack, uint64_t function, int line,
                    uint64_t anchor);
