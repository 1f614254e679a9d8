#include "binary/binary_private.h"

enum {
    FINGERPRINT_LIMIT = 256,
    HIDDEN_VERSION = 0x8000,
};

static struct sw_binary *adopt(struct sw_elf_file *file, struct sw_error *error)
{
    if (file->header.e_machine != SW_ELF_MACHINE || !sw_elf_segment(file, PT_LOAD)) {
        sw_fail(error, "not a program or library for " SW_ARCHITECTURE_NAME);
        sw_elf_close(file);
        return NULL;
    }
    struct sw_binary *binary = SW_NEW(struct sw_binary);
    binary->file = *file;
    binary->dynamic = sw_elf_dynamic(file);
    binary->table.file = &binary->file;
    SW_VECTOR_EACH (segment, &file->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && !binary->code.end)
            binary->code =
                (struct sw_address_range){segment->p_vaddr, segment->p_vaddr + segment->p_filesz};
    return binary;
}

struct sw_binary *sw_binary_open(int fd, struct sw_error *error)
{
    struct sw_elf_file file;
    return sw_elf_open(&file, fd, error) ? adopt(&file, error) : NULL;
}

struct sw_binary *sw_binary_open_image(const void *bytes, size_t size, struct sw_error *error)
{
    struct sw_elf_file file;
    return sw_elf_open_image(&file, bytes, size, error) ? adopt(&file, error) : NULL;
}

void sw_binary_close(struct sw_binary *binary)
{
    if (!binary)
        return;
    sw_unwind_table_free(&binary->table);
    sw_map_free(&binary->frame_shapes);
    sw_map_free(&binary->call_verdicts);
    SW_VECTOR_FREE(&binary->epilogues);
    sw_elf_close(&binary->file);
    free(binary);
}

void sw_binary_trim(struct sw_binary *binary)
{
    sw_elf_release(&binary->file);
}

bool sw_binary_bias(const struct sw_binary *binary, uint64_t start, uint64_t file_offset,
                    uint64_t *bias)
{
    return sw_elf_bias(&binary->file, start, file_offset, bias);
}

static bool defines(struct sw_elf_symbols symbols, uint64_t index, const char *name,
                    struct sw_address_range *range)
{
    ElfW(Sym) symbol;
    if (!sw_elf_item(symbols.entries, index, &symbol, sizeof symbol) ||
        symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_TLS ||
        GELF_ST_TYPE(symbol.st_info) == STT_FILE ||
        strcmp(sw_elf_string(symbols.strings, symbol.st_name), name) != 0)
        return false;
    *range = (struct sw_address_range){symbol.st_value, symbol.st_value + symbol.st_size};
    return true;
}

static bool exports(const struct sw_elf_dynamic *dynamic, uint64_t index, const char *name,
                    struct sw_address_range *range)
{
    uint16_t version = 0;
    sw_elf_item(dynamic->versions, index, &version, sizeof version);
    return !(version & HIDDEN_VERSION) && defines(dynamic->symbols, index, name, range);
}

static uint32_t word_at(struct sw_bytes table, uint64_t index)
{
    uint32_t word = 0;
    sw_elf_item(table, index, &word, sizeof word);
    return word;
}

static bool find_by_gnu_hash(const struct sw_elf_dynamic *dynamic, const char *name,
                             struct sw_address_range *range)
{
    struct sw_bytes table = dynamic->gnu_hash;
    uint32_t bucket_count = word_at(table, 0), first_symbol = word_at(table, 1), hash = 5381;
    if (!bucket_count)
        return false;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint64_t buckets = 4 + SW_WORD_SIZE / 4 * (uint64_t)word_at(table, 2);
    uint64_t chains = buckets + bucket_count;
    uint64_t index = word_at(table, buckets + hash % bucket_count);
    for (; index && index >= first_symbol; index++) {
        uint32_t link = word_at(table, chains + index - first_symbol);
        if ((link | 1) == (hash | 1) && exports(dynamic, index, name, range))
            return true;
        if (link & 1 || !link)
            break;
    }
    return false;
}

