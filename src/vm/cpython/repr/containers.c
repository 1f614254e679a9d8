/* Sequences, sets and mappings: the built-in ones and those of `collections`. */
#include "vm/cpython/integers.h"
#include "vm/cpython/repr/printer.h"

#include <inttypes.h>
#include <string.h>

static struct sw_listing list_sequence(struct sw_printer *printer, uint64_t object)
{
    struct sw_listing listing = {SW_LIST_ITEMS, .total = 0};
    listing.total =
        sw_cpython_elements(&printer->heap, object, sw_printer_capacity(printer), &listing.objects);
    return listing;
}

static void print_list(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    if (sw_printer_is_in_cycle(printer)) {
        sw_print_text(printer, "[...]");
        return;
    }
    struct sw_listing listing = list_sequence(printer, object);
    sw_print_listing(printer, "[", &listing, "]");
}

/* Names the items of a named tuple, or of its equal in C, such as os.stat_result. */
static void name_fields(struct sw_printer *printer, const struct sw_class *class,
                        struct sw_listing *listing)
{
    size_t count = listing->objects.count;
    sw_cpython_objects fields = {0};
    sw_cpython_elements(&printer->heap, class->fields, count, &fields);
    for (size_t i = 0; i < count; i++) {
        const char *name = i < fields.count          ? sw_printer_name(printer, fields.items[i])
                           : i < class->member_count ? class->members[i].name
                                                     : NULL;
        if (name)
            SW_VECTOR_PUSH(&listing->names, name);
    }
    if (count && listing->names.count == count)
        listing->style = SW_LIST_ATTRIBUTES;
    SW_VECTOR_FREE(&fields);
}

static void print_tuple(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    sw_print_text(printer, class->has_own_repr ? class->name : "");
    if (sw_printer_is_in_cycle(printer) && !class->fields) {
        sw_print_text(printer, "(...)");
        return;
    }
    const __typeof__(printer->layout->object) *at = &printer->layout->object;
    struct sw_listing listing = {SW_LIST_ITEMS,
                                 .total = sw_printer_word(printer, object, at->length)};
    sw_cpython_add_words(&printer->heap, object + at->items,
                         SW_MIN(listing.total, sw_printer_capacity(printer)), &listing.objects);
    if (class->has_own_repr)
        name_fields(printer, class, &listing);
    bool has_comma = listing.total == 1 && !class->has_own_repr && listing.objects.count;
    sw_print_listing(printer, "(", &listing, has_comma ? ",)" : ")");
}

static void print_exception(struct sw_printer *printer, uint64_t object,
                            const struct sw_class *class)
{
    uint64_t arguments = sw_printer_word(printer, object, printer->layout->object.arguments);
    struct sw_listing listing = list_sequence(printer, arguments);
    sw_print_text(printer, class->short_name);
    sw_print_listing(printer, "(", &listing,
                     listing.total == 1 && printer->version < 307 ? ",)" : ")");
}

static void print_set(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    if (sw_printer_is_in_cycle(printer)) {
        sw_print_format(printer, "%s(...)", class->name);
        return;
    }
    struct sw_listing listing = {SW_LIST_ITEMS, .total = 0};
    listing.total = sw_cpython_set_elements(&printer->heap, object, sw_printer_capacity(printer),
                                            &listing.objects);
    if (printer->version >= 300 && listing.total && !(class->flags & SW_TYPE_HEAP) &&
        !strcmp(class->name, "set")) {
        sw_print_listing(printer, "{", &listing, "}");
        return;
    }
    sw_print_text(printer, class->name);
    if (printer->version < 300)
        sw_print_listing(printer, "([", &listing, "])");
    else
        sw_print_listing(printer, listing.total ? "({" : "(", &listing, listing.total ? "})" : ")");
}

static void print_deque(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    if (!printer->layout->deque.block_length) {
        sw_print_instance(printer, object, class);
        return;
    }
    if (sw_printer_is_in_cycle(printer)) {
        sw_print_text(printer, "[...]");
        return;
    }
    struct sw_listing listing = {SW_LIST_ITEMS, .total = 0};
    listing.total = sw_cpython_deque_elements(&printer->heap, object, sw_printer_capacity(printer),
                                              &listing.objects);
    sw_print_text(printer, printer->version < 307 ? "deque" : class->short_name);
    sw_print_listing(printer, "([", &listing, "]");
    int64_t limit = sw_word_signed(sw_printer_word(printer, object, printer->layout->deque.limit));
    if (limit >= 0)
        sw_print_format(printer, ", maxlen=%" PRId64, limit);
    sw_print_text(printer, ")");
}

