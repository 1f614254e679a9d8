/* Common types whose attributes would say little: dates and times, decimals, paths, UUIDs, sockets
 * and numpy's.
 *
 * The structs here follow an object's header, and are the same in every version. */
#include "vm/cpython/integers.h"
#include "vm/cpython/repr/printer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    DATE_SIZE = 4,
    TIME_SIZE = 6,
    DECIMAL_NEGATIVE = 1,
    DECIMAL_INFINITE = 2,
    DECIMAL_NAN = 4,
    DECIMAL_SIGNALLING = 8,
    DECIMAL_WORD_LIMIT = 16,
    DECIMAL_WORD_DIGITS = SW_BY_WORD(19, 9),
    DIMENSION_LIMIT = 64,
};

/* A date, a time or both. The time is followed by its fold, and the next word is the zone. */
struct moment {
    sw_signed_word hash;
    uint8_t has_zone, data[DATE_SIZE + TIME_SIZE + 1];
};

static void print_moment(struct sw_printer *printer, uint64_t object, const struct sw_class *class,
                         bool has_date, bool has_time)
{
    struct moment moment = {0};
    size_t size = offsetof(struct moment, data) + has_date * DATE_SIZE + has_time * (TIME_SIZE + 1);
    if (!sw_printer_contents(printer, object, &moment, size))
        return;
    const uint8_t *date = moment.data;
    const uint8_t *time = date + (has_date ? DATE_SIZE : 0);
    sw_print_format(printer, "%s(", class->name);
    if (has_date)
        sw_print_format(printer, "%d, %d, %d%s", date[0] << 8 | date[1], date[2], date[3],
                        has_time ? ", " : "");
    if (has_time) {
        int microseconds = time[3] << 16 | time[4] << 8 | time[5];
        sw_print_format(printer, "%d, %d", time[0], time[1]);
        if (time[2] || microseconds)
            sw_print_format(printer, ", %d", time[2]);
        if (microseconds)
            sw_print_format(printer, ", %d", microseconds);
        const char *fold = printer->version >= 306 && time[TIME_SIZE] ? ", fold=1" : "";
        sw_print_text(printer, has_date ? fold : "");
        if (moment.has_zone) {
            sw_print_text(printer, ", tzinfo=");
            size_t offset = printer->layout->object.size + size + -size % SW_WORD_SIZE;
            sw_print_object(printer, sw_printer_word(printer, object, offset));
        }
        sw_print_text(printer, has_date ? "" : fold);
    }
    sw_print_text(printer, ")");
}

static void print_date(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    print_moment(printer, object, class, true, false);
}

static void print_time(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    print_moment(printer, object, class, false, true);
}

static void print_datetime(struct sw_printer *printer, uint64_t object,
                           const struct sw_class *class)
{
    print_moment(printer, object, class, true, true);
}

struct delta {
    sw_signed_word hash;
    int32_t parts[3];
};

static void print_delta(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    static const char *const names[] = {"days=", "seconds=", "microseconds="};
    struct delta delta;
    if (!sw_printer_contents(printer, object, &delta, sizeof delta))
        return;
    bool is_named = printer->version >= 307;
    size_t count = delta.parts[2] ? 3 : delta.parts[1] ? 2 : 1;
    bool is_empty = true;
    sw_print_format(printer, "%s(", class->name);
    for (size_t i = 0; i < count; i++) {
        if (is_named && !delta.parts[i])
            continue;
        sw_print_format(printer, "%s%s%" PRId32, is_empty ? "" : ", ", is_named ? names[i] : "",
                        delta.parts[i]);
        is_empty = false;
    }
    sw_print_text(printer, is_empty ? "0)" : ")");
}

static void print_zone(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct {
        sw_word offset, name;
    } zone;
    struct delta delta;
    if (!sw_printer_contents(printer, object, &zone, sizeof zone) ||
        !sw_printer_contents(printer, zone.offset, &delta, sizeof delta))
        return;
    sw_print_text(printer, class->name);
    if (!zone.name && !delta.parts[0] && !delta.parts[1] && !delta.parts[2]) {
        sw_print_text(printer, ".utc");
        return;
    }
    struct sw_listing listing = {SW_LIST_ITEMS, .total = zone.name ? 2 : 1};
    sw_cpython_add_words(&printer->heap, object + printer->layout->object.size, listing.total,
                         &listing.objects);
    sw_print_listing(printer, "(", &listing, ")");
}

/* By the rule of the General Decimal Arithmetic for a scientific string. */
static void print_scientific(struct sw_printer *printer, const char *figures, int64_t exponent)
{
    int length = (int)strlen(figures);
    int64_t point = (int64_t)((uint64_t)exponent + (uint64_t)length);
    if (exponent > 0 || point <= -6)
        sw_print_format(printer, "%c%s%sE%+" PRId64, *figures, length > 1 ? "." : "", figures + 1,
                        (int64_t)((uint64_t)point - 1));
    else if (point <= 0)
        sw_print_format(printer, "0.%.*s%s", (int)-point, "00000", figures);
    else
        sw_print_format(printer, "%.*s%s%s", (int)point, figures, exponent ? "." : "",
                        figures + point);
}

