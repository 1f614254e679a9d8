/* None and its like, bools, ints, floats and complex numbers. */
#include "vm/cpython/integers.h"
#include "vm/cpython/repr/printer.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LIMB = 1000000000,
    PYTHONS_DIGIT_LIMIT = 4300, /* beyond which repr itself refuses an int, by default */
    STEPS_PER_WORK = 16,
};

static void print_constant(struct sw_printer *printer, uint64_t object,
                           const struct sw_class *class)
{
    (void)object;
    if (!strcmp(class->name, "ellipsis"))
        sw_print_text(printer, "Ellipsis");
    else
        sw_print_text(printer, strcmp(class->name, "NoneType") ? "NotImplemented" : "None");
}

static void print_bool(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    int64_t value;
    if (sw_cpython_int(&printer->heap, object, &value))
        sw_print_text(printer, value ? "True" : "False");
    else
        sw_print_unreadable(printer, object);
}

/* The highest `count` digits, most significant first; NULL if they cannot be read. */
static uint32_t *read_digits(struct sw_printer *printer, const struct sw_cpython_digits *digits,
                             size_t count)
{
    SW_AUTO_FREE uint8_t *bytes = sw_alloc(count + 1, digits->size);
    if (!sw_read(&printer->cache.memory.reader,
                 digits->address + (digits->count - count) * digits->size, bytes,
                 count * digits->size))
        return NULL;
    uint32_t *values = sw_alloc(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        memcpy(&values[i], bytes + (count - 1 - i) * digits->size, digits->size);
        values[i] &= (1U << digits->bits) - 1;
    }
    return values;
}

static void print_decimal(struct sw_printer *printer, const uint32_t *values, size_t count,
                          unsigned bits)
{
    SW_AUTO_FREE uint32_t *limbs = sw_alloc(2 * count + 1, sizeof *limbs);
    size_t used = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t carry = values[i];
        for (size_t limb = 0; limb < used || carry; limb++) {
            carry += (uint64_t)limbs[limb] << bits;
            limbs[limb] = (uint32_t)(carry % LIMB);
            carry /= LIMB;
            used = SW_MAX(used, limb + 1);
        }
    }
    for (size_t limb = used; limb--;)
        sw_print_format(printer, limb == used - 1 ? "%" PRIu32 : "%09" PRIu32, limbs[limb]);
    printer->cache.work += count * used / STEPS_PER_WORK;
}

/* All of its decimal digits would take quadratic time, even to learn the first. */
static void print_magnitude(struct sw_printer *printer, const struct sw_cpython_digits *digits,
                            const uint32_t *highest, size_t count)
{
    long double top = 0;
    for (size_t i = 0; i < count; i++)
        top = ldexpl(top, (int)digits->bits) + highest[i];
    long double power =
        log10l(SW_MAX(top, 1)) + (long double)((digits->count - count) * digits->bits) * log10l(2);
    int64_t exponent = (int64_t)power;
    long figures = lroundl(powl(10, power - (long double)exponent + 4));
    if (figures == 100000) {
        figures /= 10;
        exponent++;
    }
    sw_print_format(printer, "<int of about %s%ld.%04lde+%" PRId64 ">",
                    digits->is_negative ? "-" : "", figures / 10000, figures % 10000, exponent);
}

static void print_int(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    const char *suffix = printer->version < 300 && class->flags & SW_TYPE_INT ? "L" : "";
    int64_t value;
    if (sw_cpython_int(&printer->heap, object, &value)) {
        sw_print_format(printer, "%" PRId64 "%s", value, suffix);
        return;
    }
    struct sw_cpython_digits digits;
    if (!sw_cpython_digits_find(&printer->heap, object, &digits) || !digits.count) {
        sw_print_unreadable(printer, object);
        return;
    }
    size_t room = sw_printer_room(printer);
    if (printer->depth == 1 && printer->limits.depth)
        room = SW_MAX(room, PYTHONS_DIGIT_LIMIT);
    bool fits = (double)((digits.count - 1) * digits.bits) * log10(2) <= (double)room;
    size_t count = fits ? digits.count : 4;
    SW_AUTO_FREE uint32_t *values = read_digits(printer, &digits, count);
    if (!values) {
        sw_print_unreadable(printer, object);
    } else if (fits) {
        sw_print_text(printer, digits.is_negative ? "-" : "");
        print_decimal(printer, values, count, digits.bits);
        sw_print_text(printer, suffix);
    } else {
        print_magnitude(printer, &digits, values, count);
    }
}

