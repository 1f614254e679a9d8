#include "format/timeline.h"

#include "base/saturating.h"
#include "base/sort.h"

enum {
    FIRST_SPARE_ID = 1 << 23 /* above any that Linux gives */
};

struct ranked {
    uint64_t key;
    const struct sw_span *span;
};

static struct ranked *sort_spans(const struct sw_profile *profile)
{
    size_t count = profile->spans.count;
    struct ranked *order = sw_alloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct ranked){profile->spans.items[i].time_ns, &profile->spans.items[i]};
    sw_sort_by_key(order, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        uint32_t thread = order[i].span->thread;
        order[i].key = (uint64_t)profile->threads.items[thread].process << 32 | thread;
    }
    sw_sort_by_key(order, count, sizeof *order);
    return order;
}

static uint32_t claim_id(struct sw_map *taken, int32_t wanted)
{
    uint32_t id = wanted;
    if (wanted <= 0 || wanted >= FIRST_SPARE_ID || sw_map_get(taken, id))
        id = FIRST_SPARE_ID + taken->count;
    sw_map_put(taken, id, true);
    return id;
}

static void give_ids(struct sw_timeline *timeline)
{
    struct sw_map pids = {0}, tids = {0};
    SW_VECTOR_EACH (track, &timeline->tracks) {
        track->starts_process =
            track == timeline->tracks.items || track[-1].process != track->process;
        track->pid = track->starts_process ? claim_id(&pids, track->process->pid) : track[-1].pid;
        track->tid = claim_id(&tids, track->thread->tid);
    }
    sw_map_free(&pids);
    sw_map_free(&tids);
}

struct sw_timeline sw_timeline_build(const struct sw_export *export)
{
    const struct sw_profile *profile = export->profile;
    SW_AUTO_FREE struct ranked *order = sort_spans(profile);
    struct sw_timeline timeline = {.spans = sw_alloc(profile->spans.count, sizeof(struct sw_span))};
    uint64_t end_ns = 0;
    for (size_t i = 0; i < profile->spans.count; i++) {
        struct sw_span *span = &timeline.spans[i];
        *span = *order[i].span;
        if (!i || span[-1].thread != span->thread) {
            const struct sw_profile_thread *thread = &profile->threads.items[span->thread];
            SW_VECTOR_PUSH(
                &timeline.tracks,
                (struct sw_track){span, .thread = thread,
                                  .process = &profile->processes.items[thread->process]});
            end_ns = 0;
        }
        timeline.tracks.items[timeline.tracks.count - 1].count++;
        span->time_ns = SW_MAX(span->time_ns, end_ns);
        end_ns = sw_add_saturating(span->time_ns, sw_export_duration_ns(export, span));
        span->duration_ns = end_ns - span->time_ns;
        timeline.end_ns = SW_MAX(timeline.end_ns, end_ns);
    }
    give_ids(&timeline);
    return timeline;
}

void sw_timeline_free(struct sw_timeline *timeline)
{
    SW_VECTOR_FREE(&timeline->tracks);
    free(timeline->spans);
}
