#include "binary/elf_functions.h"

#include "binary/debug_file.h"

/* Empty unless it holds code. */
struct section {
    struct sw_address_range range;
    uint64_t shift; /* from a symbol's value to its address */
};

typedef SW_VECTOR(struct section) section_list;

/* Each section of an object file starts at 0, so those with code are laid end to end. */
static section_list read_sections(const struct sw_elf_file *file)
{
    section_list sections = {0};
    SW_VECTOR_PUSH(&sections, {0});
    uint64_t end = 0;
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; (at = sw_elf_next_section(file, at, &header));) {
        struct section section = {0};
        if (header.sh_flags & SHF_EXECINSTR) {
            section.range =
                (struct sw_address_range){header.sh_addr, header.sh_addr + header.sh_size};
            section.shift = file->header.e_type == ET_REL ? end : 0;
            end += header.sh_size;
        }
        SW_VECTOR_PUSH(&sections, section);
    }
    return sections;
}

static GElf_Sym take_symbol(const struct sw_elf_file *file, struct sw_cursor *cursor)
{
    bool is_narrow = sw_elf_word_size(file) == 4;
    GElf_Sym symbol = {.st_name = sw_elf_number(file, cursor, 4)};
    if (is_narrow) {
        symbol.st_value = sw_elf_number(file, cursor, 4);
        symbol.st_size = sw_elf_number(file, cursor, 4);
    }
    symbol.st_info = sw_elf_number(file, cursor, 1);
    symbol.st_other = sw_elf_number(file, cursor, 1);
    symbol.st_shndx = sw_elf_number(file, cursor, 2);
    if (!is_narrow) {
        symbol.st_value = sw_elf_number(file, cursor, 8);
        symbol.st_size = sw_elf_number(file, cursor, 8);
    }
    return symbol;
}

/* Assembly often gives no type. A local label of no size is then taken to be inside a function. */
static bool is_function(const GElf_Sym *symbol, const struct section *section)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type != STT_NOTYPE)
        return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
    return sw_range_holds(section->range, symbol->st_value) &&
           (symbol->st_size || GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

static bool add_symbol(struct sw_functions *functions, const struct sw_elf_file *file,
                       const GElf_Sym *symbol, const struct section *section, const char *name,
                       struct sw_error *error)
{
    if (symbol->st_shndx == SHN_XINDEX && file->header.e_type == ET_REL)
        return sw_fail(error, "an object file of more than %d sections; link it first",
                       SHN_LORESERVE - 1);
    uint64_t thumb_bit = file->header.e_machine == EM_ARM;
    struct sw_function function = {(symbol->st_value & ~thumb_bit) + section->shift,
                                   symbol->st_size, name,
                                   .is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL};
    return sw_functions_add(functions, function, strcspn(name, "@"), error);
}

static bool add_table(struct sw_functions *functions, const struct sw_elf_file *file,
                      uint32_t section_type, struct sw_error *error)
{
    struct sw_elf_symbols table = sw_elf_symbol_table(file, section_type);
    section_list sections = read_sections(file);
    sw_functions_expect_names(functions, table.strings.size);
    bool added = true;
    for (struct sw_cursor cursor = {.bytes = table.entries}; added && sw_cursor_left(&cursor);) {
        GElf_Sym symbol = take_symbol(file, &cursor);
        const struct section *section =
            &sections.items[symbol.st_shndx < sections.count ? symbol.st_shndx : 0];
        if (!cursor.failed && is_function(&symbol, section))
            added = add_symbol(functions, file, &symbol, section,
                               sw_elf_string(table.strings, symbol.st_name), error);
    }
    SW_VECTOR_FREE(&sections);
    return added;
}

/* Linkers put the section headers last. */
static bool is_cut_off(const struct sw_elf_file *file)
{
    uint64_t size = (uint64_t)file->header.e_shnum * file->header.e_shentsize;
    return file->header.e_shoff > file->view.size || size > file->view.size - file->header.e_shoff;
}

bool sw_elf_functions(struct sw_functions *functions, const struct sw_elf_file *file,
                      const char *path, int root_fd, struct sw_error *error)
{
    if (file->header.e_type == ET_CORE)
        return sw_fail(error, "a core file, which has no symbols; name its program");
    size_t known = functions->items.count;
    struct sw_elf_file other = {0};
    SW_AUTO_FREE char *debug_path = NULL;
    if (!sw_elf_has_symbol_table(file) &&
        !(sw_debug_file_open(&other, file, path, root_fd, &debug_path) &&
          sw_elf_has_symbol_table(&other))) {
        sw_elf_close(&other);
        sw_debug_file_open_embedded(&other, file);
    }
    bool added = add_table(functions, other.elf ? &other : file, SHT_SYMTAB, error) &&
                 add_table(functions, file, SHT_DYNSYM, error);
    sw_elf_close(&other);
    if (!added || !is_cut_off(file))
        return added;
    if (functions->items.count == known)
        return sw_fail(error, "cut off at byte %zu, before its symbols", file->view.size);
    sw_functions_remark(functions, "%s is cut off at byte %zu, so functions may be missing",
                        functions->object, file->view.size);
    return true;
}
