#include "binary/debug_info.h"

#include "base/map.h"
#include "base/sort.h"
#include "binary/debug_sections.h"
#include "binary/line_table.h"

#include <dwarf.h>
#include <limits.h>

enum {
    NESTING_LIMIT = 256,
    REFERENCE_LIMIT = 8, /* from an inlined call to the declaration that has the name */
    RANGE_LIMIT = 1 << 20,
    OVERLAP_LIMIT = 8,
    RELEASE_INTERVAL = 1 << 20, /* bytes of DWARF passed over before their pages are let go */
};

struct span {
    uint64_t start;
    uint32_t size, depth;
    Dwarf_Off entry;
};

/* Units and functions are sorted by address; inlined calls are in the tree's order. */
struct spans {
    SW_VECTOR(struct span) all;
};

struct unit {
    struct spans functions;
    bool has_nested_functions; /* `functions` includes those inside functions and types */
    struct sw_line_table *lines;
};

struct sw_debug_info {
    struct sw_elf_file *file;
    Dwarf *dwarf, *shared;
    struct sw_line_sections line_sections;
    struct spans unit_spans;
    bool has_asked_units; /* `unit_spans` is from the units themselves, not from their index */
    struct sw_map units, inlined_calls; /* by the offset of the unit's or the function's entry */
};

static void add_span(struct spans *spans, uint64_t start, uint64_t end, uint32_t depth,
                     Dwarf_Off entry)
{
    /* The linker leaves a function that it dropped at 0. */
    if (start && start < end && spans->all.count < RANGE_LIMIT)
        SW_VECTOR_PUSH(&spans->all,
                       {start, (uint32_t)SW_MIN(end - start, UINT32_MAX), depth, entry});
}

static void add_spans(struct spans *spans, Dwarf_Die *entry, uint32_t depth)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t offset = 0;
    while (spans->all.count < RANGE_LIMIT &&
           (offset = dwarf_ranges(entry, offset, &base, &start, &end)) > 0)
        add_span(spans, start, end, depth, dwarf_dieoffset(entry));
}

static bool find_span(const struct sw_debug_info *info, const struct spans *spans, uint64_t address,
                      Dwarf_Die *entry)
{
    size_t begun = SW_VECTOR_COUNT_UP_TO(&spans->all, start, address);
    for (size_t back = 1; back <= SW_MIN(begun, OVERLAP_LIMIT); back++) {
        const struct span *span = &spans->all.items[begun - back];
        if (address - span->start < span->size)
            return dwarf_offdie(info->dwarf, span->entry, entry) != NULL;
    }
    return false;
}

/* Reads .debug_aranges as far as it has the usual 32-bit form. libdw's reader sorts it slowly. */
static void read_unit_index(struct sw_debug_info *info)
{
    struct sw_cursor section = {.bytes = sw_elf_debug_section(info->file, "aranges")};
    while (sw_cursor_left(&section)) {
        struct sw_cursor set = {.bytes = sw_cursor_take(&section, sw_cursor_number(&section, 4))};
        uint64_t version = sw_cursor_number(&set, 2);
        Dwarf_Off unit = sw_cursor_number(&set, 4), next;
        sw_cursor_take(&set, 6); /* sizes of an address and a segment; padding */
        size_t header_size;
        if (version != 2 ||
            dwarf_nextcu(info->dwarf, unit, &next, &header_size, NULL, NULL, NULL) != 0)
            break;
        while (sw_cursor_left(&set)) {
            uint64_t start = sw_cursor_number(&set, SW_WORD_SIZE);
            uint64_t size = sw_cursor_number(&set, SW_WORD_SIZE);
            add_span(&info->unit_spans, start, start + size, 0, unit + header_size);
        }
    }
    SW_VECTOR_SORT_BY(&info->unit_spans.all, start);
}

