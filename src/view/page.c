#include "view/page.h"

#include "base/text.h"
#include "format/html.h"
#include "view/embed.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

SW_EMBED(page_script, SW_BUNDLE_FOLDER "/page.js");
SW_EMBED(page_script_digest, SW_BUNDLE_FOLDER "/page.js.digest");
SW_EMBED(page_style, SW_BUNDLE_FOLDER "/page.css");
SW_EMBED(page_style_digest, SW_BUNDLE_FOLDER "/page.css.digest");

void sw_page_begin(const char *title, struct sw_output *output)
{
    /* Only our own script runs, it cannot turn text into markup, and nothing can be fetched. */
    sw_output_format(
        output,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n" SW_HTML_MARK
        " " SW_VERSION "\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src '%s'; style-src '%s'; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>",
        page_script_digest, page_style_digest);
    sw_output_xml(output, title);
    /* The script comes before the data, so that a page that is cut off can say so. */
    sw_output_format(output, "</title>\n<style>%s</style>\n<script type=\"module\">%s</script>\n",
                     page_style, page_script);
}

static bool write_packed(const char *id, int fd, struct sw_output *output)
{
    size_t size = lseek(fd, 0, SEEK_END);
    void *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (text == MAP_FAILED)
        return false;
    uLongf packed_size = compressBound(size);
    SW_AUTO_FREE uint8_t *packed = sw_alloc(packed_size, 1);
    bool is_packed = compress(packed, &packed_size, text, size) == Z_OK;
    munmap(text, size);
    if (is_packed)
        sw_html_write_data(id, (struct sw_bytes){packed, packed_size}, output);
    else
        errno = ENOMEM;
    return is_packed;
}

void sw_page_write_json(const char *id, void (*write)(const void *context, struct sw_output *),
                        const void *context, struct sw_output *output)
{
    SW_AUTO_FD int fd = memfd_create("page", MFD_CLOEXEC);
    struct sw_output json = {.fd = fd, .failure = fd < 0 ? errno : 0};
    write(context, &json);
    if (!output->failure && !(sw_output_flush(&json) && write_packed(id, fd, output)))
        output->failure = errno;
}

void sw_page_begin_facts(const char *kind, const char *title, struct sw_output *output)
{
    sw_output_format(output,
                     "<script type=\"application/json\" id=\"stackweave-facts\">\n"
                     "{\"kind\": \"%s\", \"version\": \"" SW_VERSION "\", \"title\": ",
                     kind);
    sw_output_json(output, title);
}

void sw_page_end(struct sw_output *output)
{
    sw_output_text(output, "}\n</script>\n</head>\n<body>\n"
                           "<noscript>This page needs JavaScript. Without it, "
                           "<code>stackweave report</code> reads this file.</noscript>\n"
                           "</body>\n</html>\n");
}
