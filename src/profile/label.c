#include "profile/label.h"

#include "base/text.h"
#include "profile/function_name.h"

static const char *keep(struct sw_labels *labels, const char *text)
{
    SW_AUTO_FREE char *printable = sw_text_printable(text);
    return sw_strings_get(&labels->strings, sw_strings_add(&labels->strings, printable));
}

static char *format_label(const struct sw_label *label)
{
    if (!*label->file)
        return sw_copy_text(label->name);
    if (label->line <= 0)
        return sw_format_text("%s (%s)", label->name, label->file);
    return sw_format_text("%s (%s:%d)", label->name, label->file, label->line);
}

uint32_t sw_labels_add(struct sw_labels *labels, struct sw_label label)
{
    label.name = keep(labels, *label.name ? label.name : SW_MARKER_NAMELESS);
    label.file = keep(labels, label.file);
    label.library = keep(labels, label.library);
    SW_AUTO_FREE char *text = format_label(&label);
    uint32_t key = sw_strings_add(&labels->strings, text);
    uint32_t number = sw_map_get(&labels->index, key);
    if (number)
        return number - 1;

    label.text = sw_strings_get(&labels->strings, key);
    label.brief = *label.library && sw_name_is_address(label.name) ? label.text : label.name;
    SW_VECTOR_PUSH(labels, label);
    sw_map_put(&labels->index, key, labels->count);
    return labels->count - 1;
}

static enum sw_origin origin_of(const struct sw_frame *frame)
{
    if (frame->kind == SW_FRAME_PYTHON)
        return frame->flags & SW_FRAME_LIBRARY ? SW_ORIGIN_LIBRARY : SW_ORIGIN_OWN;
    return frame->kind == SW_FRAME_NATIVE ? SW_ORIGIN_NATIVE : SW_ORIGIN_MARKER;
}

uint32_t sw_labels_frame(struct sw_labels *labels, const struct sw_profile *profile,
                         const struct sw_filter *filter, const struct sw_frame *frame)
{
    uint32_t file = filter->full_filenames || !frame->short_file ? frame->file : frame->short_file;
    const char *name = sw_strings_get(&profile->strings, frame->name);
    const char *mark = sw_filter_mark(filter, frame);
    SW_AUTO_FREE char *marked = *mark ? sw_format_text("%s%s", name, mark) : NULL;
    struct sw_label label = {
        .name = marked ? marked : name,
        .file = sw_strings_get(&profile->strings, frame->file ? file : frame->library),
        .library = sw_strings_get(&profile->strings, frame->library),
        .line = sw_filter_line(filter, frame),
        .origin = origin_of(frame),
    };
    return sw_labels_add(labels, label);
}

uint32_t sw_labels_marker(struct sw_labels *labels, const char *name)
{
    return sw_labels_add(
        labels,
        (struct sw_label){.name = name, .file = "", .library = "", .origin = SW_ORIGIN_MARKER});
}

const char *sw_origin_name(enum sw_origin origin)
{
    static const char *const names[SW_ORIGIN_COUNT] = {"python", "library", "native", "marker"};
    return names[origin];
}

void sw_labels_free(struct sw_labels *labels)
{
    SW_VECTOR_FREE(labels);
    sw_strings_free(&labels->strings);
    sw_map_free(&labels->index);
}
