/* What programs are made of: instances, types, modules, functions, methods and generators. */
#include "vm/cpython/names.h"
#include "vm/cpython/repr/printer.h"
#include "vm/cpython/scope.h"

#include <inttypes.h>
#include <string.h>

enum {
    ATTRIBUTE_LIMIT = 4096,
};

static const char *name_at(struct sw_printer *printer, uint64_t object, uint32_t offset)
{
    return sw_printer_name(printer, sw_printer_word(printer, object, offset)) ?: "?";
}

static bool is_none(struct sw_printer *printer, uint64_t object)
{
    const struct sw_class *class = sw_printer_class_of(printer, object);
    return !class || !strcmp(class->name, "NoneType");
}

static void add_attribute(struct sw_listing *listing, const char *name, uint64_t value)
{
    if (!name || !value || sw_name_is_special(name))
        return;
    SW_VECTOR_PUSH(&listing->names, name);
    SW_VECTOR_PUSH(&listing->objects, value);
    listing->total++;
}

/* Members come first, those of the oldest base foremost. */
static void list_attributes(struct sw_printer *printer, uint64_t object,
                            const struct sw_class *class, struct sw_listing *listing)
{
    const struct sw_class *chain[SW_CPYTHON_BASE_LIMIT];
    size_t count = 0;
    for (; class && count < SW_COUNT(chain); class = class->base)
        chain[count++] = class;
    while (count--)
        for (size_t i = 0; i < chain[count]->member_count; i++) {
            const struct sw_class_member *member = &chain[count]->members[i];
            add_attribute(listing, member->name, sw_printer_word(printer, object, member->offset));
        }
    struct sw_cpython_items items = {.limit = ATTRIBUTE_LIMIT};
    sw_cpython_attributes(&printer->heap, object, &items);
    SW_VECTOR_EACH (item, &items.all)
        add_attribute(listing, sw_printer_name(printer, item->key), item->value);
    SW_VECTOR_FREE(&items.all);
}

/* Ends the default repr, with the attributes put in before its bracket. */
static void finish_instance(struct sw_printer *printer, uint64_t object,
                            const struct sw_class *class)
{
    sw_print_format(printer, " at 0x%" PRIx64, object);
    struct sw_listing listing = {SW_LIST_ATTRIBUTES, .total = 0};
    if (printer->instances < printer->limits.instances && !sw_printer_is_in_cycle(printer))
        list_attributes(printer, object, class, &listing);
    printer->instances++;
    sw_print_listing(printer, listing.total ? ": " : "", &listing, ">");
    printer->instances--;
}

void sw_print_instance(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    sw_print_format(printer, "<%s object", class->full_name);
    finish_instance(printer, object, class);
}

/* For an object that only helps to name another. */
static void print_without_attributes(struct sw_printer *printer, uint64_t object)
{
    printer->instances += printer->limits.instances;
    sw_print_object(printer, object);
    printer->instances -= printer->limits.instances;
}

void sw_print_enum_member(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    uint64_t value = sw_printer_attribute(printer, object, "_value_");
    if (!value) {
        sw_print_instance(printer, object, class);
        return;
    }
    const char *name = sw_printer_name(printer, sw_printer_attribute(printer, object, "_name_"));
    sw_print_format(printer, "<%s%s%s: ", class->short_name, name ? "." : "", name ?: "");
    print_without_attributes(printer, value);
    sw_print_text(printer, ">");
}

static void print_type(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    const struct sw_class *type = sw_printer_class(printer, object);
    if (!type)
        sw_print_unreadable(printer, object);
    else if (type->is_enum)
        sw_print_format(printer, "<enum '%s'>", type->short_name);
    else if (printer->version < 300 && !(type->flags & SW_TYPE_HEAP))
        sw_print_format(printer, "<type '%s'>", type->full_name);
    else
        sw_print_format(printer, "<class '%s'>", type->full_name);
}

static void print_classic_name(struct sw_printer *printer, uint64_t type)
{
    uint64_t dict = sw_printer_word(printer, type, printer->layout->classic.type_dict);
    uint64_t module = sw_cpython_dict_get_by_key(&printer->heap, dict, &printer->module_key);
    sw_print_format(printer, "%s.%s", sw_printer_name(printer, module) ?: "?",
                    name_at(printer, type, printer->layout->classic.type_name));
}

static void print_classic_type(struct sw_printer *printer, uint64_t object,
                               const struct sw_class *class)
{
    (void)class;
    sw_print_text(printer, "<class ");
    print_classic_name(printer, object);
    sw_print_format(printer, " at 0x%" PRIx64 ">", object);
}

static void print_classic_instance(struct sw_printer *printer, uint64_t object,
                                   const struct sw_class *class)
{
    sw_print_text(printer, "<");
    print_classic_name(printer, sw_printer_word(printer, object, printer->layout->classic.type));
    sw_print_text(printer, " instance");
    finish_instance(printer, object, class);
}

