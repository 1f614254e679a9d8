#include "binary/line_table.h"

#include "base/sort.h"
#include "base/vector.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

enum {
    ROWS_PER_CHECKPOINT = 64,
    ENTRY_LIMIT = 1 << 20, /* files or folders of one table */
};

struct entry {
    struct sw_bytes name;
    uint64_t folder;
    char *path; /* made on first use */
};

struct entries {
    SW_VECTOR(struct entry) all;
};

/* The machine's state just after it has made a row. */
struct state {
    uint64_t address;
    uint32_t position, file, line;
    bool ends_sequence;
};

struct sw_line_table {
    struct sw_line_sections sections;
    struct sw_bytes program, operand_counts;
    unsigned version, offset_size, instruction_size, line_range, opcode_base;
    int line_base;
    const char *build_folder;
    struct entries folders, files;
    SW_VECTOR(struct state) checkpoints; /* sorted by address */
};

static struct sw_bytes take_string(struct sw_cursor *cursor)
{
    size_t left = sw_cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->bytes.data + cursor->position, left) : 0;
    struct sw_bytes text = sw_cursor_take(cursor, length);
    sw_cursor_take(cursor, 1);
    return text;
}

static struct sw_bytes string_at(struct sw_bytes section, uint64_t offset)
{
    struct sw_cursor cursor = {.bytes = {section.data, section.size}};
    sw_cursor_take(&cursor, offset);
    cursor.bytes.size = SW_MIN(section.size, cursor.position + PATH_MAX);
    return take_string(&cursor);
}

static uint64_t take_signed_varint(struct sw_cursor *cursor)
{
    size_t start = cursor->position;
    uint64_t value = sw_cursor_varint(cursor);
    size_t bits = 7 * (cursor->position - start);
    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

/* Sets whichever of `text` and `number` the form holds. */
static void take_form(const struct sw_line_table *table, struct sw_cursor *cursor, uint64_t form,
                      struct sw_bytes *text, uint64_t *number)
{
    if (form == DW_FORM_string)
        *text = take_string(cursor);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        *text =
            string_at(form == DW_FORM_strp ? table->sections.strings : table->sections.line_strings,
                      sw_cursor_number(cursor, table->offset_size));
    else if (form == DW_FORM_udata)
        *number = sw_cursor_varint(cursor);
    else if (form == DW_FORM_data1 || form == DW_FORM_data2)
        *number = sw_cursor_number(cursor, form == DW_FORM_data1 ? 1 : 2);
    else if (form == DW_FORM_data4 || form == DW_FORM_data8)
        *number = sw_cursor_number(cursor, form == DW_FORM_data4 ? 4 : 8);
    else if (form == DW_FORM_data16 || form == DW_FORM_block)
        sw_cursor_take(cursor, form == DW_FORM_block ? sw_cursor_varint(cursor) : 16);
    else
        cursor->failed = true;
}

static void take_described_entries(const struct sw_line_table *table, struct sw_cursor *cursor,
                                   struct entries *entries)
{
    uint64_t field_count = sw_cursor_number(cursor, 1);
    const struct sw_cursor first_field = *cursor;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        sw_cursor_varint(cursor);
    uint64_t count = sw_cursor_varint(cursor);
    while (count-- && field_count && !cursor->failed && entries->all.count < ENTRY_LIMIT) {
        struct sw_cursor fields = first_field;
        struct entry entry = {0}, ignored;
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t content = sw_cursor_varint(&fields);
            take_form(table, cursor, sw_cursor_varint(&fields),
                      content == DW_LNCT_path ? &entry.name : &ignored.name,
                      content == DW_LNCT_directory_index ? &entry.folder : &ignored.folder);
        }
        SW_VECTOR_PUSH(&entries->all, entry);
    }
}