static void ask_units(struct sw_debug_info *info)
{
    info->has_asked_units = true;
    info->unit_spans.all.count = 0;
    Dwarf_Die entry;
    Dwarf_Off released = 0;
    size_t header_size;
    for (Dwarf_Off offset = 0, next;
         dwarf_nextcu(info->dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0 &&
         next > offset;
         offset = next) {
        if (dwarf_offdie(info->dwarf, offset + header_size, &entry))
            add_spans(&info->unit_spans, &entry, 0);
        if (offset - released > RELEASE_INTERVAL) {
            sw_elf_release(info->file);
            released = offset;
        }
    }
    SW_VECTOR_SORT_BY(&info->unit_spans.all, start);
}

/* The index is quick but may lack units: clang lists none. */
static bool find_unit(struct sw_debug_info *info, uint64_t address, Dwarf_Die *entry)
{
    if (find_span(info, &info->unit_spans, address, entry))
        return true;
    if (info->has_asked_units)
        return false;
    ask_units(info);
    return find_span(info, &info->unit_spans, address, entry);
}

struct sw_debug_info *sw_debug_info_open(struct sw_elf_file *file, struct sw_elf_file *shared)
{
    static const char *const wanted[] = {"info",     "abbrev",  "str",  "str_offsets",
                                         "line_str", "line",    "addr", "ranges",
                                         "rnglists", "aranges", NULL};
    Dwarf *dwarf = sw_elf_begin_dwarf(file, wanted);
    if (!dwarf)
        return NULL;
    struct sw_debug_info *info = SW_NEW(struct sw_debug_info);
    info->file = file;
    info->dwarf = dwarf;
    info->shared = shared->elf ? sw_elf_begin_dwarf(shared, wanted) : NULL;
    if (info->shared)
        dwarf_setalt(dwarf, info->shared);
    info->line_sections = (struct sw_line_sections){sw_elf_debug_section(file, "line"),
                                                    sw_elf_debug_section(file, "line_str"),
                                                    sw_elf_debug_section(file, "str")};
    sw_elf_release(file);
    read_unit_index(info);
    return info;
}

void sw_debug_info_close(struct sw_debug_info *info)
{
    if (!info)
        return;
    SW_MAP_EACH (item, &info->units) {
        struct unit *unit = (struct unit *)(uintptr_t)item->value;
        SW_VECTOR_FREE(&unit->functions.all);
        sw_line_table_close(unit->lines);
        free(unit);
    }
    SW_MAP_EACH (item, &info->inlined_calls) {
        struct spans *calls = (struct spans *)(uintptr_t)item->value;
        SW_VECTOR_FREE(&calls->all);
        free(calls);
    }
    sw_map_free(&info->units);
    sw_map_free(&info->inlined_calls);
    SW_VECTOR_FREE(&info->unit_spans.all);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    free(info);
}

static bool holds_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static bool holds_inlined_calls(int tag)
{
    return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Adds the entries with `tag` below `root`, entering those that `enters` accepts, or all. */
static void collect(struct spans *spans, Dwarf_Die *root, int tag, bool (*enters)(int tag))
{
    Dwarf_Die path[NESTING_LIMIT];
    Dwarf_Off latest = 0;
    uint32_t depth = 0;
    if (dwarf_child(root, &path[0]) != 0)
        return;
    /* Offsets only grow in a sound tree; a damaged one could have us visit entries many times. */
    while (dwarf_dieoffset(&path[depth]) > latest) {
        latest = dwarf_dieoffset(&path[depth]);
        int own_tag = dwarf_tag(&path[depth]);
        if (own_tag == tag)
            add_spans(spans, &path[depth], depth);
        if ((!enters || enters(own_tag)) && depth + 1 < NESTING_LIMIT &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (dwarf_siblingof(&path[depth], &path[depth]) != 0)
            if (!depth--)
                return;
    }
}

static uint64_t number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

static int line_of(Dwarf_Attribute *attribute)
{
    uint64_t line = number_of(attribute);
    return line <= INT_MAX ? (int)line : 0;
}

static struct unit *load_unit(struct sw_debug_info *info, Dwarf_Die *entry)
{
    struct unit *unit = sw_map_get_pointer(&info->units, dwarf_dieoffset(entry));
    if (unit)
        return unit;
    unit = SW_NEW(struct unit);
    sw_map_put(&info->units, dwarf_dieoffset(entry), (uintptr_t)unit);
    sw_elf_release(info->file);
    collect(&unit->functions, entry, DW_TAG_subprogram, holds_functions);
    SW_VECTOR_SORT_BY(&unit->functions.all, start);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(entry, DW_AT_stmt_list, &attribute), &offset) != 0)
        offset = UINT64_MAX;
    const char *folder = dwarf_formstring(dwarf_attr(entry, DW_AT_comp_dir, &attribute));
    unit->lines = sw_line_table_open(&info->line_sections, offset, folder);
    return unit;
}

static bool find_function(struct sw_debug_info *info, struct unit *unit, Dwarf_Die *unit_entry,
                          uint64_t address, Dwarf_Die *function)
{
    if (find_span(info, &unit->functions, address, function))
        return true;
    if (unit->has_nested_functions)
        return false;
    unit->has_nested_functions = true;
    unit->functions.all.count = 0;
    collect(&unit->functions, unit_entry, DW_TAG_subprogram, NULL);
    SW_VECTOR_SORT_BY(&unit->functions.all, start);
    return find_span(info, &unit->functions, address, function);
}

static const struct spans *load_inlined_calls(struct sw_debug_info *info, Dwarf_Die *function)
{
    struct spans *calls = sw_map_get_pointer(&info->inlined_calls, dwarf_dieoffset(function));
    if (!calls) {
        calls = SW_NEW(struct spans);
        sw_map_put(&info->inlined_calls, dwarf_dieoffset(function), (uintptr_t)calls);
        collect(calls, function, DW_TAG_inlined_subroutine, holds_inlined_calls);
    }
    return calls;
}

/* Follows references itself, since dwarf_attr_integrate may open whatever file the DWARF names. */
static struct sw_name describe(Dwarf_Die entry)
{
    struct sw_name name = {0};
    const char *mangled = NULL;
    Dwarf_Attribute attribute;
    for (int step = 0; step < REFERENCE_LIMIT; step++) {
        if (!mangled && (dwarf_attr(&entry, DW_AT_linkage_name, &attribute) ||
                         dwarf_attr(&entry, DW_AT_MIPS_linkage_name, &attribute)))
            mangled = dwarf_formstring(&attribute);
        if (!name.function)
            name.function = dwarf_formstring(dwarf_attr(&entry, DW_AT_name, &attribute));
        if (!name.first_line)
            name.first_line = line_of(dwarf_attr(&entry, DW_AT_decl_line, &attribute));
        if (!(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) ||
              dwarf_attr(&entry, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &entry))
            break;
    }
    /* In C a linkage name is only an internal alias, such as __GI_memcpy. */
    if (mangled && (!name.function || (mangled[0] == '_' && strchr("ZR", mangled[1]))))
        name.function = mangled;
    return name;
}

static size_t add_inlined_calls(struct sw_debug_info *info, struct unit *unit, Dwarf_Die *function,
                                uint64_t address, struct sw_name *found)
{
    size_t count = 1;
    uint32_t least_depth = 0;
    const struct spans *calls = load_inlined_calls(info, function);
    SW_VECTOR_EACH (span, &calls->all) {
        Dwarf_Die call;
        Dwarf_Attribute attribute;
        if (address - span->start >= span->size || span->depth < least_depth ||
            !dwarf_offdie(info->dwarf, span->entry, &call))
            continue;
        least_depth = span->depth + 1;
        struct sw_name *caller = &found[count - 1];
        caller->line = line_of(dwarf_attr(&call, DW_AT_call_line, &attribute));
        caller->file = sw_line_table_file(
            unit->lines, number_of(dwarf_attr(&call, DW_AT_call_file, &attribute)));
        /* Past the limit the innermost function stays, since the address's line is its own. */
        count += count < SW_INLINE_DEPTH_LIMIT;
        found[count - 1] = describe(call);
    }
    return count;
}

size_t sw_debug_info_at(struct sw_debug_info *info, uint64_t address,
                        struct sw_name found[SW_INLINE_DEPTH_LIMIT])
{
    size_t count = 1;
    found[0] = (struct sw_name){0};
    Dwarf_Die unit_entry, function;
    if (!find_unit(info, address, &unit_entry))
        return count;
    struct unit *unit = load_unit(info, &unit_entry);
    if (find_function(info, unit, &unit_entry, address, &function)) {
        found[0] = describe(function);
        count = add_inlined_calls(info, unit, &function, address, found);
    }
    uint64_t file;
    if (sw_line_table_at(unit->lines, address, &file, &found[count - 1].line))
        found[count - 1].file = sw_line_table_file(unit->lines, file);
    return count;
}
