#include "binary/elf_file.h"

#include <unistd.h>

enum {
    SEGMENT_LIMIT = 1024,
};

static GElf_Phdr take_segment(const struct sw_elf_file *file, struct sw_cursor *cursor)
{
    size_t word = sw_elf_word_size(file);
    GElf_Phdr segment = {.p_type = sw_elf_number(file, cursor, 4)};
    if (word == 8)
        segment.p_flags = sw_elf_number(file, cursor, 4);
    segment.p_offset = sw_elf_number(file, cursor, word);
    segment.p_vaddr = sw_elf_number(file, cursor, word);
    segment.p_paddr = sw_elf_number(file, cursor, word);
    segment.p_filesz = sw_elf_number(file, cursor, word);
    segment.p_memsz = sw_elf_number(file, cursor, word);
    if (word == 4)
        segment.p_flags = sw_elf_number(file, cursor, 4);
    segment.p_align = sw_elf_number(file, cursor, word);
    return segment;
}

static bool parse(struct sw_elf_file *file, struct sw_error *error)
{
    if (file->view.size < SELFMAG || memcmp(file->view.data, ELFMAG, SELFMAG) != 0)
        return sw_fail(error, "not an ELF file");
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)file->view.data, file->view.size);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return sw_fail(error, "an ELF file that is cut off or damaged in its header");
    struct sw_cursor cursor = {.bytes = {file->view.data, file->view.size}};
    sw_cursor_take(&cursor, file->header.e_phoff);
    for (size_t i = 0; i < SW_MIN(file->header.e_phnum, SEGMENT_LIMIT) && !cursor.failed; i++) {
        GElf_Phdr segment = take_segment(file, &cursor);
        if (!cursor.failed)
            SW_VECTOR_PUSH(&file->segments, segment);
    }
    return true;
}

static bool parse_or_close(struct sw_elf_file *file, struct sw_error *error)
{
    if (parse(file, error))
        return true;
    sw_elf_close(file);
    return false;
}

static bool keep_if_native(struct sw_elf_file *file, struct sw_error *error)
{
    if (sw_elf_word_size(file) == SW_WORD_SIZE && file->header.e_ident[EI_DATA] == ELFDATA2LSB)
        return true;
    sw_elf_close(file);
    return sw_fail(error, "not a %d-bit little-endian ELF file", 8 * SW_WORD_SIZE);
}

bool sw_elf_open_any(struct sw_elf_file *file, int fd, struct sw_error *error)
{
    *file = (struct sw_elf_file){0};
    return sw_file_view_of_file(&file->view, fd, error) && parse_or_close(file, error);
}

bool sw_elf_open_any_image(struct sw_elf_file *file, const void *bytes, size_t size,
                           struct sw_error *error)
{
    *file = (struct sw_elf_file){0};
    return sw_file_view_of_bytes(&file->view, bytes, size, error) && parse_or_close(file, error);
}

bool sw_elf_open(struct sw_elf_file *file, int fd, struct sw_error *error)
{
    return sw_elf_open_any(file, fd, error) && keep_if_native(file, error);
}

bool sw_elf_open_image(struct sw_elf_file *file, const void *bytes, size_t size,
                       struct sw_error *error)
{
    return sw_elf_open_any_image(file, bytes, size, error) && keep_if_native(file, error);
}

bool sw_elf_open_view(struct sw_elf_file *file, struct sw_file_view *view, struct sw_error *error)
{
    *file = (struct sw_elf_file){.view = *view};
    *view = (struct sw_file_view){0};
    return parse_or_close(file, error) && keep_if_native(file, error);
}

void sw_elf_close(struct sw_elf_file *file)
{
    elf_end(file->elf);
    sw_file_view_close(&file->view);
    SW_VECTOR_EACH (view, &file->inflated)
        sw_file_view_close(view);
    SW_VECTOR_FREE(&file->inflated);
    SW_VECTOR_FREE(&file->segments);
    *file = (struct sw_elf_file){0};
}