static void print_decimal(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct {
        sw_signed_word hash;
        uint8_t flags;
        sw_signed_word exponent, digit_count;
        sw_word word_count, capacity, words;
    } decimal;
    sw_word words[DECIMAL_WORD_LIMIT];
    if (!sw_printer_contents(printer, object, &decimal, sizeof decimal))
        return;
    if (decimal.word_count > SW_COUNT(words) ||
        !sw_read(&printer->cache.memory.reader, decimal.words, words,
                 decimal.word_count * SW_WORD_SIZE)) {
        sw_print_instance(printer, object, class);
        return;
    }
    char figures[DECIMAL_WORD_LIMIT * (DECIMAL_WORD_DIGITS + 1) + 1] = "";
    for (size_t i = decimal.word_count, used = 0; i--;)
        used += (size_t)snprintf(figures + used, sizeof figures - used, "%0*" PRIuPTR,
                                 used ? DECIMAL_WORD_DIGITS : 1, words[i]);
    sw_print_text(printer, decimal.flags & DECIMAL_NEGATIVE ? "Decimal('-" : "Decimal('");
    if (decimal.flags & DECIMAL_INFINITE)
        sw_print_text(printer, "Infinity");
    else if (decimal.flags & (DECIMAL_NAN | DECIMAL_SIGNALLING))
        sw_print_format(printer, "%sNaN%s", decimal.flags & DECIMAL_NAN ? "" : "s", figures);
    else
        print_scientific(printer, *figures ? figures : "0", decimal.exponent);
    sw_print_text(printer, "')");
}

/* A path makes its text when it is first asked for. Until then there are only its parts. */
static void print_path(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct sw_listing listing = {SW_LIST_ITEMS, .total = 1};
    uint64_t text = sw_printer_attribute(printer, object, "_str");
    uint64_t parts =
        sw_printer_attribute(printer, object, printer->version < 312 ? "_parts" : "_raw_paths");
    if (text)
        SW_VECTOR_PUSH(&listing.objects, text);
    else
        listing.total = sw_cpython_elements(&printer->heap, parts, sw_printer_capacity(printer),
                                            &listing.objects);
    sw_print_text(printer, class->short_name);
    sw_print_listing(printer, "(", &listing, ")");
}

static void print_uuid(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct sw_cpython_whole number;
    if (!sw_cpython_whole(&printer->heap, sw_printer_attribute(printer, object, "int"), &number)) {
        sw_print_instance(printer, object, class);
        return;
    }
    char hex[33];
    (void)snprintf(hex, sizeof hex, "%016" PRIx64 "%016" PRIx64, number.high, number.low);
    sw_print_format(printer, "%s('%.8s-%.4s-%.4s-%.4s-%s')", class->short_name, hex, hex + 8,
                    hex + 12, hex + 16, hex + 20);
}

static void print_socket(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct {
        int fd, family, type, protocol;
    } socket;
    if (sw_printer_contents(printer, object, &socket, sizeof socket))
        sw_print_format(printer, "<%s fd=%d, family=%d, type=%d, proto=%d>", class->full_name,
                        socket.fd, socket.family, socket.type, socket.protocol);
}

static void print_array(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    struct {
        sw_word data;
        uint32_t dimension_count;
        sw_word dimensions, strides, base, description;
    } array;
    if (!sw_printer_contents(printer, object, &array, sizeof array))
        return;
    sw_print_format(printer, "<%s object at 0x%" PRIx64 ": shape=(", class->full_name, object);
    for (size_t i = 0; i < SW_MIN(array.dimension_count, DIMENSION_LIMIT); i++)
        sw_print_format(printer, "%s%" PRIu64, i ? ", " : "",
                        sw_printer_word(printer, array.dimensions, i * SW_WORD_SIZE));
    const struct sw_class *scalar = sw_printer_class(
        printer, sw_printer_word(printer, array.description, printer->layout->object.size));
    sw_print_format(printer, "%s), dtype=%s>", array.dimension_count == 1 ? "," : "",
                    scalar ? scalar->short_name : "?");
}

/* Its name tells its form and its size: "numpy.uint16". */
static void print_scalar(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    const char *name = strchr(class->kind->name, '.') + 1;
    size_t bits = *name == 'b' ? 8 : strtoul(name + strcspn(name, "123456789"), NULL, 10);
    union {
        uint64_t word;
        float single;
        double real;
    } value = {0};
    if (!sw_printer_contents(printer, object, &value, bits / 8))
        return;
    if (*name == 'b') {
        sw_print_text(printer, value.word ? "np.True_" : "np.False_");
        return;
    }
    sw_print_format(printer, "np.%s(", name);
    if (*name == 'f')
        sw_print_real(printer, bits == 32 ? value.single : value.real, bits == 32, ".0");
    else if (*name == 'u')
        sw_print_format(printer, "%" PRIu64, value.word);
    else
        sw_print_format(printer, "%" PRId64, (int64_t)(value.word << (64 - bits)) >> (64 - bits));
    sw_print_text(printer, ")");
}

const struct sw_print_kind sw_library_kinds[] = {
    {"datetime.date", .print = print_date},
    {"datetime.time", .print = print_time},
    {"datetime.datetime", .print = print_datetime},
    {"datetime.timedelta", .print = print_delta},
    {"datetime.timezone", .print = print_zone},
    {"decimal.Decimal", .print = print_decimal},
    {"pathlib.PurePath", print_path, .is_in_python = true},
    {"pathlib._local.PurePath", print_path, .is_in_python = true},
    {"uuid.UUID", print_uuid, .is_in_python = true},
    {"_socket.socket", .print = print_socket},
    {"numpy.ndarray", .print = print_array},
    {"numpy.bool", .print = print_scalar},
    {"numpy.bool_", .print = print_scalar},
    {"numpy.int8", .print = print_scalar},
    {"numpy.int16", .print = print_scalar},
    {"numpy.int32", .print = print_scalar},
    {"numpy.int64", .print = print_scalar},
    {"numpy.uint8", .print = print_scalar},
    {"numpy.uint16", .print = print_scalar},
    {"numpy.uint32", .print = print_scalar},
    {"numpy.uint64", .print = print_scalar},
    {"numpy.float32", .print = print_scalar},
    {"numpy.float64", .print = print_scalar},
    {0},
};