/* The number is `figures` times ten to the `exponent`. */
struct decimal {
    uint64_t figures;
    int exponent;
};

static bool gives_back(struct decimal decimal, double number, bool is_single)
{
    char text[40];
    (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.figures, decimal.exponent);
    return (is_single ? strtof(text, NULL) : strtod(text, NULL)) == number;
}

static struct decimal round_to(double number, int precision)
{
    char text[40];
    (void)snprintf(text, sizeof text, "%.*e", precision - 1, number);
    struct decimal decimal = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            decimal.figures = decimal.figures * 10 + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (precision - 1);
    return decimal;
}

/* For a finite number that is not negative. */
static struct decimal shortest(double number, bool is_single)
{
    /* Up to DBL_DIG figures always survive a normal double, so fewer show as zeros at the end. */
    int precision = is_single || number < DBL_MIN ? 1 : DBL_DIG;
    struct decimal decimal;
    for (;; precision++) {
        decimal = round_to(number, precision);
        if (precision == DBL_DECIMAL_DIG || gives_back(decimal, number, is_single))
            break;
        /* A power of two has more room above it than below, so the nearest may not be the one. */
        decimal.figures++;
        if (gives_back(decimal, number, is_single))
            break;
    }
    for (; decimal.figures && decimal.figures % 10 == 0; decimal.figures /= 10)
        decimal.exponent++;
    return decimal;
}

void sw_print_real(struct sw_printer *printer, double number, bool is_single, const char *if_whole)
{
    static const char zeros[] = "0000000000000000";
    sw_print_text(printer, signbit(number) && !isnan(number) ? "-" : "");
    if (!isfinite(number)) {
        sw_print_text(printer, isnan(number) ? "nan" : "inf");
        return;
    }
    struct decimal decimal = shortest(fabs(number), is_single);
    char text[24];
    int length = snprintf(text, sizeof text, "%" PRIu64, decimal.figures);
    int point = length + decimal.exponent;
    if (point > 16 || point < -3)
        sw_print_format(printer, "%c%s%se%+03d", *text, length > 1 ? "." : "", text + 1, point - 1);
    else if (point <= 0)
        sw_print_format(printer, "0.%.*s%s", -point, zeros, text);
    else if (point >= length)
        sw_print_format(printer, "%s%.*s%s", text, point - length, zeros, if_whole);
    else
        sw_print_format(printer, "%.*s.%s", point, text, text + point);
    printer->cache.work += 64;
}

static void print_float(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    double number;
    if (sw_printer_contents(printer, object, &number, sizeof number))
        sw_print_real(printer, number, false, ".0");
}

static void print_complex(struct sw_printer *printer, uint64_t object, const struct sw_class *class)
{
    (void)class;
    double parts[2];
    if (!sw_printer_contents(printer, object, parts, sizeof parts))
        return;
    bool has_real = parts[0] != 0 || signbit(parts[0]);
    if (has_real) {
        sw_print_text(printer, "(");
        sw_print_real(printer, parts[0], false, "");
        sw_print_text(printer, signbit(parts[1]) && !isnan(parts[1]) ? "" : "+");
    }
    sw_print_real(printer, parts[1], false, "");
    sw_print_text(printer, has_real ? "j)" : "j");
}

const struct sw_print_kind sw_number_kinds[] = {
    {"NoneType", .print = print_constant},
    {"NotImplementedType", .print = print_constant},
    {"ellipsis", .print = print_constant},
    {"bool", .print = print_bool},
    {"int", print_int, .is_bare = true},
    {"long", print_int, .is_bare = true},
    {"float", print_float, .is_bare = true},
    {"complex", print_complex, .is_bare = true},
    {0},
};