static bool find_by_classic_hash(const struct sw_elf_dynamic *dynamic, const char *name,
                                 struct sw_address_range *range)
{
    struct sw_bytes table = dynamic->hash;
    uint64_t bucket_count = word_at(table, 0);
    if (!bucket_count)
        return false;
    uint32_t index = word_at(table, 2 + elf_hash(name) % bucket_count);
    for (size_t steps = table.size / sizeof index; index && steps; steps--) {
        if (exports(dynamic, index, name, range))
            return true;
        index = word_at(table, 2 + bucket_count + index);
    }
    return false;
}

bool sw_binary_export(struct sw_binary *binary, const char *name, struct sw_address_range *range)
{
    if (binary->dynamic.gnu_hash.size)
        return find_by_gnu_hash(&binary->dynamic, name, range);
    return find_by_classic_hash(&binary->dynamic, name, range);
}

bool sw_binary_symbol(struct sw_binary *binary, const char *name, struct sw_address_range *range)
{
    if (sw_binary_export(binary, name, range))
        return true;
    struct sw_elf_symbols symbols = sw_elf_symbol_table(&binary->file, SHT_SYMTAB);
    size_t count = symbols.entries.size / sizeof(ElfW(Sym)), index = count;
    /* Backwards, because global symbols come last and should win over local namesakes. */
    while (index && !defines(symbols, index - 1, name, range))
        index--;
    if (count)
        sw_elf_release(&binary->file);
    return index != 0;
}

bool sw_binary_imports(const struct sw_binary *binary, const char *name)
{
    struct sw_elf_symbols table = sw_elf_symbol_table(&binary->file, SHT_DYNSYM);
    ElfW(Sym) symbol;
    for (size_t i = 0; sw_elf_item(table.entries, i, &symbol, sizeof symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF &&
            strcmp(sw_elf_string(table.strings, symbol.st_name), name) == 0)
            return true;
    return false;
}

bool sw_binary_section(struct sw_binary *binary, const char *name, struct sw_address_range *range)
{
    GElf_Shdr header;
    if (!sw_elf_section(&binary->file, name, &header))
        return false;
    *range = (struct sw_address_range){header.sh_addr, header.sh_addr + header.sh_size};
    return true;
}

struct sw_address_range sw_binary_function(struct sw_binary *binary, uint64_t address)
{
    const struct sw_unwind_entry *entry = sw_unwind_table_at(&binary->table, address);
    return entry->is_described ? entry->function : (struct sw_address_range){0};
}

const uint8_t *sw_binary_bytes(const struct sw_binary *binary, uint64_t address, size_t size)
{
    struct sw_bytes bytes = sw_elf_bytes_from(&binary->file, address);
    return bytes.size >= size ? bytes.data : NULL;
}

struct sw_machine_code sw_binary_code(const struct sw_binary *binary, uint64_t address)
{
    return (struct sw_machine_code){sw_elf_bytes_from(&binary->file, address), address,
                                    binary->dynamic.offset_table};
}

struct sw_address_range sw_binary_fingerprint(const struct sw_binary *binary)
{
    uint64_t start = 0;
    size_t size = sw_elf_build_id(&binary->file, &start).size;
    if (!size) {
        /* The unwind index lists where functions start, so few edits leave it as it was. */
        const GElf_Phdr *segment = sw_elf_segment(&binary->file, PT_GNU_EH_FRAME);
        if (!segment)
            segment = sw_elf_segment(&binary->file, PT_LOAD);
        start = segment->p_vaddr;
        size = SW_MIN(segment->p_filesz, sw_elf_bytes_from(&binary->file, start).size);
    }
    return (struct sw_address_range){start, start + SW_MIN(size, FINGERPRINT_LIMIT)};
}
