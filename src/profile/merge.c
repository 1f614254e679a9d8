#include "profile/merge.h"

#include "base/sort.h"
#include "profile/amount.h"
#include "profile/filter.h"

#include <math.h>
#include <string.h>

enum {
    /* Above any id that Linux gives, and round, so that the old one can still be read. */
    ID_STEP = 10000000,
    MOST_SPREAD_LABELS = 512, /* of one part; more than the agent can be given */
};

/* Where and how a part goes into the result. */
struct placement {
    uint64_t order; /* when it began; last of all if it does not say */
    const struct sw_profile *part;
    uint64_t offset_ns, end_ns;
    double scale;
};

struct merger {
    struct sw_profile result;
    struct sw_merge_remarks *remarks;
    size_t added;
    /* By pid in the result: who has it, and the end of the last part that had it, + 1. */
    struct sw_map holders, ends_ns;
    size_t part_count;
    struct sw_map parts_by_label;     /* how many have each for all their processes */
    struct sw_map processes, threads; /* of earlier parts: a hash of each to its index + 1 */
    /* The part at hand, and by its numbers, what they are in the result. */
    const struct placement *placement;
    const struct sw_profile *part;
    uint32_t *strings, *stacks, *process_numbers, *thread_numbers;
    struct sw_map id_shifts; /* its pids to how far they move, + 1 */
};

static uint32_t copy_string(struct merger *merger, uint32_t string)
{
    if (string && !merger->strings[string])
        merger->strings[string] =
            sw_strings_add(&merger->result.strings, sw_strings_get(&merger->part->strings, string));
    return merger->strings[string];
}

static uint32_t copy_frame(struct merger *merger, struct sw_frame frame)
{
    const char *source = sw_profile_source(merger->part, frame.file, frame.line);
    frame.name = copy_string(merger, frame.name);
    frame.file = copy_string(merger, frame.file);
    frame.short_file = copy_string(merger, frame.short_file);
    frame.library = copy_string(merger, frame.library);
    if (frame.jit_spot) {
        struct sw_jit_spot spot = merger->part->jit_spots.items[frame.jit_spot - 1];
        spot.log += spot.log ? merger->result.jit_logs.count : 0;
        frame.jit_spot = sw_profile_jit_spot(&merger->result, &spot);
    }
    if (source)
        sw_profile_add_source(
            &merger->result,
            (struct sw_source_line){frame.file, frame.line,
                                    sw_strings_add(&merger->result.strings, source)});
    return sw_profile_frame(&merger->result, &frame);
}

static void copy_stacks(struct merger *merger)
{
    const struct sw_profile *part = merger->part;
    SW_AUTO_FREE bool *used = sw_profile_used_stacks(part);
    SW_AUTO_FREE uint32_t *frames = sw_alloc(part->frames.count, sizeof *frames);
    for (size_t i = 1; i <= part->stacks.count; i++) {
        struct sw_stack stack = part->stacks.items[i - 1];
        if (!used[i])
            continue;
        if (!frames[stack.frame])
            frames[stack.frame] = 1 + copy_frame(merger, part->frames.items[stack.frame]);
        merger->stacks[i] = sw_profile_stack(&merger->result, merger->stacks[stack.caller],
                                             frames[stack.frame] - 1);
    }
}

static int32_t shifted(int32_t id, uint32_t shift)
{
    return id ? (int32_t)(((uint32_t)id + shift) & INT32_MAX) : 0;
}

/* The same id, command and labels at another time is the same process, recorded twice. At the same
 * time it is another, as in two containers. */
static uint32_t claim_id(struct merger *merger, int32_t pid, uint64_t identity)
{
    if (!pid)
        return 0;
    uint32_t shift = 0;
    for (uint64_t holder; (holder = sw_map_get(&merger->holders, shifted(pid, shift)));) {
        uint64_t end_ns = sw_map_get(&merger->ends_ns, shifted(pid, shift)) - 1;
        if (holder == identity && end_ns <= merger->placement->offset_ns)
            break;
        /* Once the round numbers run out, an odd step reaches every other. */
        shift += ID_STEP + (shift > INT32_MAX - 2 * ID_STEP);
    }
    sw_map_put(&merger->holders, shifted(pid, shift), identity);
    sw_map_put(&merger->ends_ns, shifted(pid, shift),
               SW_MIN(merger->placement->end_ns, INT64_MAX) + 1);
    if (shift && !merger->remarks->old_pid) {
        merger->remarks->old_pid = pid;
        merger->remarks->new_pid = shifted(pid, shift);
    }
    return shift;
}

