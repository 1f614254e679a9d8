/* Settings from the environment, in the forms that OpenTelemetry gives them. No message quotes a
 * value, since any may be a secret. Errors have the code EINVAL. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* NULL if it is unset or blank. */
const char *sw_variable_get(const char *name);

/* Without the space and the byte-order mark that a file, or a variable made from one, may add. */
char *sw_variable_trim(const char *text);

struct sw_setting {
    char name[80];  /* of the variable that gave it */
    char *value;    /* without space around it; NULL if none did */
    bool has_lines; /* each of which ends a pair, as a comma does */
};

void sw_setting_free(struct sw_setting *setting);
#define SW_AUTO_SETTING __attribute__((cleanup(sw_setting_free))) struct sw_setting

/* The first that is set of each prefix, up to a NULL, followed by `ending`. */
struct sw_setting sw_setting_find(const char *const *prefixes, const char *ending);

/* The same, but NAME_FILE may name a file that holds the value. */
bool sw_setting_find_secret(const char *const *prefixes, const char *ending,
                            struct sw_setting *setting, struct sw_error *error);

/* Takes "key=value,key=value", with percent-encoding, until `take` fails. */
typedef bool sw_pair_taker(void *context, const char *key, const char *value,
                           struct sw_error *error);
bool sw_setting_each_pair(const struct sw_setting *setting, sw_pair_taker *take, void *context,
                          struct sw_error *error);
