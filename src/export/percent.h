/* The percent-encoding of URLs, which OpenTelemetry's variables use too. */
#pragma once

/* In place. A percent sign that begins no code, and %00, stay as they are. */
void sw_percent_decode(char *text);

/* A copy in which all but letters, digits and "-._~" is encoded. */
char *sw_percent_encode(const char *text);
