#include "binary/plt.h"

#include "walk/architecture.h"

enum {
    STUB_SIZE = 16, /* where the section does not say */
};

#if SW_WORD_SIZE == 8
#define RELOCATION(name) ELF64_R_##name
typedef Elf64_Rela relocation;
#else
#define RELOCATION(name) ELF32_R_##name
typedef Elf32_Rel relocation;
#endif

static uint64_t relocated_symbol(struct sw_bytes relocations, uint64_t slot)
{
    relocation entry;
    /* The PLT's relocations are usually in the order of their slots. */
    if (sw_elf_item(relocations, 0, &entry, sizeof entry) &&
        sw_elf_item(relocations, (slot - entry.r_offset) / SW_WORD_SIZE, &entry, sizeof entry) &&
        entry.r_offset == slot)
        return RELOCATION(SYM)(entry.r_info);
    /* Relative relocations come first, are many, and name no symbol. */
    for (size_t i = relocations.size / sizeof entry;
         sw_elf_item(relocations, --i, &entry, sizeof entry);) {
        if (entry.r_offset == slot)
            return RELOCATION(SYM)(entry.r_info);
        if (RELOCATION(TYPE)(entry.r_info) == SW_ELF_RELATIVE_RELOCATION)
            break;
    }
    return 0;
}

const char *sw_plt_target(const struct sw_elf_file *file, const struct sw_elf_dynamic *dynamic,
                          uint64_t address)
{
    uint64_t slot = sw_machine_stub_slot(&(struct sw_machine_code){sw_elf_bytes_from(file, address),
                                                                   address, dynamic->offset_table});
    if (!slot)
        return NULL;
    uint64_t index = relocated_symbol(dynamic->plt_relocations, slot);
    if (!index)
        index = relocated_symbol(dynamic->relocations, slot);
    ElfW(Sym) symbol;
    if (!index || !sw_elf_item(dynamic->symbols.entries, index, &symbol, sizeof symbol))
        return NULL;
    return sw_elf_string(dynamic->symbols.strings, symbol.st_name);
}

const char *sw_plt_target_around(const struct sw_elf_file *file, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < SW_COUNT(sections); i++) {
        GElf_Shdr header;
        if (!sw_elf_section(file, sections[i], &header) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        uint64_t size = header.sh_entsize ? header.sh_entsize : STUB_SIZE;
        struct sw_elf_dynamic dynamic = sw_elf_dynamic(file);
        return sw_plt_target(file, &dynamic, address - (address - header.sh_addr) % size);
    }
    return NULL;
}