static uint32_t shift_of(const struct merger *merger, int32_t pid)
{
    uint64_t known = sw_map_get(&merger->id_shifts, (uint32_t)pid);
    return known ? known - 1 : 0;
}

/* Returns the index + 1 of the item's like in an earlier part, or 0 after noting it as `count`. Two
 * alike in one part stay two, as when an id was reused. */
static size_t find_earlier(struct sw_map *known, const void *item, size_t size, size_t first,
                           size_t count)
{
    uint64_t key = sw_hash_bytes(item, size);
    size_t number = sw_map_get(known, key);
    if (number && number <= first)
        return number;
    sw_map_put(known, key, count + 1);
    return 0;
}

static uint64_t hash_label(const struct sw_profile *part, const struct sw_profile_label *label)
{
    const char *key = sw_strings_get(&part->strings, label->key);
    const char *value = sw_strings_get(&part->strings, label->value);
    return sw_hash_word(sw_hash_bytes(key, strlen(key))) ^ sw_hash_bytes(value, strlen(value));
}

static void count_labels(struct merger *merger, const struct sw_profile *part, size_t earlier_parts)
{
    SW_VECTOR_EACH (label, &part->labels) {
        uint64_t hash = hash_label(part, label);
        if (label->process == SW_EVERY_PROCESS &&
            sw_map_get(&merger->parts_by_label, hash) == earlier_parts)
            sw_map_put(&merger->parts_by_label, hash, earlier_parts + 1);
    }
}

/* For each process, a hash of all its labels. The caller frees them. */
static uint64_t *hash_labels(const struct sw_profile *part)
{
    uint64_t *hashes = sw_alloc(part->processes.count, sizeof *hashes), shared = 0;
    SW_VECTOR_EACH (label, &part->labels)
        *(label->process == SW_EVERY_PROCESS ? &shared : &hashes[label->process]) +=
            hash_label(part, label);
    for (size_t i = 0; i < part->processes.count; i++)
        hashes[i] += shared;
    return hashes;
}

static void copy_label(struct merger *merger, const struct sw_profile_label *label,
                       uint32_t process)
{
    SW_VECTOR_PUSH(&merger->result.labels,
                   (struct sw_profile_label){process, copy_string(merger, label->key),
                                             copy_string(merger, label->value)});
}

/* The result's processes from `first` on are new. A label that other parts lack goes to each. */
static void copy_labels(struct merger *merger, const bool *used, size_t first)
{
    size_t spread = 0;
    SW_VECTOR_EACH (label, &merger->part->labels) {
        if (label->process != SW_EVERY_PROCESS) {
            if (used[label->process] && merger->process_numbers[label->process] >= first)
                copy_label(merger, label, merger->process_numbers[label->process]);
        } else if (sw_map_get(&merger->parts_by_label, hash_label(merger->part, label)) ==
                   merger->part_count) {
            if (!merger->added)
                copy_label(merger, label, SW_EVERY_PROCESS);
        } else if (++spread <= MOST_SPREAD_LABELS) {
            for (size_t process = first; process < merger->result.processes.count; process++)
                copy_label(merger, label, process);
        }
    }
}

static void copy_processes(struct merger *merger, const bool *used)
{
    SW_AUTO_FREE uint64_t *labels = hash_labels(merger->part);
    struct sw_profile *result = &merger->result;
    size_t first = result->processes.count;
    for (size_t i = 0; i < merger->part->processes.count; i++) {
        struct sw_profile_process process = merger->part->processes.items[i];
        if (!used[i])
            continue;
        process.command = copy_string(merger, process.command);
        process.runtime = copy_string(merger, process.runtime);
        if (!sw_map_get(&merger->id_shifts, (uint32_t)process.pid))
            sw_map_put(&merger->id_shifts, (uint32_t)process.pid,
                       1ULL + claim_id(merger, process.pid,
                                       sw_hash_word(labels[i] + process.command) | 1));
        process.parent_pid = shifted(process.parent_pid, shift_of(merger, process.parent_pid));
        process.pid = shifted(process.pid, shift_of(merger, process.pid));
        size_t number = find_earlier(&merger->processes, &process, sizeof process, first,
                                     result->processes.count);
        if (!number)
            SW_VECTOR_PUSH(&result->processes, process);
        merger->process_numbers[i] = (number ? number : result->processes.count) - 1;
    }
    copy_labels(merger, used, first);
}

