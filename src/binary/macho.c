#include "binary/macho.h"

#include "base/sort.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define THIN_MAGIC 0xfeedfaceU      /* + 1 for 64 bits */
#define UNIVERSAL_MAGIC 0xcafebabeU /* likewise */
#define HAS_INSTRUCTIONS 0x80000400U

#ifdef __aarch64__
#define OWN_ARCHITECTURE "arm64"
#else
#define OWN_ARCHITECTURE "x86_64"
#endif

enum {
    SLICE_LIMIT = 42,    /* a Java class has the same magic, and a version above this here */
    SECTION_LIMIT = 255, /* that a symbol can refer to */
    NAME_SIZE = 16,
    ANY_SUBTYPE = -1,
    SUBTYPE_MASK = 0xffffff,
    CPU_ARM = 0xc,
    TYPE_OBJECT = 1,

    COMMAND_SEGMENT = 0x1,
    COMMAND_SYMBOLS = 0x2,
    COMMAND_SEGMENT_64 = 0x19,
    COMMAND_FUNCTION_STARTS = 0x26,

    SYMBOL_EXTERNAL = 0x01,
    SYMBOL_KIND_MASK = 0xee, /* with the bits that mark an entry for debuggers */
    SYMBOL_IN_SECTION = 0x0e,
};

/* The names are Apple's. The first row that fits holds. */
static const struct {
    uint32_t type;
    int32_t subtype;
    const char *name;
} architectures[] = {
    {0x7, ANY_SUBTYPE, "i386"},
    {0x1000007, 8, "x86_64h"},
    {0x1000007, ANY_SUBTYPE, "x86_64"},
    {CPU_ARM, 6, "armv6"},
    {CPU_ARM, 9, "armv7"},
    {CPU_ARM, 11, "armv7s"},
    {CPU_ARM, 12, "armv7k"},
    {CPU_ARM, ANY_SUBTYPE, "arm"},
    {0x100000c, 2, "arm64e"},
    {0x100000c, ANY_SUBTYPE, "arm64"},
    {0x200000c, ANY_SUBTYPE, "arm64_32"},
    {0x12, ANY_SUBTYPE, "ppc"},
    {0x1000012, ANY_SUBTYPE, "ppc64"},
};

struct slice {
    char architecture[NAME_SIZE];
    uint64_t offset, size;
};

struct section {
    uint64_t start, size;
    bool has_code;
};

struct image {
    struct sw_bytes bytes;
    bool big_endian;
    bool has_thumb; /* which sets the lowest bit of a function's start */
    size_t word_size;
    uint32_t type;
    uint64_t text_address;
    struct section sections[SECTION_LIMIT + 1]; /* from 1 */
    size_t section_count;
    struct sw_bytes symbols, names, function_starts;
    SW_VECTOR(uint64_t) starts; /* of all functions, named or not */
};

/* A symbol of code. */
struct entry {
    uint64_t address, section_end;
    uint32_t name;
    bool is_local;
};

static uint64_t number(const struct image *image, struct sw_cursor *cursor, size_t size)
{
    return sw_cursor_ordered(cursor, size, image->big_endian);
}

static bool has_magic(struct sw_bytes bytes, uint32_t magic, bool big_endian)
{
    struct sw_cursor cursor = {.bytes = bytes};
    return (sw_cursor_ordered(&cursor, 4, big_endian) & ~1U) == magic;
}

static bool is_thin(struct sw_bytes bytes)
{
    return has_magic(bytes, THIN_MAGIC, false) || has_magic(bytes, THIN_MAGIC, true);
}

bool sw_macho_sniff(struct sw_bytes file)
{
    struct sw_cursor cursor = {.bytes = file};
    sw_cursor_take(&cursor, 4);
    return is_thin(file) || (has_magic(file, UNIVERSAL_MAGIC, true) &&
                             sw_cursor_ordered(&cursor, 4, true) <= SLICE_LIMIT);
}

static void take_architecture(struct sw_cursor *cursor, bool big_endian, struct slice *slice)
{
    uint32_t type = sw_cursor_ordered(cursor, 4, big_endian);
    int32_t subtype = (int32_t)(sw_cursor_ordered(cursor, 4, big_endian) & SUBTYPE_MASK);
    snprintf(slice->architecture, NAME_SIZE, "cpu%" PRIu32, type);
    for (size_t i = SW_COUNT(architectures); i-- > 0;)
        if (architectures[i].type == type &&
            (architectures[i].subtype == subtype || architectures[i].subtype == ANY_SUBTYPE))
            snprintf(slice->architecture, NAME_SIZE, "%s", architectures[i].name);
}