static uint64_t dict_length(struct sw_printer *printer, uint64_t dict)
{
    return sw_printer_word(printer, dict, printer->layout->dict.count);
}

static void add_pair(struct sw_listing *listing, uint64_t key, uint64_t value)
{
    SW_VECTOR_PUSH(&listing->objects, key);
    SW_VECTOR_PUSH(&listing->objects, value);
}

static struct sw_listing list_dict(struct sw_printer *printer, uint64_t dict,
                                   enum sw_listing_style style)
{
    struct sw_listing listing = {style, .total = dict_length(printer, dict)};
    struct sw_cpython_items items = {.limit = sw_printer_capacity(printer)};
    if (listing.total && items.limit)
        sw_cpython_table_items(&printer->heap, dict, &items);
    SW_VECTOR_EACH (item, &items.all)
        add_pair(&listing, item->key, item->value);
    SW_VECTOR_FREE(&items.all);
    return listing;
}

static void print_dict(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    if (sw_printer_is_in_cycle(printer)) {
        sw_print_text(printer, "{...}");
        return;
    }
    struct sw_listing listing = list_dict(printer, object, SW_LIST_MAPPING);
    sw_print_listing(printer, "{", &listing, "}");
}

static void print_view(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    /* The views of an OrderedDict derive from these, but have another order. */
    if (strcmp(class->name, class->kind->name) != 0) {
        sw_print_instance(printer, object, class);
        return;
    }
    if (sw_printer_is_in_cycle(printer)) {
        sw_print_text(printer, "...");
        return;
    }
    uint64_t dict = sw_printer_word(printer, object, printer->layout->object.size);
    struct sw_listing listing = list_dict(printer, dict, SW_LIST_PAIRS);
    if (strcmp(class->name, "dict_items") != 0) {
        size_t side = !strcmp(class->name, "dict_values");
        listing.style = SW_LIST_ITEMS;
        listing.objects.count /= 2;
        for (size_t i = 0; i < listing.objects.count; i++)
            listing.objects.items[i] = listing.objects.items[2 * i + side];
    }
    sw_print_text(printer, class->name);
    sw_print_listing(printer, "([", &listing, "])");
}

static void print_frozendict(struct sw_printer *printer, uint64_t object,
                             const struct sw_class *class)
{
    sw_print_format(printer, "%s(", class->name);
    if (dict_length(printer, object))
        print_dict(printer, object, class);
    sw_print_text(printer, ")");
}

static void print_defaultdict(struct sw_printer *printer, uint64_t object,
                              const struct sw_class *class)
{
    uint64_t factory = sw_printer_word(printer, object, printer->layout->dict.size);
    sw_print_format(printer, "%s(", printer->version < 307 ? "defaultdict" : class->short_name);
    if (factory)
        sw_print_object(printer, factory);
    sw_print_text(printer, factory ? ", " : "None, ");
    print_dict(printer, object, class);
    sw_print_text(printer, ")");
}

/* An OrderedDict keeps its order in a chain of links: lists of (previous, next, key) in 2.7,
 * instances up to 3.4, and then C structs of (key, hash, next, previous). */
static void list_ordered_keys(struct sw_printer *printer, uint64_t dict, size_t count,
                              sw_cpython_objects *keys)
{
    bool is_in_c = printer->version >= 305;
    const char *root = printer->version < 300 ? "_OrderedDict__root" : "_OrderedDict__hardroot";
    uint64_t link = is_in_c ? sw_printer_word(printer, dict, printer->layout->dict.size)
                            : sw_printer_attribute(printer, dict, root);
    for (bool is_root = !is_in_c; link && keys->count < count; is_root = false) {
        uint64_t key;
        if (is_in_c) {
            key = sw_printer_word(printer, link, 0);
            link = sw_printer_word(printer, link, 2 * SW_WORD_SIZE);
        } else if (printer->version < 300) {
            uint64_t items = sw_printer_word(printer, link, printer->layout->object.list_items);
            key = sw_printer_word(printer, items, 2 * SW_WORD_SIZE);
            link = sw_printer_word(printer, items, SW_WORD_SIZE);
        } else {
            key = sw_cpython_member(&printer->heap, link, "key");
            link = sw_cpython_member(&printer->heap, link, "next");
        }
        if (!is_root)
            SW_VECTOR_PUSH(keys, key);
        if (printer->cache.work > printer->work_end)
            return;
    }
}

