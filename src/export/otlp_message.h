/* Builds an ExportProfilesServiceRequest of opentelemetry-proto 1.11, profiles/v1development. The
 * signal is in development, and its field numbers have changed between versions. */
#pragma once

#include "base/string_table.h"
#include "export/parts.h"
#include "format/protobuf.h"

enum {
    SW_OTLP_TABLE_COUNT = 8
};

/* A zeroed message is empty. */
struct sw_otlp_message {
    sw_message resources, dictionary;
    struct sw_strings strings;
    struct sw_map tables[SW_OTLP_TABLE_COUNT]; /* by field: an item's hash to its index */
};

/* As a resource of its own, with one profile. */
void sw_otlp_message_add(struct sw_otlp_message *message, const struct sw_part *part);

/* Returns the encoding, for the caller to free, and leaves the message empty. */
sw_message sw_otlp_message_finish(struct sw_otlp_message *message);
