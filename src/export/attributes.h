/* Labels: keys with values, named as OpenTelemetry's semantic conventions name them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct sw_attribute {
    char *key, *value; /* printable (base/text.h) */
};

/* Each key is there once. A zeroed list is empty. */
typedef SW_VECTOR(struct sw_attribute) sw_attributes;

/* Copies any text, cut to a kilobyte, and replaces the key's earlier value. An empty or NULL value
 * changes nothing. */
void sw_attributes_set(sw_attributes *attributes, const char *key, const char *value);
void sw_attributes_set_all(sw_attributes *attributes, const sw_attributes *others);

/* Sets what `--label KEY=VALUE` asks for. */
bool sw_attributes_set_label(sw_attributes *attributes, const char *label, struct sw_error *error);

/* NULL if the key is absent. */
const char *sw_attributes_get(const sw_attributes *attributes, const char *key);

void sw_attributes_free(sw_attributes *attributes);