/* As much of the range as the file holds. */
static struct sw_bytes slice(const struct sw_elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset >= file->view.size)
        return (struct sw_bytes){0};
    return (struct sw_bytes){file->view.data + offset, SW_MIN(size, file->view.size - offset)};
}

struct sw_bytes sw_elf_bytes_from(const struct sw_elf_file *file, uint64_t address)
{
    SW_VECTOR_EACH (segment, &file->segments) {
        uint64_t within = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            return slice(file, segment->p_offset + within, segment->p_filesz - within);
    }
    return (struct sw_bytes){0};
}

const GElf_Phdr *sw_elf_segment(const struct sw_elf_file *file, uint32_t type)
{
    SW_VECTOR_EACH (segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

bool sw_elf_bias(const struct sw_elf_file *file, uint64_t start, uint64_t file_offset,
                 uint64_t *bias)
{
    uint64_t page_mask = (uint64_t)getpagesize() - 1;
    SW_VECTOR_EACH (segment, &file->segments) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            file_offset >= (segment->p_offset & ~page_mask) &&
            file_offset < segment->p_offset + segment->p_filesz) {
            *bias = start - file_offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

struct sw_bytes sw_elf_contents(const struct sw_elf_file *file, const GElf_Shdr *header)
{
    return slice(file, header->sh_offset, header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

Elf_Scn *sw_elf_next_section(const struct sw_elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    section = elf_nextscn(file->elf, section);
    return section && gelf_getshdr(section, header) ? section : NULL;
}

static struct sw_bytes contents_by_index(const struct sw_elf_file *file, size_t index)
{
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(file->elf, index), &header))
        return (struct sw_bytes){0};
    return sw_elf_contents(file, &header);
}

struct sw_bytes sw_elf_section_names(const struct sw_elf_file *file)
{
    size_t index = 0;
    elf_getshdrstrndx(file->elf, &index);
    return contents_by_index(file, index);
}

Elf_Scn *sw_elf_section(const struct sw_elf_file *file, const char *name, GElf_Shdr *header)
{
    struct sw_bytes names = sw_elf_section_names(file);
    for (Elf_Scn *section = NULL; (section = sw_elf_next_section(file, section, header));)
        if (strcmp(sw_elf_string(names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

struct sw_bytes sw_elf_section_bytes(const struct sw_elf_file *file, const char *name)
{
    GElf_Shdr header;
    return sw_elf_section(file, name, &header) ? sw_elf_contents(file, &header)
                                               : (struct sw_bytes){0};
}

/* Nothing gives the number of dynamic symbols, but another table follows them. */
static struct sw_elf_symbols symbols_without_sections(const struct sw_elf_file *file)
{
    struct sw_elf_dynamic dynamic = sw_elf_dynamic(file);
    struct sw_bytes *entries = &dynamic.symbols.entries;
    const struct sw_bytes others[] = {dynamic.symbols.strings, dynamic.gnu_hash, dynamic.hash,
                                      dynamic.versions, dynamic.relocations};
    for (size_t i = 0; entries->data && i < SW_COUNT(others); i++)
        if (others[i].data && others[i].data > entries->data)
            entries->size = SW_MIN(entries->size, (size_t)(others[i].data - entries->data));
    return dynamic.symbols;
}

struct sw_elf_symbols sw_elf_symbol_table(const struct sw_elf_file *file, uint32_t section_type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = sw_elf_next_section(file, section, &header));)
        if (header.sh_type == section_type)
            return (struct sw_elf_symbols){sw_elf_contents(file, &header),
                                           contents_by_index(file, header.sh_link)};
    return section_type == SHT_DYNSYM ? symbols_without_sections(file) : (struct sw_elf_symbols){0};
}

bool sw_elf_has_symbol_table(const struct sw_elf_file *file)
{
    return sw_elf_symbol_table(file, SHT_SYMTAB).entries.size != 0;
}

struct sw_elf_dynamic sw_elf_dynamic(const struct sw_elf_file *file)
{
    struct sw_elf_dynamic dynamic = {0};
    const GElf_Phdr *segment = sw_elf_segment(file, PT_DYNAMIC);
    if (!segment)
        return dynamic;
    const struct {
        uint64_t tag, size_tag;
        struct sw_bytes *bytes;
    } tables[] = {
        {DT_SYMTAB, DT_NULL, &dynamic.symbols.entries},
        {DT_STRTAB, DT_STRSZ, &dynamic.symbols.strings},
        {DT_GNU_HASH, DT_NULL, &dynamic.gnu_hash},
        {DT_HASH, DT_NULL, &dynamic.hash},
        {DT_VERSYM, DT_NULL, &dynamic.versions},
        {DT_JMPREL, DT_PLTRELSZ, &dynamic.plt_relocations},
        {SW_BY_WORD(DT_RELA, DT_REL), SW_BY_WORD(DT_RELASZ, DT_RELSZ), &dynamic.relocations},
    };
    struct sw_bytes entries = slice(file, segment->p_offset, segment->p_filesz);
    for (size_t table = 0; table < SW_COUNT(tables); table++) {
        struct sw_bytes *bytes = tables[table].bytes;
        uint64_t size = UINT64_MAX;
        struct sw_cursor cursor = {.bytes = entries};
        for (uint64_t tag; (tag = sw_elf_number(file, &cursor, sw_elf_word_size(file)));) {
            uint64_t value = sw_elf_number(file, &cursor, sw_elf_word_size(file));
            if (tag == tables[table].tag)
                *bytes = sw_elf_bytes_from(file, value);
            else if (tag == tables[table].size_tag)
                size = value;
            else if (tag == DT_PLTGOT)
                dynamic.offset_table = value;
        }
        bytes->size = SW_MIN(bytes->size, size);
    }
    return dynamic;
}

static struct sw_bytes find_build_id(const struct sw_elf_file *file, struct sw_bytes notes,
                                     uint64_t alignment)
{
    struct sw_cursor cursor = {.bytes = notes};
    size_t mask = alignment == 8 ? 7 : 3;
    while (sw_cursor_left(&cursor)) {
        uint64_t owner_size = sw_elf_number(file, &cursor, 4);
        uint64_t size = sw_elf_number(file, &cursor, 4), type = sw_elf_number(file, &cursor, 4);
        struct sw_bytes owner = sw_cursor_take(&cursor, owner_size);
        sw_cursor_take(&cursor, -cursor.position & mask);
        struct sw_bytes value = sw_cursor_take(&cursor, size);
        if (type == NT_GNU_BUILD_ID && owner.size == 4 && memcmp(owner.data, "GNU", 4) == 0)
            return value;
        sw_cursor_take(&cursor, -cursor.position & mask);
    }
    return (struct sw_bytes){0};
}

struct sw_bytes sw_elf_build_id(const struct sw_elf_file *file, uint64_t *address)
{
    SW_VECTOR_EACH (segment, &file->segments) {
        if (segment->p_type != PT_NOTE)
            continue;
        struct sw_bytes notes = slice(file, segment->p_offset, segment->p_filesz);
        struct sw_bytes id = find_build_id(file, notes, segment->p_align);
        if (id.size && address)
            *address = segment->p_vaddr + (uint64_t)(id.data - notes.data);
        if (id.size)
            return id;
    }
    /* A debug file may have no segments, or ones that describe the original. */
    if (address)
        return (struct sw_bytes){0};
    return find_build_id(file, sw_elf_section_bytes(file, ".note.gnu.build-id"), 4);
}

void sw_elf_release(const struct sw_elf_file *file)
{
    /* libelf writes only to the section headers, so they must stay. */
    uint64_t headers = SW_MIN(file->header.e_shoff, file->view.size);
    size_t count = 0;
    elf_getshdrnum(file->elf, &count);
    uint64_t headers_end = headers + (uint64_t)count * file->header.e_shentsize;
    sw_file_view_release(&file->view, 0, headers);
    sw_file_view_release(&file->view, headers_end, file->view.size - headers_end);
}