/* Before version 5 the lists are numbered from 1, and end with an empty name. */
static void take_listed_entries(struct sw_cursor *cursor, struct entries *entries, bool are_files)
{
    struct entry entry = {0};
    do {
        SW_VECTOR_PUSH(&entries->all, entry);
        entry.name = take_string(cursor);
        if (are_files && entry.name.size) {
            entry.folder = sw_cursor_varint(cursor);
            sw_cursor_varint(cursor); /* time */
            sw_cursor_varint(cursor); /* size */
        }
    } while (entry.name.size && entries->all.count < ENTRY_LIMIT);
}

static bool read_header(struct sw_line_table *table, uint64_t offset)
{
    struct sw_cursor section = {.bytes = table->sections.line};
    sw_cursor_take(&section, offset);
    uint64_t size = sw_cursor_number(&section, 4);
    table->offset_size = size == UINT32_MAX ? 8 : 4;
    if (size == UINT32_MAX)
        size = sw_cursor_number(&section, 8);
    struct sw_cursor unit = {.bytes = sw_cursor_take(&section, size)};
    table->version = (unsigned)sw_cursor_number(&unit, 2);
    sw_cursor_take(&unit, table->version >= 5 ? 2 : 0); /* sizes of an address and a segment */
    struct sw_cursor header = {
        .bytes = sw_cursor_take(&unit, sw_cursor_number(&unit, table->offset_size))};
    table->program = sw_cursor_take(&unit, SW_MIN(sw_cursor_left(&unit), UINT32_MAX));
    table->instruction_size = (unsigned)sw_cursor_number(&header, 1);
    sw_cursor_take(&header, table->version >= 4 ? 2 : 1); /* VLIW bundle size; default is_stmt */
    table->line_base = (int)(sw_cursor_number(&header, 1) ^ 0x80) - 0x80;
    table->line_range = (unsigned)sw_cursor_number(&header, 1);
    table->opcode_base = (unsigned)sw_cursor_number(&header, 1);
    table->operand_counts = sw_cursor_take(&header, table->opcode_base - 1);
    if (header.failed || !table->line_range || table->version < 2 || table->version > 5)
        return false;
    if (table->version >= 5) {
        take_described_entries(table, &header, &table->folders);
        take_described_entries(table, &header, &table->files);
    } else {
        take_listed_entries(&header, &table->folders, false);
        take_listed_entries(&header, &table->files, true);
    }
    return true;
}

/* Returns whether the instruction makes a row. */
static bool run_extended(struct sw_cursor *cursor, struct state *state)
{
    struct sw_cursor operands = {.bytes = sw_cursor_take(cursor, sw_cursor_varint(cursor))};
    uint64_t opcode = sw_cursor_number(&operands, 1);
    if (opcode == DW_LNE_set_address)
        state->address = sw_cursor_number(&operands, SW_MIN(sw_cursor_left(&operands), 8));
    state->ends_sequence = opcode == DW_LNE_end_sequence;
    return state->ends_sequence;
}

static bool run_instruction(const struct sw_line_table *table, struct sw_cursor *cursor,
                            struct state *state)
{
    unsigned opcode = (unsigned)sw_cursor_number(cursor, 1);
    uint64_t scale = table->instruction_size;
    if (opcode >= table->opcode_base) {
        opcode -= table->opcode_base;
        state->address += scale * (opcode / table->line_range);
        state->line += (uint32_t)table->line_base + opcode % table->line_range;
        return true;
    }
    switch (opcode) {
    case 0:
        return run_extended(cursor, state);
    case DW_LNS_advance_pc:
        state->address += scale * sw_cursor_varint(cursor);
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)take_signed_varint(cursor);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)sw_cursor_varint(cursor);
        break;
    case DW_LNS_const_add_pc:
        state->address += scale * ((255 - table->opcode_base) / table->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += sw_cursor_number(cursor, 2);
        break;
    default:
        for (unsigned count = table->operand_counts.data[opcode - 1]; count; count--)
            sw_cursor_varint(cursor);
    }
    return opcode == DW_LNS_copy;
}

