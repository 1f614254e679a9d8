#include "format/scan.h"

#include "base/alloc.h"

#include <math.h>

enum {
    EXPONENT_LIMIT = 200
};

/* Digits beyond a double's precision only move the exponent. */
static size_t take_digits(struct sw_bytes *text, double *digits, int64_t *dropped)
{
    size_t size = 0;
    for (; size < text->size && sw_scan_is_digit(text->data[size]); size++) {
        if (*digits < 1e18)
            *digits = *digits * 10 + (text->data[size] - '0');
        else
            ++*dropped;
    }
    *text = sw_scan_slice(*text, size, text->size);
    return size;
}

static int64_t take_exponent(struct sw_bytes *text)
{
    struct sw_bytes rest = *text;
    uint64_t exponent;
    if (!sw_scan_take(&rest, "e") && !sw_scan_take(&rest, "E"))
        return 0;
    bool is_negative = !sw_scan_take(&rest, "+") && sw_scan_take(&rest, "-");
    if (!sw_scan_take_number(&rest, 10, &exponent))
        return 0;
    *text = rest;
    return (int64_t)SW_MIN(exponent, INT32_MAX) * (is_negative ? -1 : 1);
}

bool sw_scan_take_decimal(struct sw_bytes *text, double *number)
{
    struct sw_bytes rest = *text;
    double digits = 0;
    int64_t exponent = 0;
    bool is_negative = sw_scan_take(&rest, "-");
    if (!take_digits(&rest, &digits, &exponent))
        return false;
    if (sw_scan_take(&rest, ".")) {
        size_t decimals = take_digits(&rest, &digits, &exponent);
        exponent -= (int64_t)decimals;
    }
    exponent += take_exponent(&rest);
    if (exponent > 0)
        digits *= pow(10, (double)SW_MIN(exponent, EXPONENT_LIMIT));
    else if (exponent < 0)
        digits /= pow(10, (double)SW_MIN(-exponent, EXPONENT_LIMIT));
    *number = is_negative ? -digits : digits;
    *text = rest;
    return true;
}
