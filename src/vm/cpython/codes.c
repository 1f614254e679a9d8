#include "vm/cpython/codes.h"

#include "walk/cpython_frames.h"

enum {
    CACHE_LIMIT = 32 << 20,
    NAME_LIMIT = 4096,
    LINE_TABLE_LIMIT = 16 << 20,
    LINE_TABLE_ALLOWANCE = 64 << 10, /* for a table that was made for other code */
    LONGEST_LINE_ENTRY = 32,
    UNIT_LIMIT = 16 << 20,
    COPY_LIMIT = 1 << 16,
    WITNESS_LIMIT = 256,
    GENERATOR_FLAGS = 0x20 | 0x80 | 0x200, /* with coroutines and asynchronous generators */
    COROUTINE_FLAG = 0x80,
    FIRST_COPY = SW_WORD_SIZE, /* in _PyCodeArray, after its length */
};

enum part {
    NAME,
    FILE_NAME,
    LINE_TABLE,
    PART_COUNT,
};

static struct sw_code_header parse_header(const struct sw_cpython_layout *layout,
                                          const uint8_t *bytes)
{
    const __typeof__(layout->code) *at = &layout->code;
    struct sw_code_header header = {
        .type = sw_load_word(bytes, layout->object.type),
        .name = sw_load_word(bytes, at->name),
        .file = sw_load_word(bytes, at->file),
        .line_table = sw_load_word(bytes, at->line_table),
        .first_line = sw_load_int(bytes, at->first_line),
        .version = at->version ? sw_load_int(bytes, at->version) : 0,
    };
    if (at->bytecode) {
        header.unit_count = sw_load_word(bytes, layout->object.length);
        header.first_traceable = sw_load_int(bytes, at->first_traceable);
        header.local_count = sw_load_int(bytes, at->local_count);
        header.stack_size = sw_load_int(bytes, at->stack_size);
    }
    return header;
}

/* The type is known by its name, since its symbol may be hidden or may have been copied. */
static bool is_code_type(struct sw_codes *codes, uint64_t type)
{
    if (!codes->code_type) {
        struct sw_reader *reader = &codes->heap->memory->reader;
        uint64_t name = sw_read_word(reader, type + codes->heap->runtime->layout.type.name);
        char text[sizeof "code"];
        if (sw_read(reader, name, text, sizeof text) && !memcmp(text, "code", sizeof text))
            codes->code_type = type;
    }
    return type && type == codes->code_type;
}

static struct sw_vm_function *function_of(struct sw_codes *codes,
                                          const struct sw_cpython_string *parts, int first_line)
{
    char name[NAME_LIMIT];
    char file[NAME_LIMIT];
    sw_cpython_string_to_utf8(&parts[NAME], name, sizeof name);
    sw_cpython_string_to_utf8(&parts[FILE_NAME], file, sizeof file);
    return sw_vm_functions_add(&codes->functions, name, file, first_line);
}

/* Cache entries take their instruction's kind: before 3.13, a caller stands on the last of them. */
static char *classify(const struct sw_cpython_layout *layout, const uint8_t *bytecode, size_t count)
{
    char *kinds = sw_alloc(count + 1, 1);
    memset(kinds, SW_INSTRUCTION_UNKNOWN, count);
    for (size_t unit = 0; unit < count;) {
        uint8_t opcode = bytecode[2 * unit];
        if (layout->opcode_kinds[opcode] == SW_INSTRUCTION_UNKNOWN)
            break;
        size_t length = SW_MIN((size_t)(layout->opcode_caches[opcode] - '0') + 1, count - unit);
        memset(kinds + unit, layout->opcode_kinds[opcode], length);
        unit += length;
    }
    return kinds;
}

/* `start` holds the first `size` bytes of the object, which often are all of it. */
static bool read_instructions(struct sw_codes *codes, struct sw_code *code, const uint8_t *start,
                              size_t size)
{
    const struct sw_cpython_layout *layout = &codes->heap->runtime->layout;
    size_t count = code->header.unit_count;
    if (!layout->opcode_kinds)
        return true;
    if (layout->code.bytecode + 2 * count <= size) {
        code->instructions = classify(layout, start + layout->code.bytecode, count);
        return true;
    }
    SW_AUTO_FREE uint8_t *bytecode = sw_alloc(count, 2);
    if (!sw_read(&codes->heap->memory->reader, code->address + layout->code.bytecode, bytecode,
                 2 * count))
        return false;
    code->instructions = classify(layout, bytecode, count);
    return true;
}

