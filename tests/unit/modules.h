/* The binaries of this process, as the unwinder asks for them. */
#pragma once

#include "base/vector.h"
#include "binary/unwinder.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

struct loaded {
    struct sw_module module;
    struct sw_address_range code;
};

static SW_VECTOR(struct loaded) modules;

static int add_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    struct loaded loaded = {.module = {.bias = info->dlpi_addr, .path = info->dlpi_name}};
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
        if (at->p_type == PT_LOAD && at->p_flags & PF_X)
            loaded.code = (struct sw_address_range){info->dlpi_addr + at->p_vaddr,
                                                    info->dlpi_addr + at->p_vaddr + at->p_memsz};
    const ElfW(Ehdr) *vdso = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (info->dlpi_addr == (uintptr_t)vdso && vdso) {
        loaded.module.binary =
            sw_binary_open_image(vdso, vdso->e_shoff + vdso->e_shnum * sizeof(ElfW(Shdr)), NULL);
    } else {
        SW_AUTO_FD int fd = open(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", O_RDONLY);
        loaded.module.binary = sw_binary_open(fd, NULL);
    }
    SW_VECTOR_PUSH(&modules, loaded);
    return !loaded.module.binary;
}

static const struct sw_module *find_module(void *context, uint64_t address)
{
    (void)context;
    SW_VECTOR_EACH (loaded, &modules)
        if (sw_range_holds(loaded->code, address))
            return &loaded->module;
    return NULL;
}

static int load_modules(void **state)
{
    (void)state;
    return dl_iterate_phdr(add_module, NULL);
}