/* Before 3.9, this is all that tells where `sys` and `builtins` come from. */
static bool has_builtin_loader(struct sw_printer *printer, uint64_t module)
{
    const struct sw_class *loader =
        sw_printer_class(printer, sw_printer_attribute(printer, module, "__loader__"));
    return loader && !strcmp(loader->name, "BuiltinImporter");
}

static void print_module(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    uint64_t spec = printer->version < 304 ? 0 : sw_printer_attribute(printer, object, "__spec__");
    bool has_spec = !is_none(printer, spec);
    uint64_t name = has_spec ? sw_printer_attribute(printer, spec, "name")
                             : sw_printer_attribute(printer, object, "__name__");
    uint64_t place = has_spec ? sw_printer_attribute(printer, spec, "origin")
                              : sw_printer_attribute(printer, object, "__file__");
    const char *origin = sw_printer_name(printer, place);
    sw_print_format(printer, "<module '%s'", sw_printer_name(printer, name) ?: "?");
    if (origin && has_spec && (!strcmp(origin, "built-in") || !strcmp(origin, "frozen"))) {
        sw_print_format(printer, " (%s)", origin);
    } else if (origin) {
        size_t end = printer->end;
        printer->end = printer->text.count + strlen(origin) + sw_printer_room(printer);
        sw_print_text(printer, " from ");
        sw_print_object(printer, place);
        printer->end = end;
    } else if (printer->version < 300 || has_builtin_loader(printer, object)) {
        sw_print_text(printer, " (built-in)");
    }
    sw_print_text(printer, ">");
}

static void print_function(struct sw_printer *printer, uint64_t object,
                           const struct sw_class *class)
{
    (void)class;
    sw_print_format(printer, "<function %s at 0x%" PRIx64 ">",
                    name_at(printer, object, printer->layout->function.name), object);
}

static void print_code(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    const __typeof__(printer->layout->code) *at = &printer->layout->code;
    const char *name = name_at(printer, object, at->name);
    sw_print_format(printer, "<code object %s at 0x%" PRIx64 ", file \"%s\", line %d>",
                    sw_name_last_part(name), object, name_at(printer, object, at->file),
                    (int32_t)sw_printer_word(printer, object, at->first_line));
}

static void print_builtin(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    uint64_t definition = sw_printer_word(printer, object, printer->layout->builtin.definition);
    char name[SW_CPYTHON_NAME_SIZE];
    sw_cpython_c_text(&printer->heap, sw_printer_word(printer, definition, 0), name, sizeof name);
    uint64_t self = sw_printer_word(printer, object, printer->layout->builtin.self);
    const struct sw_class *owner = sw_printer_class_of(printer, self);
    if (!owner || (printer->version >= 300 && owner->kind && owner->kind->print == print_module))
        sw_print_format(printer, "<built-in function %s>", name);
    else
        sw_print_format(printer, "<built-in method %s of %s object at 0x%" PRIx64 ">", name,
                        owner->name, self);
}

/* Before 3.5 a method goes by the class that it was got from, not the one that defines it. */
static const char *method_owner(struct sw_printer *printer, uint64_t method, uint64_t self)
{
    const struct sw_cpython_layout *layout = printer->layout;
    uint64_t type = layout->method.type ? sw_printer_word(printer, method, layout->method.type)
                                        : sw_cpython_type_of(&printer->heap, self);
    const struct sw_class *class = sw_printer_class(printer, type);
    return class ? class->short_name : name_at(printer, type, layout->classic.type_name);
}

static void print_method(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    uint64_t function = sw_printer_word(printer, object, printer->layout->method.function);
    uint64_t self = sw_printer_word(printer, object, printer->layout->method.self);
    const char *name = sw_cpython_is_a(&printer->heap, function, "function")
                           ? name_at(printer, function, printer->layout->function.name)
                           : "?";
    sw_print_text(printer, self ? "<bound method " : "<unbound method ");
    if (printer->version < 305) {
        name = sw_name_last_part(name);
        sw_print_format(printer, "%s.", method_owner(printer, object, self));
    }
    sw_print_text(printer, name);
    if (self) {
        sw_print_text(printer, " of ");
        print_without_attributes(printer, self);
    }
    sw_print_text(printer, ">");
}

static void print_generator(struct sw_printer *printer, uint64_t object,
                            const struct sw_class *class)
{
    uint64_t name = sw_cpython_generator_read(&printer->heap, object).name;
    sw_print_format(printer, "<%s object %s at 0x%" PRIx64 ">", class->name,
                    sw_printer_name(printer, name) ?: "?", object);
}

const struct sw_print_kind sw_program_kinds[] = {
    {"type", .print = print_type},
    {"classobj", .print = print_classic_type},
    {"instance", .print = print_classic_instance},
    {"module", .print = print_module},
    {"function", .print = print_function},
    {"code", .print = print_code},
    {"builtin_function_or_method", .print = print_builtin},
    {"method", .print = print_method},
    {"instancemethod", .print = print_method},
    {"generator", .print = print_generator},
    {"coroutine", .print = print_generator},
    {"async_generator", .print = print_generator},
    {0},
};
