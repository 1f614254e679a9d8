#include "capture/session.h"

#include "os/proc.h"

#include <string.h>

void sw_session_warn(struct sw_session *session, const char *format, ...)
{
    if (session->warning.message[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *message = sw_format_list(format, arguments);
    va_end(arguments);
    sw_fail(&session->warning, "%s", message);
}

void sw_session_warn_too(struct sw_session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *message = sw_format_list(format, arguments);
    va_end(arguments);
    SW_AUTO_FREE char *earlier = sw_copy_text(session->warning.message);
    sw_fail(&session->warning, "%s%s%s", earlier, *earlier ? ". Also, " : "", message);
}

bool sw_session_refuse(const struct sw_session *session, pid_t pid, struct sw_error *error)
{
    if (session->warning.message[0])
        return sw_fail(error, "%s", session->warning.message);
    char name[32];
    sw_proc_thread_name(pid, name, sizeof name);
    return sw_fail(error,
                   "process %d (%s) is not Python: it has no interpreter loaded; if it starts "
                   "Python as a child, add -s",
                   pid, name);
}

void sw_session_forget_names(struct sw_session *session)
{
    sw_files_free(&session->files);
    sw_map_free(&session->function_tags);
    sw_strings_free(&session->labels);
}

/* Equal functions share a number across processes, so that short-lived ones add nothing. */
void sw_session_tag(struct sw_session *session, pid_t pid, struct sw_owner owner,
                    struct sw_vm_function *function)
{
    uint64_t key = sw_hash_word(sw_hash_bytes(function->name, strlen(function->name)) +
                                (uint64_t)function->first_line) ^
                   sw_hash_bytes(function->file, strlen(function->file));
    function->tag = sw_map_get(&session->function_tags, key);
    if (function->tag)
        return;
    function->tag = session->function_tags.count + 1;
    sw_map_put(&session->function_tags, key, function->tag);
    struct sw_batch *batch = &session->batch;
    SW_VECTOR_PUSH(&batch->events,
                   (struct sw_event){SW_EVENT_FUNCTION, function->tag - 1,
                                     .function = {pid, function->first_line, owner,
                                                  sw_batch_copy_text(batch, function->name),
                                                  sw_batch_copy_text(batch, function->file)}});
}

struct sw_place sw_session_kernel_place(struct sw_session *session, const char *name,
                                        const char *library)
{
    struct sw_vm_function function = {name, library, SW_KERNEL_FIRST_LINE, 0};
    sw_session_tag(session, 0, SW_SAME_OWNER, &function);
    return sw_marker_place(SW_MARK_KERNEL, function.tag - 1);
}

struct sw_place sw_session_label(struct sw_session *session, const char *text)
{
    size_t count = session->labels.texts.count;
    uint32_t id = sw_strings_add(&session->labels, text) - 1;
    if (id == count)
        SW_VECTOR_PUSH(&session->batch.events,
                       (struct sw_event){SW_EVENT_LABEL, id,
                                         .label = sw_batch_copy_text(&session->batch, text)});
    return (struct sw_place){.owner = id, .kind = SW_PLACE_LABEL};
}

void sw_session_add_task_span(struct sw_session *session, struct sw_span span,
                              const sw_places *places)
{
    struct sw_batch *batch = &session->batch;
    if (!places->count || sw_batch_is_full(batch))
        return;
    SW_VECTOR_PUSH(&batch->events, (struct sw_event){SW_EVENT_TASK_SPAN, span.thread,
                                                     .span = {span, .added = places->count}});
    sw_places_append(&batch->places, places, 0);
}
