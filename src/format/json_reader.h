/* Reads JSON as it comes, a value at a time, so that a file that is cut off gives what it has.
 *
 * After a fault every call fails or yields nothing, so a caller checks once, at the end. */
#pragma once

#include "format/input.h"

/* Set `input`, and zero the rest. */
struct sw_json {
    struct sw_input *input;
    const char *fault;    /* for sw_reading_stop: the input is left where it was found */
    SW_VECTOR(char) text; /* the last string or key, with a NUL */
    bool is_first;        /* no comma comes before the next item */
};

bool sw_json_starts_object(struct sw_bytes text);

/* Over the values of an array and of an object, each of which the loop must read or skip. In an
 * object, `text` has the key. */
#define SW_JSON_EACH_ITEM(json) for (sw_json_open(json, '['); sw_json_next(json, ']');)
#define SW_JSON_EACH_MEMBER(json) for (sw_json_open(json, '{'); sw_json_next(json, '}');)

void sw_json_open(struct sw_json *json, char bracket);
bool sw_json_next(struct sw_json *json, char closing_bracket);

/* Whether the last key or string is this one. */
bool sw_json_is(const struct sw_json *json, const char *text);

/* Null is "" and 0. The text lasts until the next string or key, and need not be UTF-8. */
const char *sw_json_string(struct sw_json *json);
double sw_json_number(struct sw_json *json);

void sw_json_skip(struct sw_json *json);

/* For a value that is JSON, but makes no sense. Returns false. */
bool sw_json_reject(struct sw_json *json, const char *fault);

/* Checks that nothing follows, and frees what the reader holds. */
void sw_json_end(struct sw_json *json);