/* A line table that has been freed can have an address for its length, and would be read at each
 * sample. So it may be no longer than so many instructions can need. */
static bool read_strings(struct sw_codes *codes, const struct sw_code *code,
                         size_t instruction_count, struct sw_cpython_string parts[PART_COUNT])
{
    size_t longest = LINE_TABLE_ALLOWANCE + LONGEST_LINE_ENTRY * instruction_count;
    parts[NAME] = (struct sw_cpython_string){.address = code->header.name, .limit = NAME_LIMIT};
    parts[FILE_NAME] =
        (struct sw_cpython_string){.address = code->header.file, .limit = NAME_LIMIT};
    parts[LINE_TABLE] = (struct sw_cpython_string){.address = code->header.line_table,
                                                   .limit = SW_MIN(longest, LINE_TABLE_LIMIT),
                                                   .must_fit = true};
    return sw_cpython_strings_read(codes->heap, parts, PART_COUNT) && parts[LINE_TABLE].is_bytes;
}

/* In bytes, where the bytecode is a separate object; zero if that is garbage. */
static size_t bytecode_size(struct sw_codes *codes, const struct sw_code *code)
{
    const struct sw_cpython_layout *layout = &codes->heap->runtime->layout;
    uint64_t object = sw_cpython_word(codes->heap, code->address, layout->code.bytecode_object);
    uint64_t size = sw_cpython_word(codes->heap, object, layout->object.length);
    return size <= UNIT_LIMIT ? size : 0;
}

static bool read_parts(struct sw_codes *codes, struct sw_code *code)
{
    struct sw_cpython_string parts[PART_COUNT];
    bool ok = read_strings(codes, code, code->header.unit_count, parts);
    /* Nearly every table is within the allowance, which saves the reads of that size. */
    if (!ok && codes->heap->runtime->layout.code.bytecode_object) {
        sw_cpython_strings_free(parts, PART_COUNT);
        ok = read_strings(codes, code, bytecode_size(codes, code), parts);
    }
    if (ok) {
        code->function = function_of(codes, parts, code->header.first_line);
        sw_lines_decode(&code->lines, codes->heap->runtime->layout.lines,
                        (struct sw_bytes){parts[LINE_TABLE].data, parts[LINE_TABLE].length},
                        code->header.first_line);
        code->last_line = sw_lines_at(&code->lines, 0);
    }
    for (size_t i = 0; ok && !code->header.version && i < PART_COUNT; i++) {
        /* The final NUL tells a string from a longer one that begins with it. */
        size_t size = SW_MIN((parts[i].length + 1) * parts[i].width, (size_t)WITNESS_LIMIT);
        code->witnesses[i] = (struct sw_code_witness){parts[i].data_address,
                                                      sw_hash_bytes(parts[i].data, size), size};
    }
    sw_cpython_strings_free(parts, PART_COUNT);
    return ok;
}

static size_t size_of(const struct sw_code *code)
{
    return sizeof *code + code->sites.all.capacity * sizeof(struct sw_call_site) +
           code->sites.returns.capacity * sizeof(uint32_t) + code->header.unit_count +
           code->lines.runs.capacity * sizeof(struct sw_line_run) +
           code->copies.count * sizeof(uint64_t);
}

static void free_code(struct sw_code *code)
{
    sw_lines_free(&code->lines);
    SW_VECTOR_FREE(&code->copies);
    sw_call_sites_free(&code->sites);
    free(code->instructions);
    free(code);
}

struct sw_code *sw_codes_load(struct sw_codes *codes, uint64_t address)
{
    const struct sw_cpython_layout *layout = &codes->heap->runtime->layout;
    uint8_t start[2 * SW_CPYTHON_STRUCT_LIMIT] = {0};
    struct sw_memory_range range = {address, start, sizeof start, 0};
    sw_memory_read_ranges(codes->heap->memory, &range, 1);
    struct sw_code_header header = parse_header(layout, start);
    if (range.copied < layout->code.size || header.unit_count > UNIT_LIMIT ||
        !is_code_type(codes, header.type))
        return NULL;

    struct sw_code *code = SW_NEW(struct sw_code);
    code->address = address;
    code->header = header;
    code->is_generator = sw_load_int(start, layout->code.flags) & GENERATOR_FLAGS;
    code->is_coroutine = sw_load_int(start, layout->code.flags) & COROUTINE_FLAG;
    if (!read_instructions(codes, code, start, range.copied) || !read_parts(codes, code)) {
        free_code(code);
        return NULL;
    }
    codes->size += size_of(code);
    sw_map_put(&codes->by_address, address, (uintptr_t)code);
    return code;
}

