#include "binary/variables.h"

#include "binary/binary_private.h"

static const char *search(struct sw_elf_symbols table, uint64_t address, uint64_t *offset)
{
    ElfW(Sym) symbol;
    for (size_t i = 0; sw_elf_item(table.entries, i, &symbol, sizeof symbol); i++) {
        *offset = address - symbol.st_value;
        if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
            *offset < symbol.st_size)
            return sw_elf_string(table.strings, symbol.st_name);
    }
    return NULL;
}

const char *sw_binary_variable(const struct sw_binary *binary, uint64_t address, uint64_t *offset)
{
    SW_VECTOR_EACH (segment, &binary->file.segments) {
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_memsz)
            continue;
        const char *name = search(sw_elf_symbol_table(&binary->file, SHT_DYNSYM), address, offset);
        return name ? name
                    : search(sw_elf_symbol_table(&binary->file, SHT_SYMTAB), address, offset);
    }
    return NULL;
}