static bool next_row(const struct sw_line_table *table, struct state *state)
{
    struct sw_cursor cursor = {.bytes = table->program, .position = state->position};
    if (state->ends_sequence)
        *state = (struct state){.file = 1, .line = 1};
    bool made_row = false;
    while (!made_row && sw_cursor_left(&cursor))
        made_row = run_instruction(table, &cursor, state);
    state->position = (uint32_t)cursor.position;
    return made_row;
}

static void make_checkpoints(struct sw_line_table *table)
{
    struct state state = {.ends_sequence = true}, previous = state;
    size_t rows = 0;
    bool is_due = false, is_discarded = false;
    for (; next_row(table, &state); previous = state) {
        /* The linker leaves the rows of a function that it dropped at address 0. */
        if (previous.ends_sequence)
            is_discarded = !state.address;
        is_due |= previous.ends_sequence || ++rows % ROWS_PER_CHECKPOINT == 0;
        /* A row that covers no byte could hide another sequence that starts at its address. */
        if (is_due && !is_discarded && !previous.ends_sequence &&
            state.address > previous.address) {
            SW_VECTOR_PUSH(&table->checkpoints, previous);
            is_due = false;
        }
    }
    SW_VECTOR_SORT_BY(&table->checkpoints, address);
}

struct sw_line_table *sw_line_table_open(const struct sw_line_sections *sections, uint64_t offset,
                                         const char *build_folder)
{
    struct sw_line_table *table = SW_NEW(struct sw_line_table);
    table->sections = *sections;
    table->build_folder = build_folder ? build_folder : "";
    if (read_header(table, offset))
        make_checkpoints(table);
    return table;
}

void sw_line_table_close(struct sw_line_table *table)
{
    if (!table)
        return;
    SW_VECTOR_EACH (file, &table->files.all)
        free(file->path);
    SW_VECTOR_FREE(&table->files.all);
    SW_VECTOR_FREE(&table->folders.all);
    SW_VECTOR_FREE(&table->checkpoints);
    free(table);
}

bool sw_line_table_at(const struct sw_line_table *table, uint64_t address, uint64_t *file,
                      int *line)
{
    size_t passed = SW_VECTOR_COUNT_UP_TO(&table->checkpoints, address, address);
    if (!passed)
        return false;
    struct state row = table->checkpoints.items[passed - 1], next = row;
    for (; !row.ends_sequence && next_row(table, &next); row = next) {
        if (next.address > address) {
            *file = row.file;
            *line = row.line <= INT_MAX ? (int)row.line : 0;
            return true;
        }
    }
    return false;
}

/* Puts a folder in front of a path that is not yet absolute. */
static void prepend(char **path, struct sw_bytes folder)
{
    if (**path == '/' || !folder.size || (folder.size == 1 && folder.data[0] == '.'))
        return;
    const char *rest = *path + (strncmp(*path, "./", 2) == 0 ? 2 : 0);
    char *joined = sw_format_text("%.*s/%s", (int)SW_MIN(folder.size, PATH_MAX), folder.data, rest);
    free(*path);
    *path = joined;
}

const char *sw_line_table_file(struct sw_line_table *table, uint64_t file)
{
    if (file >= table->files.all.count || !table->files.all.items[file].name.size)
        return NULL;
    struct entry *entry = &table->files.all.items[file];
    if (entry->path)
        return entry->path;
    entry->path = sw_format_text("%.*s", (int)SW_MIN(entry->name.size, PATH_MAX), entry->name.data);
    if (entry->folder && entry->folder < table->folders.all.count)
        prepend(&entry->path, table->folders.all.items[entry->folder].name);
    prepend(&entry->path, (struct sw_bytes){(const uint8_t *)table->build_folder,
                                            strnlen(table->build_folder, PATH_MAX)});
    return entry->path;
}