static void copy_threads(struct merger *merger)
{
    const struct sw_profile *part = merger->part;
    struct sw_profile *result = &merger->result;
    SW_AUTO_FREE bool *used = sw_profile_used_threads(part);
    SW_AUTO_FREE bool *processes = sw_alloc(part->processes.count, sizeof *processes);
    for (size_t i = 0; i < part->threads.count; i++)
        processes[part->threads.items[i].process] |= used[i];
    SW_VECTOR_EACH (reading, &part->memory)
        processes[reading->process] = true;
    /* With no sample at all, the process is all that tells what was recorded. */
    if (!part->spans.count && part->processes.count)
        processes[0] = true;
    copy_processes(merger, processes);
    size_t first = result->threads.count;
    for (size_t i = 0; i < part->threads.count; i++) {
        struct sw_profile_thread thread = part->threads.items[i];
        if (!used[i])
            continue;
        thread.tid =
            shifted(thread.tid, shift_of(merger, part->processes.items[thread.process].pid));
        thread.process = merger->process_numbers[thread.process];
        thread.name = copy_string(merger, thread.name);
        size_t number =
            find_earlier(&merger->threads, &thread, sizeof thread, first, result->threads.count);
        if (!number)
            SW_VECTOR_PUSH(&result->threads, thread);
        merger->thread_numbers[i] = (number ? number : result->threads.count) - 1;
    }
}

/* After the stacks, whose spots count from the logs that were there. Traces show lines that no
 * sample has. */
static void copy_jit_logs(struct merger *merger)
{
    struct sw_profile *result = &merger->result;
    size_t first = result->jit_logs.count;
    if (!merger->part->jit_logs.count)
        return;
    sw_profile_copy_jit_logs(result, merger->part, merger->placement->offset_ns);
    for (struct sw_jit_log *log = &result->jit_logs.items[first];
         log < result->jit_logs.items + result->jit_logs.count; log++)
        log->pid = shifted(log->pid, shift_of(merger, log->pid));
    SW_VECTOR_EACH (line, &merger->part->source_lines)
        sw_profile_add_source(result,
                              (struct sw_source_line){copy_string(merger, line->file), line->line,
                                                      copy_string(merger, line->text)});
}

/* Each stack carries its own remainder on, so that rounding favours none. */
static void copy_spans(struct merger *merger, const sw_spans *from, sw_spans *to)
{
    SW_AUTO_FREE double *owed = sw_alloc(merger->part->stacks.count + 1, sizeof *owed);
    SW_VECTOR_EACH (span, from) {
        double exact = span->count * merger->placement->scale + owed[span->stack];
        double count = fmin(fmax(round(exact), 0), UINT32_MAX);
        owed[span->stack] = fmin(exact - count, 1);
        SW_VECTOR_PUSH(to, (struct sw_span){
                               .time_ns = span->time_ns + merger->placement->offset_ns,
                               .duration_ns = merger->remarks->unweighed ? 0 : span->duration_ns,
                               .count = (uint32_t)count,
                               .thread = merger->thread_numbers[span->thread],
                               .stack = merger->stacks[span->stack],
                               .state = span->state,
                           });
    }
}

static void add_counters(struct sw_counters *sum, const struct placement *placement)
{
    const struct sw_counters *part = &placement->part->counters;
    if (part->elapsed_ns)
        sum->elapsed_ns = SW_MAX(sum->elapsed_ns, placement->offset_ns + part->elapsed_ns);
    sum->ticks += part->ticks;
    sum->late += part->late;
    sum->lost += part->lost;
    sum->retried += part->retried;
    sum->torn += part->torn;
    sum->gaps += part->gaps;
}