/* Looks among the dict's first `limit` items, or among all if that is zero. */
static void pair_with_values(struct sw_printer *printer, uint64_t dict, size_t limit,
                             const sw_cpython_objects *keys, struct sw_listing *listing)
{
    struct sw_map places = {0};
    listing->objects.count = 0;
    SW_VECTOR_EACH (key, keys) {
        add_pair(listing, *key, 0);
        sw_map_put(&places, *key, listing->objects.count - 1);
    }
    struct sw_cpython_items items = {.limit = limit};
    sw_cpython_table_items(&printer->heap, dict, &items);
    SW_VECTOR_EACH (item, &items.all) {
        size_t place = sw_map_get(&places, item->key);
        if (place)
            listing->objects.items[place] = item->value;
    }
    size_t found = 0;
    while (found < listing->objects.count && listing->objects.items[found + 1])
        found += 2;
    listing->objects.count = found;
    SW_VECTOR_FREE(&items.all);
    sw_map_free(&places);
}

static void print_ordered_dict(struct sw_printer *printer, uint64_t object,
                               const struct sw_class *class)
{
    bool has_pairs = printer->version < 312;
    struct sw_listing listing = {has_pairs ? SW_LIST_PAIRS : SW_LIST_MAPPING,
                                 .total = dict_length(printer, object)};
    if (sw_printer_is_in_cycle(printer)) {
        sw_print_text(printer, "...");
        return;
    }
    sw_print_format(printer, "%s(", class->short_name);
    if (listing.total) {
        size_t capacity = sw_printer_capacity(printer);
        sw_cpython_objects keys = {0};
        list_ordered_keys(printer, object, SW_MIN(listing.total, capacity), &keys);
        if (keys.count)
            pair_with_values(printer, object, capacity, &keys, &listing);
        if (listing.objects.count < 2 * keys.count)
            pair_with_values(printer, object, 0, &keys, &listing);
        SW_VECTOR_FREE(&keys);
        sw_print_listing(printer, has_pairs ? "[" : "{", &listing, has_pairs ? "]" : "}");
    }
    sw_print_text(printer, ")");
}

/* For a type whose repr is its name and the first `count` objects that it holds. */
static void print_call(struct sw_printer *printer, uint64_t object, const char *name, size_t count)
{
    struct sw_listing listing = {SW_LIST_ITEMS, .total = count};
    sw_cpython_add_words(&printer->heap, object + printer->layout->object.size, count,
                         &listing.objects);
    sw_print_text(printer, name);
    sw_print_listing(printer, "(", &listing, ")");
}

static void print_proxy(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    print_call(printer, object, class->name, 1);
}

static void print_slice(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    print_call(printer, object, class->name, 3);
}

static void print_range(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    uint64_t step =
        sw_printer_word(printer, object, printer->layout->object.size + 2 * SW_WORD_SIZE);
    int64_t value;
    bool is_plain = sw_cpython_int(&printer->heap, step, &value) && value == 1;
    print_call(printer, object, class->name, is_plain ? 2 : 3);
}

static void print_xrange(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct {
        sw_signed_word start, step, length;
    } range;
    if (!sw_printer_contents(printer, object, &range, sizeof range))
        return;
    /* The last item always fits, but the step beyond it need not. */
    sw_signed_word stop = range.start;
    if (range.length &&
        __builtin_add_overflow((sw_signed_word)((sw_word)range.start +
                                                ((sw_word)range.length - 1) * (sw_word)range.step),
                               range.step, &stop))
        stop = range.step < 0 ? INTPTR_MIN : INTPTR_MAX;
    sw_print_format(printer, "%s(", class->name);
    if (range.start || range.step != 1)
        sw_print_format(printer, "%" PRIdPTR ", ", range.start);
    sw_print_format(printer, "%" PRIdPTR, stop);
    if (range.step != 1)
        sw_print_format(printer, ", %" PRIdPTR, range.step);
    sw_print_text(printer, ")");
}

const struct sw_print_kind sw_container_kinds[] = {
    {"list", print_list, .is_bare = true},
    {"dict", print_dict, .is_bare = true},
    {"tuple", .print = print_tuple},
    {"set", .print = print_set},
    {"frozenset", .print = print_set},
    {"frozendict", .print = print_frozendict},
    {"dict_keys", .print = print_view},
    {"dict_values", .print = print_view},
    {"dict_items", .print = print_view},
    {"mappingproxy", .print = print_proxy},
    {"slice", .print = print_slice},
    {"range", .print = print_range},
    {"xrange", .print = print_xrange},
    {"BaseException", .print = print_exception},
    {"exceptions.BaseException", .print = print_exception},
    {"collections.deque", .print = print_deque},
    {"collections.defaultdict", .print = print_defaultdict},
    {"collections.OrderedDict", print_ordered_dict, .is_in_python = true},
    {0},
};