/* A thin file is its own only slice. Returns how many, or 0 if the header is not whole. */
static size_t read_slices(struct sw_bytes file, struct slice slices[SLICE_LIMIT])
{
    struct sw_cursor cursor = {.bytes = file};
    size_t word_size = sw_cursor_ordered(&cursor, 4, true) & 1 ? 8 : 4;
    if (is_thin(file)) {
        slices[0] = (struct slice){.size = file.size};
        take_architecture(&cursor, has_magic(file, THIN_MAGIC, true), slices);
        return !cursor.failed;
    }
    size_t count = sw_cursor_ordered(&cursor, 4, true);
    count = SW_MIN(count, SLICE_LIMIT);
    for (struct slice *slice = slices; slice < slices + count; slice++) {
        take_architecture(&cursor, true, slice);
        slice->offset = sw_cursor_ordered(&cursor, word_size, true);
        slice->size = sw_cursor_ordered(&cursor, word_size, true);
        sw_cursor_take(&cursor, word_size);
    }
    return cursor.failed ? 0 : count;
}

static bool locate(struct sw_bytes whole, uint64_t offset, uint64_t size, struct sw_bytes *part)
{
    struct sw_cursor cursor = {.bytes = whole};
    sw_cursor_take(&cursor, size ? offset : 0);
    *part = sw_cursor_take(&cursor, size);
    return !cursor.failed;
}

static void read_segment(struct image *image, struct sw_cursor *command, size_t word_size)
{
    struct sw_bytes name = sw_cursor_take(command, NAME_SIZE);
    uint64_t address = number(image, command, word_size);
    if (name.data && memcmp(name.data, "__TEXT", sizeof "__TEXT") == 0)
        image->text_address = address;
    sw_cursor_take(command, 3 * word_size + 8);
    uint32_t count = number(image, command, 4);
    sw_cursor_take(command, 4);
    for (; count && !command->failed; count--) {
        struct section section;
        sw_cursor_take(command, 2 * (size_t)NAME_SIZE);
        section.start = number(image, command, word_size);
        section.size = number(image, command, word_size);
        sw_cursor_take(command, 16);
        section.has_code = number(image, command, 4) & HAS_INSTRUCTIONS;
        sw_cursor_take(command, 4 + word_size);
        if (image->section_count < SECTION_LIMIT)
            image->sections[++image->section_count] = section;
    }
}

/* An offset and a count, as several commands have. Returns whether the table is in the image. */
static bool take_table(const struct image *image, struct sw_cursor *command, size_t item_size,
                       struct sw_bytes *table)
{
    uint64_t offset = number(image, command, 4);
    return locate(image->bytes, offset, number(image, command, 4) * item_size, table);
}

static bool read_commands(struct image *image, struct sw_error *error)
{
    struct sw_cursor file = {.bytes = image->bytes};
    image->big_endian = has_magic(image->bytes, THIN_MAGIC, true);
    image->word_size = number(image, &file, 4) & 1 ? 8 : 4;
    image->has_thumb = number(image, &file, 4) == CPU_ARM;
    sw_cursor_take(&file, 4);
    image->type = number(image, &file, 4);
    uint32_t count = number(image, &file, 4);
    sw_cursor_take(&file, 4 + image->word_size);
    for (uint32_t i = 0; i < count && !file.failed; i++) {
        uint32_t kind = number(image, &file, 4);
        struct sw_cursor command = {.bytes = sw_cursor_take(&file, number(image, &file, 4) - 8)};
        if (kind == COMMAND_SEGMENT || kind == COMMAND_SEGMENT_64)
            read_segment(image, &command, kind == COMMAND_SEGMENT ? 4 : 8);
        else if (kind == COMMAND_FUNCTION_STARTS)
            take_table(image, &command, 1, &image->function_starts);
        else if (kind == COMMAND_SYMBOLS &&
                 !(take_table(image, &command, 8 + image->word_size, &image->symbols) &&
                   take_table(image, &command, 1, &image->names)))
            return sw_fail(error, "cut off or damaged: its symbol table runs past its end");
        file.failed |= command.failed;
    }
    return !file.failed || sw_fail(error, "cut off or damaged in its load commands");
}

