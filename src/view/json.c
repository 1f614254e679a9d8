#include "view/json.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>

void sw_json_write_text(struct sw_output *output, const char *before, const char *text)
{
    sw_output_text(output, before);
    SW_AUTO_FREE char *printable = text ? sw_text_printable(text) : NULL;
    if (printable)
        sw_output_json(output, printable);
    else
        sw_output_text(output, "null");
}

void sw_json_write_number(struct sw_output *output, const char *before, bool is_known,
                          uint64_t number)
{
    if (is_known)
        sw_output_format(output, "%s%" PRIu64, before, number);
    else
        sw_output_format(output, "%snull", before);
}
