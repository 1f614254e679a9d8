#include "capture/tasks/task_tally.h"

#include "base/product.h"
#include "capture/thread.h"
#include "profile/task_groups.h"

enum {
    LABEL_LIMIT = 4096, /* after so many patterns of names, new chains go without */
};

void sw_task_tally_advance(struct sw_task_tally *tally, struct sw_moment to)
{
    if (to.tick <= tally->counted.tick)
        return;
    SW_VECTOR_EACH (chain, &tally->chains) {
        chain->samples += chain->tasks * (to.tick - tally->counted.tick);
        chain->duration_ns += chain->tasks * (to.ns - tally->counted.ns);
    }
    tally->counted = to;
    if (!tally->chains.count)
        tally->start_ns = to.ns;
}

static struct sw_place label_of(struct sw_session *session, const char *name)
{
    struct sw_name_pattern pattern = sw_task_name_pattern(name);
    SW_AUTO_FREE char *text =
        sw_format_text(SW_MARKER_TASK "%s%s]", pattern.text[0] ? " " : "", pattern.text);
    bool has_room = session->labels.texts.count < LABEL_LIMIT;
    return sw_session_label(session, has_room ? text : SW_MARKER_TASK "]");
}

static sw_places places_of(struct sw_process *process, const struct sw_vm_task *task,
                           const sw_places *awaiter)
{
    struct sw_session *session = process->session;
    sw_places places = {0};
    sw_places_copy(&places, awaiter);
    SW_VECTOR_PUSH(&places, label_of(session, task->name));
    for (uint32_t i = 0; i < task->place_count; i++)
        SW_VECTOR_PUSH(&places, sw_process_place(process, task->places[i]));
    if (sw_task_phases[task->phase].marker)
        SW_VECTOR_PUSH(&places, sw_session_label(session, sw_task_phases[task->phase].marker));
    return places;
}

static void forget_tasks(struct sw_task_tally *tally)
{
    SW_VECTOR_EACH (chain, &tally->chains)
        chain->tasks = 0;
}

void sw_task_tally_set(struct sw_task_tally *tally, struct sw_process *process,
                       const struct sw_task_sorting *sorting)
{
    forget_tasks(tally);
    SW_VECTOR_EACH (kind, &sorting->kinds) {
        size_t number = sw_map_get(&tally->by_key, kind->key);
        if (!number) {
            const struct sw_thread *thread =
                sw_map_get_pointer(&process->threads, (uint64_t)kind->example->tid);
            size_t parent = kind->parent ? sw_map_get(&tally->by_key,
                                                      sorting->kinds.items[kind->parent - 1].key)
                                         : 0;
            if (!thread || (kind->parent && !parent))
                continue;
            sw_places places =
                places_of(process, kind->example->task,
                          parent ? &tally->chains.items[parent - 1].places : &(sw_places){0});
            SW_VECTOR_PUSH(&tally->chains,
                           (struct sw_tallied_chain){kind->key, thread->id, .places = places});
            number = tally->chains.count;
            sw_map_put(&tally->by_key, kind->key, number);
        }
        tally->chains.items[number - 1].tasks = kind->count;
    }
}

static void send_chain(struct sw_tallied_chain *chain, uint64_t start_ns,
                       struct sw_session *session)
{
    while (chain->samples) {
        uint32_t count = SW_MIN(chain->samples, UINT32_MAX);
        uint64_t duration_ns = sw_scale(chain->duration_ns, count, chain->samples);
        sw_session_add_task_span(
            session,
            (struct sw_span){start_ns, duration_ns, count, chain->thread, 0, SW_ASYNC_WAITING},
            &chain->places);
        chain->samples -= count;
        chain->duration_ns -= duration_ns;
    }
}

void sw_task_tally_flush(struct sw_task_tally *tally, struct sw_session *session)
{
    size_t kept = 0;
    SW_VECTOR_EACH (chain, &tally->chains) {
        send_chain(chain, tally->start_ns, session);
        if (chain->tasks) {
            tally->chains.items[kept++] = *chain;
            sw_map_put(&tally->by_key, chain->key, kept);
        } else {
            sw_map_remove(&tally->by_key, chain->key);
            SW_VECTOR_FREE(&chain->places);
        }
    }
    tally->chains.count = kept;
    tally->start_ns = tally->counted.ns;
}

void sw_task_tally_free(struct sw_task_tally *tally)
{
    SW_VECTOR_EACH (chain, &tally->chains)
        SW_VECTOR_FREE(&chain->places);
    SW_VECTOR_FREE(&tally->chains);
    sw_map_free(&tally->by_key);
}
