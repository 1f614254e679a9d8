/* Reads, from outside, what a program has registered through stackweave/vm.h. */
#pragma once

#include "binary/binary.h"
#include "os/memory.h"
#include "tap/registry.h"

struct sw_registration {
    struct sw_registered head; /* whose pointer is the target's */
    const char *name, *file;   /* empty where there is none */
    char texts[2 * (SW_REGISTERED_TEXT_LIMIT + 1) + 1];
};

bool sw_registration_read(struct sw_memory *memory, uint64_t address,
                          struct sw_registration *entry);

/* The address of the program's struct sw_registry_sign, or 0. */
uint64_t sw_registration_find(const struct sw_module *modules, size_t count);

/* A pointer of the registry, by its offset there; 0 if there is no registry yet. */
uint64_t sw_registration_pointer(struct sw_memory *memory, uint64_t sign, size_t offset);
