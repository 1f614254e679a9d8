#include "format/html.h"

#include "format/decoder.h"
#include "format/scan.h"
#include "format/weave.h"
#include "format/weave_reader.h"
#include "format/weave_writer.h"

#define RECORDING_ID "stackweave-recording"

enum {
    LINE_BYTES = 570, /* mail may break a line of over 998 letters */
};

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void write_line(struct sw_bytes bytes, struct sw_output *output)
{
    char line[LINE_BYTES / 3 * 4 + 1];
    size_t used = 0;
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = SW_MIN(bytes.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            line[used++] = (char)(i <= count ? alphabet[bits >> (18 - 6 * i) & 63] : '=');
    }
    line[used++] = '\n';
    sw_output_bytes(output, line, used);
}

void sw_html_write_data(const char *id, struct sw_bytes bytes, struct sw_output *output)
{
    sw_output_format(output, "<script type=\"application/octet-stream\" id=\"%s\">\n", id);
    for (size_t at = 0; at < bytes.size; at += LINE_BYTES)
        write_line(sw_scan_slice(bytes, at, SW_MIN(at + LINE_BYTES, bytes.size)), output);
    sw_output_text(output, "</script>\n");
}

void sw_html_write_recording(const struct sw_profile *profile, struct sw_output *output)
{
    size_t size;
    SW_AUTO_FREE uint8_t *bytes = sw_weave_pack(profile, &size);
    sw_html_write_data(RECORDING_ID, (struct sw_bytes){bytes, size}, output);
}

struct base64 {
    uint8_t values[256]; /* of each letter, + 1 */
    uint32_t bits;
    int bit_count;
};

static void open_base64(struct sw_input *input)
{
    struct base64 *state = input->state = SW_NEW(struct base64);
    for (size_t i = 0; alphabet[i]; i++)
        state->values[(uint8_t)alphabet[i]] = i + 1;
}

/* It ends at anything but a letter or white space. The recording knows whether that is too soon. */
static size_t decode_base64(struct sw_input *input, uint8_t *room, size_t size)
{
    struct base64 *state = input->state;
    struct sw_bytes text = sw_input_look(input->source, 1);
    size_t used = 0, made = 0;
    input->ended = !text.size;
    for (; used < text.size && made < size && !input->ended; used++) {
        uint8_t value = state->values[text.data[used]];
        if (!value) {
            input->ended = !sw_scan_is_space(text.data[used]);
            continue;
        }
        state->bits = state->bits << 6 | (value - 1);
        state->bit_count += 6;
        if (state->bit_count >= 8) {
            state->bit_count -= 8;
            room[made++] = state->bits >> state->bit_count;
        }
    }
    sw_input_pass(input->source, used);
    return made;
}

static const struct sw_decoder base64_decoder = {NULL, open_base64, decode_base64, free};

bool sw_html_sniff(struct sw_bytes start)
{
    return sw_scan_starts(sw_scan_trim(start), "<") && sw_scan_has(start, SW_HTML_MARK);
}

static bool pass_through(struct sw_input *input, const char *text)
{
    size_t length = strlen(text);
    for (struct sw_bytes held; (held = sw_input_look(input, length)).size >= length;) {
        size_t place = sw_scan_find(held, text);
        sw_input_pass(input, place < held.size ? place + length : held.size - length + 1);
        if (place < held.size)
            return true;
    }
    return false;
}

bool sw_html_read(struct sw_reading *reading, struct sw_error *error)
{
    /* Names that a program chose cannot pass for this: their quotes and brackets are escaped. */
    if (!pass_through(reading->input, " id=\"" RECORDING_ID "\">"))
        return sw_fail(error, "this page holds no recording: it shows a diff, or is cut off");
    sw_input_decode_rest(reading->input, &base64_decoder);
    if (sw_input_look(reading->input, SW_WEAVE_HEADER_SIZE).size < SW_WEAVE_HEADER_SIZE)
        return sw_fail(error, "this page is cut off or damaged where its recording begins");
    return sw_weave_read_input(reading, error);
}
