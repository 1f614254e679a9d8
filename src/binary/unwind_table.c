#include "binary/unwind_table.h"

#include "base/sort.h"
#include "binary/debug_sections.h"
#include "binary/unwind_row.h"

#include <dwarf.h>

enum {
    ADDRESS_LIMIT = 1 << 16, /* cached addresses; beyond it the cache starts afresh */
    ENTRY_CODE_SIZE = 64,    /* of a program's first instructions, which often have no rule */
    USUAL_ENCODING = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
};

struct search_entry {
    int32_t start, description;
};

/* Compilers use one encoding in each of the two sections: relative 32 bits, and plain words. */
static void index_functions(struct sw_unwind_source *source, const struct sw_elf_file *file,
                            const char *name, bool is_eh_frame)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(sw_elf_section(file, name, &header), NULL);
    if (!data || !data->d_buf)
        return;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi(file->header.e_ident, data, is_eh_frame, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry) || entry.fde.end < entry.fde.start)
            continue;
        struct sw_cursor cursor = {
            .bytes = {entry.fde.start, (size_t)(entry.fde.end - entry.fde.start)}};
        uint64_t start = sw_cursor_number(&cursor, is_eh_frame ? 4 : SW_WORD_SIZE);
        uint64_t size = sw_cursor_number(&cursor, is_eh_frame ? 4 : SW_WORD_SIZE);
        if (is_eh_frame)
            start = header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf) +
                    (uint64_t)(int32_t)start;
        if (start && size)
            SW_VECTOR_PUSH(&source->functions, {start, start + size});
    }
    SW_VECTOR_SORT_BY(&source->functions, start);
}