static bool take_entry(const struct image *image, struct sw_cursor *table, struct entry *entry)
{
    while (sw_cursor_left(table)) {
        entry->name = number(image, table, 4);
        uint8_t type = number(image, table, 1);
        const struct section *section = &image->sections[number(image, table, 1)];
        sw_cursor_take(table, 2);
        entry->address = number(image, table, image->word_size);
        entry->section_end = section->start + section->size;
        entry->is_local = !(type & SYMBOL_EXTERNAL);
        if ((type & SYMBOL_KIND_MASK) != SYMBOL_IN_SECTION || !section->has_code ||
            entry->address - section->start >= section->size || entry->name >= image->names.size)
            continue;
        /* The assembler's own labels, such as ltmp0, go when an object is linked. */
        char first = (char)image->names.data[entry->name];
        if (image->type != TYPE_OBJECT || !entry->is_local || (first != 'l' && first != 'L'))
            return true;
    }
    return false;
}

/* The linker's list also has the functions whose names were stripped. */
static void find_starts(struct image *image)
{
    struct entry entry;
    for (struct sw_cursor table = {.bytes = image->symbols}; take_entry(image, &table, &entry);)
        SW_VECTOR_PUSH(&image->starts, entry.address);
    struct sw_cursor steps = {.bytes = image->function_starts};
    uint64_t address = image->text_address;
    for (uint64_t step; (step = sw_cursor_varint(&steps));) {
        address += step;
        SW_VECTOR_PUSH(&image->starts, address & ~(uint64_t)image->has_thumb);
    }
    sw_sort_by_key(image->starts.items, image->starts.count, sizeof *image->starts.items);
}

static uint64_t end_of(const struct image *image, const struct entry *entry)
{
    const uint64_t *starts = image->starts.items;
    size_t next =
        sw_sorted_count_up_to(starts, image->starts.count, sizeof *starts, entry->address);
    return next < image->starts.count ? SW_MIN(starts[next], entry->section_end)
                                      : entry->section_end;
}

static bool read_image(struct sw_functions *functions, struct sw_bytes bytes,
                       struct sw_error *error)
{
    SW_AUTO_FREE struct image *image = SW_NEW(struct image);
    image->bytes = bytes;
    if (!read_commands(image, error))
        return false;
    find_starts(image);
    sw_functions_expect_names(functions, image->names.size);
    bool added = true;
    struct entry entry;
    for (struct sw_cursor table = {.bytes = image->symbols};
         added && take_entry(image, &table, &entry);) {
        struct sw_function function = {entry.address, end_of(image, &entry) - entry.address,
                                       (const char *)image->names.data + entry.name,
                                       .is_local = entry.is_local};
        added = sw_functions_add(functions, function, image->names.size - entry.name, error);
    }
    SW_VECTOR_FREE(&image->starts);
    return added;
}

bool sw_macho_functions(struct sw_functions *functions, struct sw_bytes file,
                        const char *architecture, struct sw_error *error)
{
    struct slice slices[SLICE_LIMIT];
    size_t count = read_slices(file, slices);
    if (!count)
        return sw_fail(error, "cut off or damaged in its header");
    const struct slice *chosen = architecture ? NULL : slices;
    char names[SLICE_LIMIT * (NAME_SIZE + 2)] = "";
    for (size_t i = 0, used = 0; i < count; i++) {
        if (strcmp(slices[i].architecture, architecture ? architecture : OWN_ARCHITECTURE) == 0)
            chosen = &slices[i];
        used += sprintf(names + used, "%s%.*s", i ? ", " : "", NAME_SIZE, slices[i].architecture);
    }
    if (!chosen)
        return sw_fail(error, "it has no slice for %.40s, only for %s", architecture, names);
    if (count > 1 && !architecture)
        sw_functions_remark(functions, "%s has slices for %s; this lists the one for %s",
                            functions->object, names, chosen->architecture);
    struct sw_bytes bytes;
    if (!locate(file, chosen->offset, chosen->size, &bytes))
        return sw_fail(error, "cut off or damaged: its slice for %s runs past its end",
                       chosen->architecture);
    if (!is_thin(bytes))
        return sw_fail(error, "its slice for %s is a static library, or damaged",
                       chosen->architecture);
    functions->has_underscores = true;
    return read_image(functions, bytes, error);
}
