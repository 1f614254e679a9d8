/* Which of a frame's variables are shown, and how much of each. */
#include "vm/cpython/instance.h"
#include "vm/cpython/names.h"
#include "vm/cpython/repr/printer.h"
#include "vm/cpython/scope.h"
#include "vm/values.h"

#include <string.h>

enum {
    NAMESPACE_LIMIT = 4096,
    /* A process gets so many times the work of one value. Then values are brief, and after as much
     * again they are left out. */
    VALUES_OF_WORK = 8,
};

static const struct sw_print_limits details[] = {
    {.length = 256, .depth = 8, .instances = 1, .work = 1 << 19},
    {.length = 2048, .depth = 16, .instances = 2, .work = 1 << 20},
    {.length = 16384, .depth = 32, .instances = 4, .work = 1 << 21},
    {.length = 131072, .depth = SW_PRINT_DEPTH_LIMIT, .instances = 8, .work = 1 << 22},
};

static const struct sw_print_limits brief = {.work = 1 << 12};

struct sw_vm_viewer {
    struct sw_printer printer;
    const struct sw_print_limits *limits;
    struct sw_arena *texts;
    struct sw_map reprs, names; /* in `texts`, by the object's address */
};

static struct sw_vm_viewer *open_viewer(struct sw_vm *vm, unsigned detail, struct sw_arena *texts)
{
    struct sw_vm_viewer *viewer = SW_NEW(struct sw_vm_viewer);
    sw_printer_open(&viewer->printer, &sw_cpython_of(vm)->heap);
    viewer->limits = &details[SW_MIN(SW_MAX(detail, 1), SW_COUNT(details)) - 1];
    viewer->texts = texts;
    return viewer;
}

static void close_viewer(struct sw_vm_viewer *viewer)
{
    sw_printer_close(&viewer->printer);
    sw_map_free(&viewer->reprs);
    sw_map_free(&viewer->names);
    free(viewer);
}

static bool has_spent(const struct sw_vm_viewer *viewer, unsigned times)
{
    return viewer->printer.cache.work > viewer->limits->work * VALUES_OF_WORK * times;
}

static const char *keep(struct sw_vm_viewer *viewer, struct sw_map *known, uint64_t object,
                        const char *text, size_t length)
{
    const char *copy = sw_arena_copy_text(viewer->texts, text, length);
    sw_map_put(known, object, (uintptr_t)copy);
    return copy;
}

static void add(struct sw_vm_viewer *viewer, const char *name, struct sw_cpython_slot slot,
                sw_vm_variables *variables)
{
    struct sw_printer *printer = &viewer->printer;
    struct sw_vm_variable variable = {
        .name = sw_map_get_pointer(&viewer->names, slot.name),
        .repr = sw_map_get_pointer(&viewer->reprs, slot.value),
        .address = slot.value,
        .is_argument = slot.is_argument,
        .is_cell = slot.is_cell || slot.is_free,
    };
    if (!variable.name)
        variable.name = keep(viewer, &viewer->names, slot.name, name, strlen(name));
    if (!variable.repr) {
        sw_printer_run(printer, slot.value, has_spent(viewer, 1) ? brief : *viewer->limits);
        variable.repr =
            keep(viewer, &viewer->reprs, slot.value, printer->text.items, printer->text.count);
    }
    SW_VECTOR_PUSH(variables, variable);
}

/* Imports and definitions are most of a module's names, and the source says what they are. */
static bool is_definition(struct sw_printer *printer, uint64_t object)
{
    static const char *const kinds[] = {"module", "type", "classobj", "function",
                                        "builtin_function_or_method"};
    const struct sw_class *class = sw_printer_class_of(printer, object);
    for (size_t i = 0; class && class->kind && i < SW_COUNT(kinds); i++)
        if (!strcmp(class->kind->name, kinds[i]))
            return true;
    return false;
}

/* These two return whether they got to the end. */
static bool add_slots(struct sw_vm_viewer *viewer, const struct sw_cpython_scope *scope,
                      sw_vm_variables *variables)
{
    SW_VECTOR_EACH (slot, &scope->slots) {
        if (has_spent(viewer, 2))
            return false;
        const char *name = slot->value ? sw_printer_name(&viewer->printer, slot->name) : NULL;
        if (name && !(scope->mapping && sw_name_is_special(name)))
            add(viewer, name, *slot, variables);
    }
    return true;
}

static bool add_namespace(struct sw_vm_viewer *viewer, const struct sw_cpython_scope *scope,
                          sw_vm_variables *variables)
{
    struct sw_printer *printer = &viewer->printer;
    /* A function of 2.7 that uses `exec` has its variables in both places. */
    struct sw_map shown = {0};
    SW_VECTOR_EACH (slot, &scope->slots)
        if (slot->value)
            sw_map_put(&shown, slot->name, 1);
    struct sw_cpython_items items = {.limit = NAMESPACE_LIMIT};
    sw_cpython_dict_items(&printer->heap, scope->mapping, &items);
    size_t done = 0;
    for (; done < items.all.count && !has_spent(viewer, 2); done++) {
        const struct sw_cpython_item *item = &items.all.items[done];
        const char *name = sw_printer_name(printer, item->key);
        if (name && !sw_name_is_special(name) && !sw_map_get(&shown, item->key) &&
            (viewer->limits != details || !is_definition(printer, item->value)))
            add(viewer, name, (struct sw_cpython_slot){.name = item->key, .value = item->value},
                variables);
    }
    bool is_whole = done == items.all.count && !items.has_more;
    SW_VECTOR_FREE(&items.all);
    sw_map_free(&shown);
    return is_whole;
}

static void list_variables(struct sw_vm_viewer *viewer, const struct sw_vm_frame *frame,
                           sw_vm_variables *variables)
{
    struct sw_cpython_scope scope = {0};
    const char *excuse = NULL;
    if (!has_spent(viewer, 2) &&
        !sw_cpython_scope_read(&viewer->printer.heap, frame->address, &scope))
        excuse = "<unreadable>";
    else if (!scope.code || !add_slots(viewer, &scope, variables) ||
             (scope.mapping && !add_namespace(viewer, &scope, variables)))
        excuse = "<left out>";
    if (excuse)
        SW_VECTOR_PUSH(variables, (struct sw_vm_variable){.name = "...", .repr = excuse});
    sw_cpython_scope_free(&scope);
}

const struct sw_vm_values sw_cpython_values = {
    .open = open_viewer,
    .close = close_viewer,
    .variables = list_variables,
};
