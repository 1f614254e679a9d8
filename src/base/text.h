/* Keeps text from a target or a file from being anything but text, wherever it is shown. */
#pragma once

#include "base/output.h"

/* A copy that is valid UTF-8 and holds nothing that a terminal or XML would act on or refuse:
 * control characters, direction overrides and stray bytes become `\x1b` or `\u202e`. */
char *sw_text_printable(const char *text);

/* Characters, not bytes, of valid UTF-8. */
size_t sw_text_length(const char *text);

/* Each takes printable text. XML gets no quotes around it; JSON does, and is safe inside XML. */
void sw_output_xml(struct sw_output *output, const char *text);
void sw_output_json(struct sw_output *output, const char *text);

struct sw_number_text {
    char text[28];
};

/* With commas between the thousands. */
struct sw_number_text sw_text_number(unsigned long long number);
