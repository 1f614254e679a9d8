#include "export/attributes.h"

#include "base/text.h"
#include "export/variables.h"

#include <string.h>

enum {
    LONGEST_TEXT = 1024
};

static char *bounded(const char *text)
{
    char *copy = sw_text_printable(text);
    size_t length = strnlen(copy, LONGEST_TEXT);
    while ((copy[length] & 0xc0) == 0x80)
        length--;
    copy[length] = 0;
    return copy;
}

static struct sw_attribute *find(const sw_attributes *attributes, const char *key)
{
    SW_VECTOR_EACH (attribute, attributes)
        if (strcmp(attribute->key, key) == 0)
            return attribute;
    return NULL;
}

void sw_attributes_set(sw_attributes *attributes, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    struct sw_attribute fresh = {bounded(key), bounded(value)};
    struct sw_attribute *old = find(attributes, fresh.key);
    if (!old) {
        SW_VECTOR_PUSH(attributes, fresh);
        return;
    }
    free(old->key);
    free(old->value);
    *old = fresh;
}

void sw_attributes_set_all(sw_attributes *attributes, const sw_attributes *others)
{
    SW_VECTOR_EACH (other, others)
        sw_attributes_set(attributes, other->key, other->value);
}

bool sw_attributes_set_label(sw_attributes *attributes, const char *label, struct sw_error *error)
{
    size_t length = strcspn(label, "=");
    SW_AUTO_FREE char *before = sw_format_text("%.*s", (int)length, label);
    SW_AUTO_FREE char *key = sw_variable_trim(before);
    SW_AUTO_FREE char *value = sw_variable_trim(label[length] ? label + length + 1 : "");
    if (!*key || !*value) {
        SW_AUTO_FREE char *shown = bounded(label);
        return sw_fail(error, "--label takes KEY=VALUE, not '%.200s'", shown);
    }
    sw_attributes_set(attributes, key, value);
    return true;
}

const char *sw_attributes_get(const sw_attributes *attributes, const char *key)
{
    const struct sw_attribute *attribute = find(attributes, key);
    return attribute ? attribute->value : NULL;
}

void sw_attributes_free(sw_attributes *attributes)
{
    SW_VECTOR_EACH (attribute, attributes) {
        free(attribute->key);
        free(attribute->value);
    }
    SW_VECTOR_FREE(attributes);
}
