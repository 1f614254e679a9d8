#include "binary/loaded_image.h"

#include "binary/elf_file.h"

#include <string.h>

static void unrelocate(uint8_t *entries, size_t size, uint64_t bias)
{
    ElfW(Dyn) entry;
    for (size_t i = 0; sw_elf_item((struct sw_bytes){entries, size}, i, &entry, sizeof entry);
         i++) {
        /* No size or link-time address is as large as a load address. */
        if (entry.d_un.d_ptr >= bias)
            entry.d_un.d_ptr -= bias;
        memcpy(entries + i * sizeof entry, &entry, sizeof entry);
    }
}

void sw_loaded_image_restore(uint8_t *bytes, size_t size, uint64_t start)
{
    ElfW(Ehdr) header;
    if (!sw_elf_item((struct sw_bytes){bytes, size}, 0, &header, sizeof header) ||
        header.e_phoff > size)
        return;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(bytes, &header, sizeof header);
    struct sw_bytes segments = {bytes + header.e_phoff, size - header.e_phoff};
    uint64_t bias = 0;
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header.e_phnum && sw_elf_item(segments, i, &segment, sizeof segment);
         i++) {
        if (segment.p_type == PT_LOAD && !segment.p_offset)
            bias = start - segment.p_vaddr;
        if (segment.p_type == PT_DYNAMIC && segment.p_offset < size)
            unrelocate(bytes + segment.p_offset, SW_MIN(segment.p_filesz, size - segment.p_offset),
                       bias);
    }
}
