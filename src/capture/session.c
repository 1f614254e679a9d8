#include "capture/session.h"

#include <string.h>

/* Equal functions share a number across processes, so that short-lived ones add nothing. */
void sw_session_tag(struct sw_session *session, pid_t pid, struct sw_vm_function *function)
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
                                     .function = {pid, function->first_line,
                                                  sw_batch_copy_text(batch, function->name),
                                                  sw_batch_copy_text(batch, function->file)}});
}

struct sw_place sw_session_kernel_place(struct sw_session *session, const char *name,
                                        const char *library)
{
    struct sw_vm_function function = {name, library, SW_KERNEL_FIRST_LINE, 0};
    sw_session_tag(session, 0, &function);
    return (struct sw_place){function.tag - 1, SW_MARK_KERNEL, .kind = SW_PLACE_MARKER};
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
    if (!places->count || sw_batch_size(batch) > SW_BATCH_LIMIT)
        return;
    SW_VECTOR_PUSH(&batch->events, (struct sw_event){SW_EVENT_TASK_SPAN, span.thread,
                                                     .span = {span, .added = places->count}});
    SW_VECTOR_EACH (place, places)
        SW_VECTOR_PUSH(&batch->places, *place);
}
