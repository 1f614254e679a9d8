/* Learns each type once: its names, its members, and the kind that prints its instances. */
#include "vm/cpython/names.h"
#include "vm/cpython/repr/printer.h"

#include <string.h>

enum {
    NAME_SIZE = 1024,
};

static const struct sw_print_kind *const tables[] = {
    sw_number_kinds, sw_text_kinds, sw_container_kinds, sw_program_kinds, sw_library_kinds,
};

static const char *keep(struct sw_printer *printer, const char *text)
{
    return sw_arena_copy_text(&printer->arena, text, strlen(text));
}

const char *sw_printer_name(struct sw_printer *printer, uint64_t string)
{
    const char *name = sw_map_get_pointer(&printer->names, string);
    char text[NAME_SIZE];
    if (!name && sw_cpython_text(&printer->heap, string, text, sizeof text)) {
        name = keep(printer, text);
        sw_map_put(&printer->names, string, (uintptr_t)name);
    }
    return name;
}

static const char *c_name(struct sw_printer *printer, uint64_t address)
{
    char text[SW_CPYTHON_NAME_SIZE];
    sw_cpython_c_text(&printer->heap, address, text, sizeof text);
    return keep(printer, text);
}

static uint64_t class_attribute(struct sw_printer *printer, const struct sw_class *class,
                                struct sw_cpython_key *key)
{
    uint64_t dict = sw_printer_word(printer, class->address, printer->layout->type.dict);
    return sw_cpython_dict_get_by_key(&printer->heap, dict, key);
}

static void learn_names(struct sw_printer *printer, struct sw_class *class)
{
    const __typeof__(printer->layout->type) *at = &printer->layout->type;
    class->name = c_name(printer, sw_printer_word(printer, class->address, at->name));
    class->short_name = sw_name_last_part(class->name);
    class->full_name = class->name;
    if (!(class->flags & SW_TYPE_HEAP))
        return;
    const char *module =
        sw_printer_name(printer, class_attribute(printer, class, &printer->module_key));
    if (!module || !strcmp(module, printer->version < 300 ? "__builtin__" : "builtins"))
        return;
    const char *qualified =
        at->qualified_name
            ? sw_printer_name(printer, sw_printer_word(printer, class->address, at->qualified_name))
            : NULL;
    SW_AUTO_FREE char *full = sw_format_text("%s.%s", module, qualified ?: class->short_name);
    class->full_name = keep(printer, full);
}

static void learn_members(struct sw_printer *printer, struct sw_class *class)
{
    sw_cpython_members found = {0};
    sw_cpython_own_members(&printer->heap, class->address, &found);
    struct sw_class_member *members =
        sw_arena_alloc(&printer->arena, (found.count + 1) * sizeof *members);
    for (size_t i = 0; i < found.count; i++)
        members[i] =
            (struct sw_class_member){c_name(printer, found.items[i].name), found.items[i].offset};
    class->members = members;
    class->member_count = found.count;
    SW_VECTOR_FREE(&found);
}

static const struct sw_print_kind *kind_named(const char *name)
{
    for (size_t i = 0; i < SW_COUNT(tables); i++)
        for (const struct sw_print_kind *kind = tables[i]; kind->name; kind++)
            if (!strcmp(kind->name, name))
                return kind;
    return NULL;
}

/* A class may call itself "set", but only a C type has a dot in its tp_name. */
static const struct sw_print_kind *own_kind(const struct sw_class *class)
{
    if (!(class->flags & SW_TYPE_HEAP) || class->short_name != class->name)
        return kind_named(class->name);
    const struct sw_print_kind *kind = kind_named(class->full_name);
    return kind && kind->is_in_python ? kind : NULL;
}

/* 2.7's time.struct_time and its like are laid out as tuples, without being any. */
static bool is_old_record(struct sw_printer *printer, const struct sw_class *class)
{
    return printer->version < 300 && class->member_count && !(class->flags & SW_TYPE_HEAP) &&
           class_attribute(printer, class, &(struct sw_cpython_key){.text = "n_sequence_fields"});
}

static void learn_kind(struct sw_printer *printer, struct sw_class *class)
{
    const struct sw_class *base = class->base;
    class->kind = own_kind(class);
    if (!class->kind && is_old_record(printer, class)) {
        class->kind = kind_named("tuple");
        class->has_own_repr = true;
        return;
    }
    if (class->kind || !base)
        return;
    uint32_t repr = printer->layout->type.repr;
    class->kind = base->kind;
    class->has_own_repr = base->has_own_repr || sw_printer_word(printer, class->address, repr) !=
                                                    sw_printer_word(printer, base->address, repr);
    if (class->flags & SW_TYPE_TUPLE && class->has_own_repr)
        class->fields = class_attribute(printer, class, &printer->fields_key) ?: base->fields;
    class->is_enum = sw_cpython_is_a(&printer->heap, class->address,
                                     printer->version < 311 ? "EnumMeta" : "EnumType");
}

static bool is_type(struct sw_printer *printer, uint64_t type)
{
    return type % SW_WORD_SIZE == 0 && sw_cpython_flags_of(&printer->heap, type) & SW_TYPE_TYPE;
}

const struct sw_class *sw_printer_class(struct sw_printer *printer, uint64_t type)
{
    uint64_t unknown[SW_CPYTHON_BASE_LIMIT];
    size_t count = 0;
    const struct sw_class *base;
    while (!(base = sw_map_get_pointer(&printer->classes, type)) && count < SW_COUNT(unknown) &&
           is_type(printer, type)) {
        unknown[count++] = type;
        type = sw_printer_word(printer, type, printer->layout->type.base);
    }
    while (count--) {
        struct sw_class *class = sw_arena_alloc(&printer->arena, sizeof *class);
        class->address = unknown[count];
        class->flags = sw_printer_word(printer, class->address, printer->layout->type.flags);
        class->base = base;
        learn_names(printer, class);
        learn_members(printer, class);
        learn_kind(printer, class);
        sw_map_put(&printer->classes, class->address, (uintptr_t) class);
        base = class;
    }
    return base;
}