static bool find_search_table(struct sw_unwind_source *source, const struct sw_elf_file *file)
{
    static const uint8_t usual_header[] = {1, USUAL_ENCODING, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const GElf_Phdr *segment = sw_elf_segment(file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    struct sw_cursor cursor = {.bytes = sw_elf_bytes_from(file, segment->p_vaddr)};
    struct sw_bytes header = sw_cursor_take(&cursor, 8);
    uint64_t count = sw_cursor_number(&cursor, 4);
    if (cursor.failed || memcmp(header.data, usual_header, sizeof usual_header) != 0)
        return false;
    source->search_table = sw_cursor_take(&cursor, count * sizeof(struct search_entry));
    source->search_base = segment->p_vaddr;
    return source->search_table.size != 0;
}

static struct sw_unwind_source *eh_frame(struct sw_unwind_table *table)
{
    struct sw_unwind_source *source = &table->eh_frame;
    if (!source->is_loaded) {
        source->is_loaded = true;
        source->cfi = dwarf_getcfi_elf(table->file->elf);
        if (!find_search_table(source, table->file))
            index_functions(source, table->file, ".eh_frame", true);
    }
    return source;
}

static struct sw_unwind_source *debug_frame(struct sw_unwind_table *table)
{
    struct sw_unwind_source *source = &table->debug_frame;
    if (!source->is_loaded && sw_elf_section_bytes(table->file, ".debug_frame").size) {
        table->dwarf = sw_elf_begin_dwarf(table->file, (const char *const[]){"frame", NULL});
        source->cfi = dwarf_getcfi(table->dwarf);
        if (source->cfi)
            index_functions(source, table->file, ".debug_frame", false);
    }
    source->is_loaded = true;
    return source;
}

static uint64_t start_of(const struct sw_unwind_source *source, size_t index)
{
    struct search_entry entry;
    if (sw_elf_item(source->search_table, index, &entry, sizeof entry))
        return source->search_base + (uint64_t)entry.start;
    return source->functions.items[index].start;
}

static uint64_t end_of(const struct sw_unwind_source *source, const struct sw_elf_file *file,
                       size_t index)
{
    struct search_entry entry;
    if (!sw_elf_item(source->search_table, index, &entry, sizeof entry))
        return source->functions.items[index].end;
    uint64_t description = source->search_base + (uint64_t)entry.description;
    struct sw_cursor cursor = {.bytes = sw_elf_bytes_from(file, description + 8)};
    uint64_t start = start_of(source, index);
    bool is_usual = description + 8 + (uint64_t)(int32_t)sw_cursor_number(&cursor, 4) == start;
    uint64_t next = sw_cursor_number(&cursor, 4);
    /* With 64-bit fields, the upper half of the start comes before the size. */
    return start + (is_usual && next && next != UINT32_MAX ? next : sw_cursor_number(&cursor, 8));
}

/* Describes `address` if the source can; if not, narrows the gap in which it lies. */
static bool consult(const struct sw_unwind_source *source, const struct sw_elf_file *file,
                    uint64_t address, struct sw_unwind_entry *entry)
{
    size_t count =
        source->functions.count + source->search_table.size / sizeof(struct search_entry);
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (start_of(source, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < count)
        entry->function.end = SW_MIN(entry->function.end, start_of(source, low));
    if (!low)
        return false;
    uint64_t end = end_of(source, file, low - 1);
    if (address >= end) {
        entry->function.start = SW_MAX(entry->function.start, end);
        return false;
    }
    entry->is_described = true;
    entry->function = (struct sw_address_range){start_of(source, low - 1), end};
    SW_AUTO_FREE Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(source->cfi, address, &frame) == 0)
        sw_unwind_row_build(&entry->row, frame, address);
    return true;
}

/* `gap` is where the code without rules begins. */
static bool is_entry_code(const struct sw_elf_file *file, uint64_t gap, uint64_t address)
{
    uint64_t first = file->header.e_entry;
    if (!first || gap > first || address - first >= ENTRY_CODE_SIZE)
        return false;
    /* Some linkers give a library the start of its code as an entry point that never runs. */
    GElf_Shdr text;
    return file->header.e_type == ET_EXEC || sw_elf_segment(file, PT_INTERP) ||
           (sw_elf_section(file, ".text", &text) && text.sh_addr != first);
}

/* musl does not describe this code, and the vDSO of aarch64 either does not or does so wrongly. As
 * a return address, it is looked up one byte early. */
static void describe_signal_return(const struct sw_elf_file *file, uint64_t address,
                                   struct sw_unwind_entry *entry)
{
    static const char wanted[] = SW_SIGNAL_RETURN_CODE;
    const size_t size = sizeof wanted - 1;
    struct sw_bytes code = sw_elf_bytes_from(file, address + 1 - size);
    const uint8_t *found =
        code.size ? memmem(code.data, SW_MIN(code.size, 2 * size), wanted, size) : NULL;
    if (!found)
        return;
    uint64_t start = address + 1 - size + (uint64_t)(found - code.data);
    entry->is_described = true;
    entry->function = (struct sw_address_range){start - 1, start + size};
    entry->row = sw_machine_signal_row();
}

/* For the same reason, rules for such code usually begin one byte early. In i386's vDSO they may
 * not. */
static void borrow_signal_rules(struct sw_unwind_table *table, uint64_t address,
                                struct sw_unwind_entry *entry)
{
    struct sw_unwind_entry next;
    memcpy(&next, entry, sizeof next);
    next.function = (struct sw_address_range){0, UINT64_MAX};
    if (consult(eh_frame(table), table->file, address + 1, &next) && next.row.is_signal_frame)
        memcpy(entry, &next, sizeof next);
}

/* Most addresses of a function have the same row, so they share one copy. */
static const struct sw_unwind_entry *intern(struct sw_unwind_table *table,
                                            const struct sw_unwind_entry *entry)
{
    uint64_t hash = sw_hash_bytes(entry, sizeof *entry);
    struct sw_unwind_entry *shared = sw_map_get_pointer(&table->by_content, hash);
    if (!shared || memcmp((const uint8_t *)shared, (const uint8_t *)entry, sizeof *entry) != 0) {
        shared = sw_arena_alloc(&table->entries, sizeof *shared);
        memcpy(shared, entry, sizeof *entry);
        sw_map_put(&table->by_content, hash, (uintptr_t)shared);
    }
    return shared;
}

const struct sw_unwind_entry *sw_unwind_table_load(struct sw_unwind_table *table, uint64_t address)
{
    struct sw_unwind_entry entry;
    memset(&entry, 0, sizeof entry); /* padding too, since entries are compared as bytes */
    entry.function.end = address + sw_elf_bytes_from(table->file, address).size;
    if (!consult(eh_frame(table), table->file, address, &entry) &&
        !consult(debug_frame(table), table->file, address, &entry))
        entry.row.is_outermost = is_entry_code(table->file, entry.function.start, address);
    if (!entry.is_described && entry.function.end == address + 1)
        borrow_signal_rules(table, address, &entry);
    if (!entry.row.is_signal_frame || SW_LINK_REGISTER_BIT)
        describe_signal_return(table->file, address, &entry);
    if (table->by_address.count >= ADDRESS_LIMIT)
        sw_map_free(&table->by_address);
    const struct sw_unwind_entry *shared = intern(table, &entry);
    sw_map_put(&table->by_address, address, (uintptr_t)shared);
    return shared;
}

void sw_unwind_table_free(struct sw_unwind_table *table)
{
    dwarf_cfi_end(table->eh_frame.cfi);
    dwarf_end(table->dwarf);
    SW_VECTOR_FREE(&table->eh_frame.functions);
    SW_VECTOR_FREE(&table->debug_frame.functions);
    sw_map_free(&table->by_address);
    sw_map_free(&table->by_content);
    sw_arena_free(&table->entries);
}
