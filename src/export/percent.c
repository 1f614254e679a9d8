#include "export/percent.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sw_percent_decode(char *text)
{
    char *to = text;
    while (*text) {
        bool is_code =
            *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        long byte = is_code ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : 0;
        *to++ = (char)(byte ? byte : *text);
        text += byte ? 3 : 1;
    }
    *to = 0;
}

char *sw_percent_encode(const char *text)
{
    char *encoded = sw_alloc(3 * strlen(text) + 1, 1), *to = encoded;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < 0x80 && (isalnum(*byte) || strchr("-._~", *byte)))
            *to++ = (char)*byte;
        else
            to += sprintf(to, "%%%02X", *byte);
    }
    return encoded;
}
