/* Prints a target's objects as its interpreter's repr would, from their memory alone.
 *
 * A kind of object is a row in one of the tables below. Its function appends to the text, and
 * reaches other objects through sw_print_object or sw_print_listing, which keep to the limits. */
#pragma once

#include "vm/cpython/elements.h"
#include "vm/cpython/objects.h"
#include "vm/page_cache.h"

enum {
    SW_PRINT_DEPTH_LIMIT = 64,
};

struct sw_print_limits {
    size_t length;      /* in bytes: a longer value is shortened, to about this */
    unsigned depth;     /* of containers that show their items */
    unsigned instances; /* one inside the other that show their attributes */
    uint64_t work;      /* for one value; see struct sw_page_cache */
};

struct sw_printer;
struct sw_class;

struct sw_print_kind {
    const char *name; /* the tp_name of a C type; subclasses are printed alike */
    void (*print)(struct sw_printer *printer, uint64_t object, const struct sw_class *class);
    bool is_bare;      /* nothing in the text names the type */
    bool is_in_python; /* at least in some versions: a class of this full name counts too */
};

/* Each ends with an empty row. */
extern const struct sw_print_kind sw_number_kinds[], sw_text_kinds[], sw_container_kinds[],
    sw_program_kinds[], sw_library_kinds[];

struct sw_class_member {
    const char *name;
    uint64_t offset;
};

/* What is known of a type. */
struct sw_class {
    uint64_t address, flags;
    const char *name;       /* tp_name */
    const char *short_name; /* __name__ */
    const char *full_name;  /* as its repr gives it */
    const struct sw_class *base;
    const struct sw_print_kind *kind; /* NULL for a plain instance's */
    bool has_own_repr;                /* not that of the type that `kind` names */
    bool is_enum;
    const struct sw_class_member *members; /* its own */
    size_t member_count;
    uint64_t fields; /* a named tuple's tuple of names */
};

/* Must not move once it is open. */
struct sw_printer {
    struct sw_page_cache cache;
    struct sw_cpython_heap heap;
    const struct sw_cpython_layout *layout;
    unsigned version; /* 207, 311 */
    struct sw_map classes, names;
    struct sw_arena arena;
    struct sw_cpython_key module_key, fields_key;

    /* The value in hand. */
    struct sw_print_limits limits;
    SW_VECTOR(char) text;
    size_t end;        /* the length of text at which to stop listing */
    uint64_t work_end; /* likewise */
    bool is_cut, shares_room;
    uint64_t path[SW_PRINT_DEPTH_LIMIT + 2]; /* the objects being printed, outermost first */
    unsigned depth, instances;
};

void sw_printer_open(struct sw_printer *printer, const struct sw_cpython_heap *heap);
void sw_printer_close(struct sw_printer *printer);

/* Leaves an object's repr in `text`, with no NUL. */
void sw_printer_run(struct sw_printer *printer, uint64_t object, struct sw_print_limits limits);

/* These last until the printer is closed. A class is NULL if there is no type at the address, and
 * a name if there is no string. */
const struct sw_class *sw_printer_class(struct sw_printer *printer, uint64_t type);
const char *sw_printer_name(struct sw_printer *printer, uint64_t string);

static inline const struct sw_class *sw_printer_class_of(struct sw_printer *printer,
                                                         uint64_t object)
{
    return sw_printer_class(printer, sw_cpython_type_of(&printer->heap, object));
}

static inline uint64_t sw_printer_word(struct sw_printer *printer, uint64_t object, uint64_t offset)
{
    return sw_cpython_word(&printer->heap, object, (int64_t)offset);
}

static inline uint64_t sw_printer_attribute(struct sw_printer *printer, uint64_t object,
                                            const char *name)
{
    return sw_cpython_attribute(&printer->heap, object, name);
}

/* Reads what follows an object's header. If it cannot, it prints that and returns false. */
bool sw_printer_contents(struct sw_printer *printer, uint64_t object, void *contents, size_t size);

/* Whether the object in hand is inside itself. */
bool sw_printer_is_in_cycle(const struct sw_printer *printer);

/* The bytes that are left for the object in hand: always enough for something short. */
size_t sw_printer_room(const struct sw_printer *printer);

/* The most items that a listing could show now, which may be none. */
size_t sw_printer_capacity(const struct sw_printer *printer);

void sw_print_bytes(struct sw_printer *printer, const char *bytes, size_t size);
void sw_print_text(struct sw_printer *printer, const char *text);
void sw_print_format(struct sw_printer *printer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void sw_print_unreadable(struct sw_printer *printer, uint64_t object);
void sw_print_object(struct sw_printer *printer, uint64_t object);

/* Stands for what is left out of something that has `total` parts: "... (1,000 items)". */
void sw_print_ellipsis(struct sw_printer *printer, uint64_t total, const char *noun);

enum sw_listing_style {
    SW_LIST_ITEMS,      /* a, b */
    SW_LIST_MAPPING,    /* a: b */
    SW_LIST_PAIRS,      /* (a, b) */
    SW_LIST_ATTRIBUTES, /* name=a */
};

struct sw_listing {
    enum sw_listing_style style;
    uint64_t total;             /* items that there are, of which `objects` has the first */
    sw_cpython_objects objects; /* two for each item of a mapping or of pairs */
    SW_VECTOR(const char *) names;
};

/* Prints as many items as there is room for, and frees the listing. */
void sw_print_listing(struct sw_printer *printer, const char *opening, struct sw_listing *listing,
                      const char *closing);

void sw_print_instance(struct sw_printer *printer, uint64_t object, const struct sw_class *class);
void sw_print_enum_member(struct sw_printer *printer, uint64_t object,
                          const struct sw_class *class);

/* The shortest digits that give the number back, as a double or as a float. */
void sw_print_real(struct sw_printer *printer, double number, bool is_single, const char *if_whole);