int64_t sw_codes_offset_in_copy(struct sw_codes *codes, struct sw_code *code, uint32_t copy_id,
                                int64_t offset)
{
    const struct sw_cpython_layout *layout = &codes->heap->runtime->layout;
    if (copy_id >= COPY_LIMIT)
        return INT64_MAX;
    for (; code->copies.count <= copy_id; codes->size += sizeof(uint64_t))
        SW_VECTOR_PUSH(&code->copies, 0);
    uint64_t *copy = &code->copies.items[copy_id];
    uint64_t position = code->address + layout->code.bytecode + (uint64_t)offset;
    if (position - *copy >= 2 * code->header.unit_count) {
        struct sw_reader *reader = &codes->heap->memory->reader;
        uint64_t array = sw_read_word(reader, code->address + layout->code.copies);
        *copy = sw_read_word(reader, array + FIRST_COPY + (uint64_t)SW_WORD_SIZE * copy_id);
    }
    return (int64_t)(position - *copy);
}

struct sw_call_sites *sw_codes_call_sites(struct sw_codes *codes, struct sw_code *code)
{
    if (!code->has_sites) {
        code->has_sites = true;
        codes->size -= size_of(code);
        sw_call_sites_read(&code->sites, codes->heap, code->address, &code->lines);
        codes->size += size_of(code);
    }
    return &code->sites;
}

void sw_codes_question(struct sw_codes *codes, struct sw_code *code)
{
    if (code->round == codes->round + 1)
        return;
    code->round = codes->round + 1;
    SW_VECTOR_RESERVE(&codes->unconfirmed, codes->unconfirmed.count + 1);
    codes->unconfirmed.items[codes->unconfirmed.count++] = code;
}

static void read_unconfirmed(struct sw_codes *codes)
{
    sw_gather_clear(&codes->gather);
    SW_VECTOR_EACH (entry, &codes->unconfirmed) {
        const struct sw_code *code = *entry;
        sw_gather_add(&codes->gather, code->address, codes->heap->runtime->layout.code.size);
        for (size_t i = 0; i < PART_COUNT && code->witnesses[i].size; i++)
            sw_gather_add(&codes->gather, code->witnesses[i].address, code->witnesses[i].size);
    }
    sw_gather_read(&codes->gather, codes->heap->memory);
}

/* Moves `*piece` past the code's pieces. */
static bool is_unchanged(const struct sw_codes *codes, const struct sw_code *code, size_t *piece)
{
    const uint8_t *bytes = sw_gather_get(&codes->gather, (*piece)++);
    struct sw_code_header header = {0};
    if (bytes)
        header = parse_header(&codes->heap->runtime->layout, bytes);
    bool same = !memcmp(&header, &code->header, sizeof header);
    for (size_t i = 0; i < PART_COUNT && code->witnesses[i].size; i++) {
        const struct sw_code_witness *witness = &code->witnesses[i];
        bytes = sw_gather_get(&codes->gather, (*piece)++);
        /* Only a replay can have the object and not its strings: the process has ended since. */
        same = same && (!bytes || sw_hash_bytes(bytes, witness->size) == witness->hash);
    }
    return same;
}

bool sw_codes_confirm(struct sw_codes *codes, uint64_t now_ns)
{
    if (!codes->unconfirmed.count)
        return true;
    read_unconfirmed(codes);
    bool all = true;
    size_t piece = 0;
    SW_VECTOR_EACH (entry, &codes->unconfirmed) {
        struct sw_code *code = *entry;
        if (is_unchanged(codes, code, &piece)) {
            code->confirmed_ns = SW_MAX(code->confirmed_ns, now_ns);
            code->doubts = 0;
            continue;
        }
        all = false;
        codes->size -= size_of(code);
        sw_map_remove(&codes->by_address, code->address);
        free_code(code);
    }
    codes->unconfirmed.count = 0;
    codes->round++;
    return all;
}

static void free_entries(struct sw_codes *codes)
{
    SW_MAP_EACH (entry, &codes->by_address)
        free_code((struct sw_code *)(uintptr_t)entry->value);
    sw_map_free(&codes->by_address);
    codes->size = 0;
}

void sw_codes_trim(struct sw_codes *codes)
{
    if (codes->size > CACHE_LIMIT)
        free_entries(codes);
}

void sw_codes_free(struct sw_codes *codes)
{
    free_entries(codes);
    sw_vm_functions_free(&codes->functions);
    SW_VECTOR_FREE(&codes->unconfirmed);
    sw_gather_free(&codes->gather);
}
