/* Every frame is written as an id that the side file names, so no binary is needed to read it. */
#include "format/gperftools.h"

#include "format/address_stacks.h"
#include "format/vmprof.h"

#include <inttypes.h>

enum {
    ID_SPACING = 16
};

static bool sniff(struct sw_bytes start)
{
    struct sw_slots_header header;
    return sw_slots_parse_header(start, &header) && !sw_vmprof_sniff(start);
}

/* pprof takes 1 from every address but the first. So a function has a second id, greater by 1, for
 * when it is a caller, and pprof shows both as one. */
static uint64_t id_of(uint32_t symbol, bool is_caller)
{
    return SW_FIRST_VIRTUAL_ID + (uint64_t)symbol * ID_SPACING + is_caller;
}

static void write_profile(const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_output *output)
{
    (void)filter;
    uint64_t period_us = sw_slots_mean_period_us(profile);
    /* Other readers refuse a file that has none. */
    sw_slots_write_header(output, period_us ? period_us : SW_MADE_UP_PERIOD_NS / 1000);
    struct sw_frame_symbols symbols = sw_frame_symbols_make(profile);
    sw_slots slots = {0};
    SW_VECTOR_EACH (span, &profile->spans) {
        if (!span->count)
            continue;
        slots.count = 0;
        for (uint32_t stack = span->stack; stack && slots.count < SW_SLOTS_WRITE_LIMIT;) {
            struct sw_stack top = profile->stacks.items[stack - 1];
            SW_VECTOR_PUSH(&slots, id_of(symbols.by_frame[top.frame], slots.count));
            stack = top.caller;
        }
        sw_output_slot(output, span->count);
        sw_output_slot(output, slots.count);
        SW_VECTOR_EACH (slot, &slots)
            sw_output_slot(output, *slot);
    }
    sw_slots_write_trailer(output);
    SW_VECTOR_FREE(&slots);
    sw_frame_symbols_free(&symbols);
}

static void write_symbols(const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_output *output)
{
    (void)filter;
    struct sw_frame_symbols symbols = sw_frame_symbols_make(profile);
    for (uint32_t symbol = 1; symbol <= symbols.texts.texts.count; symbol++)
        for (int is_caller = 0; is_caller < 2; is_caller++)
            sw_output_format(output, "0x%" PRIx64 ": %s\n", id_of(symbol, is_caller),
                             sw_strings_get(&symbols.texts, symbol));
    sw_frame_symbols_free(&symbols);
}

const struct sw_format sw_gperftools_format = {
    .name = "gperftools",
    .extensions = {"gperftools"},
    .description = "for google-pprof, with the names in OUT.sym",
    .sniff = sniff,
    .read = sw_gperftools_read,
    .write = write_profile,
    .side_ending = SW_SYM_ENDING,
    .write_side = write_symbols,
    .wants_reduced = true,
    .is_binary = true,
    .needs_seconds = true,
};
