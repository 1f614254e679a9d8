#include "binary/symbols.h"

#include "base/sort.h"

enum {
    NEIGHBOUR_LIMIT = 64, /* symbols at or before an address that may cover it */
};

/* Start-up code and assembly often have no sizes. Such a symbol may run to the next one only if
 * nothing between them has been stripped: it is local itself, or alone in its section. */
static uint64_t open_ended_size(const struct sw_elf_file *file, const ElfW(Sym) * symbol,
                                const char *name)
{
    GElf_Shdr section;
    if (GELF_ST_BIND(symbol->st_info) != STB_LOCAL && strcmp(name, "_init") != 0 &&
        strcmp(name, "_fini") != 0)
        return 0;
    if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return 0;
    return section.sh_addr + section.sh_size - symbol->st_value;
}

static bool is_code(const struct sw_elf_file *file, const ElfW(Sym) * symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_name)
        return false;
    if (type != STT_NOTYPE || !symbol->st_size)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    GElf_Shdr section;
    return gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
           section.sh_flags & SHF_EXECINSTR;
}

void sw_symbols_add(struct sw_symbols *symbols, const struct sw_elf_file *file,
                    uint32_t section_type)
{
    struct sw_elf_symbols table = sw_elf_symbol_table(file, section_type);
    ElfW(Sym) symbol;
    for (size_t i = 0; sw_elf_item(table.entries, i, &symbol, sizeof symbol); i++) {
        if (!is_code(file, &symbol))
            continue;
        const char *name = sw_elf_string(table.strings, symbol.st_name);
        uint64_t size = symbol.st_size ? symbol.st_size : open_ended_size(file, &symbol, name);
        if (size)
            SW_VECTOR_PUSH(&symbols->sorted, {symbol.st_value, (uint32_t)SW_MIN(size, UINT32_MAX),
                                              GELF_ST_BIND(symbol.st_info), !symbol.st_size, name});
    }
}

void sw_symbols_sort(struct sw_symbols *symbols)
{
    SW_VECTOR_SORT_BY(&symbols->sorted, start);
}

uint64_t sw_symbol_obscurity(const struct sw_symbol *symbol)
{
    uint64_t underscores = SW_MIN(strspn(symbol->name, "_"), 3);
    return (uint64_t)symbol->is_open_ended << 40 | (uint64_t)(symbol->binding == STB_LOCAL) << 36 |
           underscores << 32 | (uint32_t)strcspn(symbol->name, "@");
}

static bool is_better(const struct sw_symbol *symbol, const struct sw_symbol *best)
{
    if (!best)
        return true;
    uint64_t own = sw_symbol_obscurity(symbol), other = sw_symbol_obscurity(best);
    return own != other ? own < other : strcmp(symbol->name, best->name) < 0;
}

const char *sw_symbols_at(const struct sw_symbols *symbols, uint64_t address)
{
    const struct sw_symbol *items = symbols->sorted.items, *best = NULL;
    size_t begun = SW_VECTOR_COUNT_UP_TO(&symbols->sorted, start, address);
    for (size_t back = 1; back <= SW_MIN(begun, NEIGHBOUR_LIMIT); back++) {
        const struct sw_symbol *symbol = &items[begun - back];
        if (best && symbol->start != best->start)
            break;
        bool is_cut_short = symbol->is_open_ended && symbol->start != items[begun - 1].start;
        if (address - symbol->start < symbol->size && !is_cut_short && is_better(symbol, best))
            best = symbol;
    }
    return best && *best->name ? best->name : NULL;
}

void sw_symbols_free(struct sw_symbols *symbols)
{
    SW_VECTOR_FREE(&symbols->sorted);
}
