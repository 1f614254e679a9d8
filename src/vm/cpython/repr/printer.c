#include "vm/cpython/repr/printer.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LEAST_ROOM = 40,
    LEAST_ITEM_LENGTH = 3, /* with its comma */
    SHARES = 4,
    PREFETCH_COUNT = 16,
    /* Some texts are never cut, so a value may overrun its length; but not by more than this. */
    OVERRUN_LIMIT = 8192,
};

void sw_printer_open(struct sw_printer *printer, const struct sw_cpython_heap *heap)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    *printer = (struct sw_printer){
        .cache = sw_page_cache_of(heap->memory),
        .heap = {.runtime = heap->runtime, .memory = &printer->cache.memory},
        .layout = layout,
        .version = layout->major * 100U + layout->minor,
        .module_key.text = "__module__",
        .fields_key.text = "_fields",
    };
}

void sw_printer_close(struct sw_printer *printer)
{
    sw_page_cache_free(&printer->cache);
    sw_map_free(&printer->classes);
    sw_map_free(&printer->names);
    sw_arena_free(&printer->arena);
    SW_VECTOR_FREE(&printer->text);
}

/* A value that does not fit is printed again, so that no long item crowds out those after it. */
void sw_printer_run(struct sw_printer *printer, uint64_t object, struct sw_print_limits limits)
{
    printer->limits = limits;
    for (int pass = 0; pass == 0 || (pass == 1 && printer->is_cut); pass++) {
        printer->text.count = 0;
        printer->end = limits.length;
        printer->work_end = printer->cache.work + limits.work;
        printer->is_cut = false;
        printer->shares_room = pass == 1;
        sw_print_object(printer, object);
    }
}

bool sw_printer_contents(struct sw_printer *printer, uint64_t object, void *contents, size_t size)
{
    if (sw_read(&printer->cache.memory.reader, object + printer->layout->object.size, contents,
                size))
        return true;
    sw_print_unreadable(printer, object);
    return false;
}

bool sw_printer_is_in_cycle(const struct sw_printer *printer)
{
    for (unsigned i = 0; i + 1 < printer->depth; i++)
        if (printer->path[i] == printer->path[printer->depth - 1])
            return true;
    return false;
}

size_t sw_printer_room(const struct sw_printer *printer)
{
    size_t used = printer->text.count;
    return printer->end > used + LEAST_ROOM ? printer->end - used : LEAST_ROOM;
}

static bool may_list(const struct sw_printer *printer)
{
    return printer->depth <= printer->limits.depth && printer->text.count < printer->end &&
           printer->cache.work < printer->work_end;
}

size_t sw_printer_capacity(const struct sw_printer *printer)
{
    return may_list(printer) ? sw_printer_room(printer) / LEAST_ITEM_LENGTH + 1 : 0;
}

void sw_print_bytes(struct sw_printer *printer, const char *bytes, size_t size)
{
    SW_VECTOR_RESERVE(&printer->text, printer->text.count + size + 1);
    memcpy(printer->text.items + printer->text.count, bytes, size);
    printer->text.count += size;
}

void sw_print_text(struct sw_printer *printer, const char *text)
{
    sw_print_bytes(printer, text, strlen(text));
}

void sw_print_format(struct sw_printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    sw_print_text(printer, text);
    printer->cache.work += 8;
}

void sw_print_unreadable(struct sw_printer *printer, uint64_t object)
{
    sw_print_format(printer, "<unreadable at 0x%" PRIx64 ">", object);
}

void sw_print_ellipsis(struct sw_printer *printer, uint64_t total, const char *noun)
{
    sw_print_format(printer, "... (%s %s%s)", sw_text_number(total).text, noun,
                    total == 1 ? "" : "s");
}

/* A subclass's own __repr__ cannot be run, but its name can be put around what its base shows. */
static void print_by_class(struct sw_printer *printer, uint64_t object,
                           const struct sw_class *class)
{
    if (class->is_enum) {
        sw_print_enum_member(printer, object, class);
    } else if (!class->kind) {
        sw_print_instance(printer, object, class);
    } else if (class->kind->is_bare && class->has_own_repr) {
        sw_print_format(printer, "%s(", class->short_name);
        class->kind->print(printer, object, class);
        sw_print_text(printer, ")");
    } else {
        class->kind->print(printer, object, class);
    }
}

void sw_print_object(struct sw_printer *printer, uint64_t object)
{
    if (printer->depth == SW_COUNT(printer->path) ||
        printer->text.count > printer->limits.length + OVERRUN_LIMIT ||
        printer->cache.work > printer->work_end + printer->limits.work) {
        sw_print_text(printer, "...");
        return;
    }
    const struct sw_class *class = sw_printer_class_of(printer, object);
    printer->path[printer->depth++] = object;
    if (class)
        print_by_class(printer, object, class);
    else if (object)
        sw_print_unreadable(printer, object);
    else
        sw_print_text(printer, "<NULL>");
    printer->depth--;
}

/* Brings the pages of the next few objects into the cache with one read. */
static void prefetch(struct sw_printer *printer, const uint64_t *objects, size_t count)
{
    uint8_t byte;
    struct sw_memory_range ranges[PREFETCH_COUNT];
    count = SW_MIN(count, PREFETCH_COUNT);
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct sw_memory_range){objects[i], &byte, 1, 0};
    sw_memory_read_ranges(&printer->cache.memory, ranges, count);
}

static void print_item(struct sw_printer *printer, const struct sw_listing *listing, size_t at)
{
    if (listing->style == SW_LIST_ATTRIBUTES) {
        sw_print_text(printer, listing->names.items[at]);
        sw_print_text(printer, "=");
    }
    if (listing->style == SW_LIST_PAIRS)
        sw_print_text(printer, "(");
    sw_print_object(printer, listing->objects.items[at]);
    if (listing->style == SW_LIST_MAPPING || listing->style == SW_LIST_PAIRS) {
        sw_print_text(printer, listing->style == SW_LIST_MAPPING ? ": " : ", ");
        sw_print_object(printer, listing->objects.items[at + 1]);
    }
    if (listing->style == SW_LIST_PAIRS)
        sw_print_text(printer, ")");
}

void sw_print_listing(struct sw_printer *printer, const char *opening, struct sw_listing *listing,
                      const char *closing)
{
    size_t stride = listing->style == SW_LIST_MAPPING || listing->style == SW_LIST_PAIRS ? 2 : 1;
    size_t count = listing->objects.count / stride;
    size_t end = printer->end;
    size_t shown = 0;
    sw_print_text(printer, opening);
    for (; shown < count && may_list(printer); shown++) {
        size_t at = shown * stride;
        if (at % PREFETCH_COUNT == 0)
            prefetch(printer, listing->objects.items + at, listing->objects.count - at);
        sw_print_text(printer, shown ? ", " : "");
        if (printer->shares_room) {
            size_t share = sw_printer_room(printer) / SW_MIN(count - shown, SHARES);
            printer->end = printer->text.count + SW_MAX(share, LEAST_ROOM);
        }
        print_item(printer, listing, at);
        printer->end = end;
    }
    if (shown < listing->total) {
        printer->is_cut |= printer->depth > 1 && printer->text.count >= end;
        sw_print_text(printer, shown ? ", " : "");
        sw_print_ellipsis(printer, listing->total,
                          listing->style == SW_LIST_ATTRIBUTES ? "attribute" : "item");
    }
    sw_print_text(printer, closing);
    SW_VECTOR_FREE(&listing->objects);
    SW_VECTOR_FREE(&listing->names);
}
