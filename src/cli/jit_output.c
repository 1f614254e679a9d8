#include "cli/jit_output.h"

#include "base/text.h"
#include "cli/files.h"
#include "jitlog/redact.h"
#include "jitlog/source.h"
#include "profile/merge.h"
#include "view/page.h"

#include <string.h>

bool sw_jit_output_check(const struct sw_arguments *arguments, struct sw_error *error)
{
    const char *name = arguments->values[SW_OPTION_JIT_OUTPUT];
    if (sw_output_is_standard(name))
        return !arguments->values[SW_OPTION_JSON] ||
               sw_fail(error, "standard output cannot take both the page and --json");
    return !name || sw_format_choose(NULL, name, NULL) == &sw_html_format ||
           sw_fail(error, "-o writes a page, so its name must end in .html, not '%.400s'", name);
}

/* Of every line that was compiled, whether the recording, the log or the disk gave it. */
static void add_source(const struct sw_jit_forest *forest, struct sw_profile *profile)
{
    SW_VECTOR_EACH (place, &forest->places) {
        const char *text = sw_jit_source_line(forest, place->file, place->line);
        if (!text)
            continue;
        uint32_t file = sw_strings_add(&profile->strings, sw_jit_text(forest, place->file));
        sw_profile_add_source(profile,
                              (struct sw_source_line){file, (int32_t)place->line,
                                                      sw_strings_add(&profile->strings, text)});
    }
}

/* A bare log goes into a recording of its own, so that `jit` can read the page. */
static struct sw_profile profile_to_embed(const struct sw_jit_input *input, bool with_source)
{
    struct sw_profile profile = {.mode = SW_MODE_WALL};
    if (input->has_profile)
        profile = sw_profile_copy(&input->profile);
    else
        sw_profile_extend_jit_log(&profile,
                                  sw_profile_add_jit_log(&profile, (struct sw_jit_log){0}), 0,
                                  input->log, input->forest.size);
    if (with_source)
        add_source(&input->forest, &profile);
    else
        sw_profile_redact_source(&profile);
    return profile;
}

static void write_page(const void *page, struct sw_output *output)
{
    sw_page_write_jit(page, output);
}

bool sw_jit_output_write(const struct sw_jit_input *input, const struct sw_choice *choice,
                         const bool *picked, struct sw_error *error)
{
    const char *const *values = choice->arguments->values;
    const char *path = choice->arguments->operands[0], *log_path = values[SW_OPTION_LOG];
    SW_AUTO_FREE char *title = sw_text_printable(basename(sw_input_name(path)));
    struct sw_profile profile = profile_to_embed(input, !values[SW_OPTION_NO_SOURCE]);
    struct sw_jit_page page = {&profile, choice->filter, title, input->log_index, picked};
    struct sw_destination destination;
    bool written =
        sw_destination_open(&destination, values[SW_OPTION_JIT_OUTPUT], &sw_html_format, error) &&
        sw_destination_spares(&destination, path, error) &&
        (!log_path || sw_destination_spares(&destination, log_path, error)) &&
        sw_destination_write_with(&destination, write_page, &page, error);
    sw_destination_close(&destination);
    sw_profile_free(&profile);
    return written;
}