static void add_part(struct merger *merger, const struct placement *placement)
{
    const struct sw_profile *part = placement->part;
    struct sw_profile *result = &merger->result;
    SW_AUTO_FREE uint32_t *strings = sw_alloc(part->strings.texts.count + 1, sizeof *strings);
    SW_AUTO_FREE uint32_t *stacks = sw_alloc(part->stacks.count + 1, sizeof *stacks);
    SW_AUTO_FREE uint32_t *processes = sw_alloc(part->processes.count, sizeof *processes);
    SW_AUTO_FREE uint32_t *threads = sw_alloc(part->threads.count, sizeof *threads);
    merger->placement = placement;
    merger->part = part;
    merger->strings = strings;
    merger->stacks = stacks;
    merger->process_numbers = processes;
    merger->thread_numbers = threads;
    copy_stacks(merger);
    copy_threads(merger);
    copy_jit_logs(merger);
    sw_map_free(&merger->id_shifts);
    copy_spans(merger, &part->spans, &result->spans);
    copy_spans(merger, &part->task_spans, &result->task_spans);
    SW_VECTOR_EACH (reading, &part->memory)
        SW_VECTOR_PUSH(&result->memory, (struct sw_memory_reading){
                                            reading->time_ns + placement->offset_ns,
                                            reading->resident_bytes, processes[reading->process]});
    SW_VECTOR_EACH (rise, &part->rises)
        SW_VECTOR_PUSH(&result->rises,
                       (struct sw_rise){rise->time_ns + placement->offset_ns, rise->bytes,
                                        rise->from_bytes, threads[rise->thread],
                                        stacks[rise->stack]});
    add_counters(&result->counters, placement);
    uint32_t engine = copy_string(merger, part->engine);
    bool is_first = !merger->added++;
    result->engine = is_first || engine == result->engine
                         ? engine
                         : sw_strings_add(&result->strings, "several sources");
}

/* Hours between two recordings would count as time in which nothing ran. */
static void choose_offsets(struct placement *placements, size_t count)
{
    sw_sort_by_key(placements, count, sizeof *placements);
    uint64_t end_ns = 0, origin_unix_ns = 0;
    for (struct placement *next = placements; next < placements + count; next++) {
        uint64_t start_unix_ns = next->part->start_unix_ns;
        if (!start_unix_ns || start_unix_ns - origin_unix_ns >= end_ns)
            origin_unix_ns = start_unix_ns - end_ns;
        next->offset_ns = start_unix_ns - origin_unix_ns;
        next->end_ns = next->offset_ns + sw_profile_length_ns(next->part);
        end_ns = SW_MAX(end_ns, next->end_ns);
    }
}

static void choose_scales(struct merger *merger, struct placement *placements, size_t count)
{
    const struct placement *finest = placements, *last = NULL;
    bool differ = false, all_weighed = true;
    for (struct placement *next = placements; next < placements + count; next++) {
        next->scale = sw_profile_period_ns(next->part);
        if (!next->part->spans.count)
            continue;
        differ |=
            last && (next->part->rate_hz != last->part->rate_hz || !next->scale != !last->scale);
        all_weighed &= next->scale > 0;
        if (!last || next->scale < finest->scale)
            finest = next;
        last = next;
    }
    merger->remarks->scaled = differ && all_weighed;
    merger->remarks->unweighed = differ && !all_weighed;
    merger->result.rate_hz = merger->remarks->unweighed ? 0 : finest->part->rate_hz;
    double shortest_ns = finest->scale;
    for (struct placement *next = placements; next < placements + count; next++)
        next->scale = merger->remarks->scaled ? next->scale / shortest_ns : 1;
}

struct sw_profile sw_profile_merge(const struct sw_profile *parts, size_t count,
                                   struct sw_merge_remarks *remarks)
{
    *remarks = (struct sw_merge_remarks){0};
    struct merger merger = {.remarks = remarks, .part_count = count, .result.mode = SW_MODE_WALL};
    struct sw_profile *result = &merger.result;
    SW_AUTO_FREE struct placement *placements = sw_alloc(count, sizeof *placements);
    for (size_t i = 0; i < count; i++) {
        placements[i] = (struct placement){.order = parts[i].start_unix_ns - 1, .part = &parts[i]};
        result->mode = sw_mode_narrower(result->mode, parts[i].mode);
        count_labels(&merger, &parts[i], i);
        result->lacks_times |= parts[i].lacks_times;
        remarks->narrowed |= parts[i].mode != parts[0].mode;
        remarks->untimed |= parts[i].lacks_times != parts[0].lacks_times;
    }
    choose_offsets(placements, count);
    choose_scales(&merger, placements, count);
    result->start_unix_ns = placements[0].part->start_unix_ns;
    for (size_t i = 0; i < count; i++)
        add_part(&merger, &placements[i]);
    sw_map_free(&merger.holders);
    sw_map_free(&merger.ends_ns);
    sw_map_free(&merger.parts_by_label);
    sw_map_free(&merger.processes);
    sw_map_free(&merger.threads);
    return merger.result;
}
