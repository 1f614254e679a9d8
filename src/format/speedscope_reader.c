/* Keys come in any order: py-spy names its frames last. So stacks are first built of the file's own
 * frame numbers, and a profile is made sense of only once all of it has been read. */
#include "format/folded_line.h"
#include "format/import.h"
#include "format/json_reader.h"
#include "format/scan.h"
#include "format/speedscope.h"

#include <math.h>

/* A sample, or an event and the stack that it leaves. */
struct step {
    double at;
    uint32_t stack;
};

typedef SW_VECTOR(double) numbers;

/* One of the file's profiles, which is a thread. */
struct track {
    SW_VECTOR(struct step) steps;
    numbers weights, counts;
    uint32_t name;
    double start, end, unit_ns;
    bool is_evented, is_bytes;
};

struct reader {
    struct sw_import import;
    struct sw_json json;
    struct sw_profile numbered; /* only its stacks */
    SW_VECTOR(uint32_t) frames;
    size_t track_count, other_unit_count;
    bool lacks_names;
};

bool sw_speedscope_sniff(struct sw_bytes start)
{
    if (!sw_json_starts_object(start))
        return false;
    if (sw_scan_has(start, "speedscope.app") && sw_scan_has(start, "\"$schema\""))
        return true;
    if (sw_scan_has(start, "\"shared\"") && sw_scan_has(start, "\"frames\""))
        return !sw_scan_has(start, "\"meta\"");
    return sw_scan_has(start, "\"profiles\"") &&
           (sw_scan_has(start, "\"sampled\"") || sw_scan_has(start, "\"evented\""));
}

static uint32_t read_text(struct reader *reader)
{
    const char *text = sw_json_string(&reader->json);
    return sw_import_text(&reader->import, text, strlen(text));
}

/* `listed` is the length of the list that is being read. */
static bool can_go_on(struct reader *reader, size_t listed)
{
    if (!sw_import_has_room(&reader->import, reader->numbered.stacks.count + listed))
        sw_json_reject(&reader->json, SW_IMPORT_TOO_LARGE);
    return !reader->json.fault;
}

static void read_frame(struct reader *reader)
{
    struct sw_json *json = &reader->json;
    struct sw_frame frame = {0};
    SW_JSON_EACH_MEMBER (json) {
        if (sw_json_is(json, "name"))
            frame.name = read_text(reader);
        else if (sw_json_is(json, "file"))
            frame.file = read_text(reader);
        else if (sw_json_is(json, "line"))
            frame.line = (int32_t)fmin(fmax(sw_json_number(json), 0), INT32_MAX);
        else
            sw_json_skip(json);
    }
    if (can_go_on(reader, reader->frames.count))
        SW_VECTOR_PUSH(&reader->frames, sw_import_frame(&reader->import, frame));
}

static void read_shared(struct reader *reader)
{
    struct sw_json *json = &reader->json;
    SW_JSON_EACH_MEMBER (json) {
        if (!sw_json_is(json, "frames")) {
            sw_json_skip(json);
            continue;
        }
        SW_JSON_EACH_ITEM (json)
            read_frame(reader);
    }
}

static uint32_t read_frame_number(struct sw_json *json)
{
    double number = sw_json_number(json);
    if (number < 0 || number > UINT32_MAX || number != floor(number))
        return sw_json_reject(json, "damaged (the number of a frame is expected)");
    return (uint32_t)number;
}

static void read_samples(struct reader *reader, struct track *track)
{
    struct sw_json *json = &reader->json;
    SW_JSON_EACH_ITEM (json) {
        uint32_t stack = 0;
        SW_JSON_EACH_ITEM (json)
            if (can_go_on(reader, 0))
                stack = sw_profile_stack(&reader->numbered, stack, read_frame_number(json));
        if (can_go_on(reader, track->steps.count))
            SW_VECTOR_PUSH(&track->steps, (struct step){.stack = stack});
    }
}

static void read_numbers(struct reader *reader, numbers *list)
{
    SW_JSON_EACH_ITEM (&reader->json) {
        double number = sw_json_number(&reader->json);
        if (can_go_on(reader, list->count))
            SW_VECTOR_PUSH(list, number);
    }
}

static void read_event(struct reader *reader, struct track *track)
{
    struct sw_json *json = &reader->json;
    const struct step *last =
        track->steps.count ? &track->steps.items[track->steps.count - 1] : NULL;
    struct step step = {.stack = last ? last->stack : 0};
    uint32_t frame = 0;
    bool opens = false;
    SW_JSON_EACH_MEMBER (json) {
        if (sw_json_is(json, "type"))
            opens = strcmp(sw_json_string(json), "O") == 0;
        else if (sw_json_is(json, "frame"))
            frame = read_frame_number(json);
        else if (sw_json_is(json, "at"))
            step.at = sw_json_number(json);
        else
            sw_json_skip(json);
    }
    const struct sw_stack *top = step.stack ? &reader->numbered.stacks.items[step.stack - 1] : NULL;
    if (!opens && (!top || top->frame != frame)) {
        sw_json_reject(json, "damaged (an event closes a frame that is not the innermost)");
        return;
    }
    if (last && step.at < last->at)
        sw_json_reject(json, "damaged (an event is earlier than the one before it)");
    if (!can_go_on(reader, track->steps.count))
        return;
    step.stack = opens ? sw_profile_stack(&reader->numbered, step.stack, frame) : top->caller;
    SW_VECTOR_PUSH(&track->steps, step);
}

static void read_member(struct reader *reader, struct track *track)
{
    struct sw_json *json = &reader->json;
    if (sw_json_is(json, "name")) {
        track->name = read_text(reader);
    } else if (sw_json_is(json, "unit")) {
        track->unit_ns = sw_time_unit_ns(sw_json_string(json));
        track->is_bytes = sw_json_is(json, "bytes");
    } else if (sw_json_is(json, "startValue")) {
        track->start = sw_json_number(json);
    } else if (sw_json_is(json, "endValue")) {
        track->end = sw_json_number(json);
    } else if (sw_json_is(json, "samples")) {
        read_samples(reader, track);
    } else if (sw_json_is(json, "weights")) {
        read_numbers(reader, &track->weights);
    } else if (sw_json_is(json, SW_SPEEDSCOPE_COUNTS)) {
        read_numbers(reader, &track->counts);
    } else if (sw_json_is(json, "events")) {
        track->is_evented = true;
        SW_JSON_EACH_ITEM (json)
            read_event(reader, track);
    } else {
        sw_json_skip(json);
    }
}

/* py-spy's names and ours are `Process 1 Thread 2 "name"`, with or without the first and last. */
static uint32_t thread_of(struct reader *reader, uint32_t name)
{
    struct sw_import *import = &reader->import;
    const char *whole = sw_strings_get(&import->reading->profile->strings, name);
    struct sw_bytes text = {(const uint8_t *)whole, strlen(whole)};
    uint64_t pid = 0, tid = 0;
    if (sw_scan_take(&text, "Process ") && sw_scan_take_number(&text, 10, &pid))
        sw_scan_take(&text, " ");
    if (sw_scan_take(&text, "Thread ") &&
        sw_scan_take_number(&text, sw_scan_take(&text, "0x") ? 16 : 10, &tid) &&
        (!text.size || (sw_scan_take(&text, " \"") && sw_scan_ends(text, "\""))))
        name = sw_import_text(import, text.data, text.size ? text.size - 1 : 0);
    else
        pid = tid = 0;
    return sw_import_thread(import, sw_import_process(import, pid, 0, 0), tid, name);
}

/* The first profile decides what is measured. Returns false if this one measures something else. */
static bool agree_on_unit(struct reader *reader, const struct track *track)
{
    struct sw_weights *weights = &reader->import.weights;
    bool is_first = !reader->track_count++;
    if (is_first) {
        weights->is_time = track->unit_ns > 0;
        weights->unit = track->is_bytes ? "memory (bytes)" : NULL;
    }
    if (weights->is_time != (track->unit_ns > 0) || !weights->unit == track->is_bytes)
        return false;
    weights->has_starts =
        weights->is_time && track->is_evented && (is_first || weights->has_starts);
    weights->has_counts = track->counts.count && (is_first || weights->has_counts);
    return true;
}

static void add_events(struct reader *reader, const struct track *track, uint32_t thread)
{
    double scale = track->unit_ns ? track->unit_ns : 1;
    SW_VECTOR_EACH (step, &track->steps) {
        bool is_last = step + 1 == track->steps.items + track->steps.count;
        double end =
            is_last ? fmax(reader->json.fault ? step->at : track->end, step->at) : step[1].at;
        if (step->stack)
            sw_weights_add(&reader->import.weights,
                           (struct sw_weight){.value = (end - step->at) * scale,
                                              .start_ns = (step->at - track->start) * scale,
                                              .thread = thread,
                                              .stack = step->stack});
    }
}

/* Where a cut has taken the weights, a sample weighs what the last one did, or just counts. */
static void add_samples(struct reader *reader, const struct track *track, uint32_t thread)
{
    struct sw_weights *weights = &reader->import.weights;
    double scale = track->unit_ns ? track->unit_ns : 1;
    double usual = track->weights.count ? track->weights.items[track->weights.count - 1]
                   : weights->count     ? weights->items[weights->count - 1].value / scale
                                        : 1 / scale;
    if (!track->weights.count && !weights->count)
        weights->is_time = false;
    for (size_t i = 0; i < track->steps.count; i++) {
        double count = i < track->counts.count ? track->counts.items[i] : 0;
        double value = (i < track->weights.count ? track->weights.items[i] : usual) * scale;
        sw_weights_add(weights, (struct sw_weight){.value = track->unit_ns ? round(value) : value,
                                                   .count = (uint64_t)fmin(fmax(count, 0), 1e18),
                                                   .thread = thread,
                                                   .stack = track->steps.items[i].stack});
    }
}

static void read_track(struct reader *reader)
{
    struct track track = {0};
    SW_JSON_EACH_MEMBER (&reader->json)
        read_member(reader, &track);
    if (!track.is_evented && track.weights.count != track.steps.count)
        sw_json_reject(&reader->json, "damaged (a profile has not one weight for each sample)");
    if (track.steps.count && !agree_on_unit(reader, &track))
        reader->other_unit_count++;
    else if (track.steps.count)
        (track.is_evented ? add_events : add_samples)(reader, &track,
                                                      thread_of(reader, track.name));
    SW_VECTOR_FREE(&track.steps);
    SW_VECTOR_FREE(&track.weights);
    SW_VECTOR_FREE(&track.counts);
}

static uint32_t frame_of(struct reader *reader, uint32_t number)
{
    if (number < reader->frames.count)
        return reader->frames.items[number];
    reader->lacks_names = true;
    SW_AUTO_FREE char *name = sw_format_text("[frame %u]", number);
    return sw_profile_marker(reader->import.reading->profile, name);
}

/* py-spy can start each stack with frames for what its profile's name says already. */
static bool names_thread(const struct sw_profile *profile, uint32_t index)
{
    const struct sw_frame *frame = &profile->frames.items[index];
    const char *name = sw_strings_get(&profile->strings, frame->name);
    struct sw_bytes text = {(const uint8_t *)name, strnlen(name, 64)};
    return !frame->file && (sw_scan_starts(text, "thread (") || sw_folded_opens_command(text));
}

static void name_stacks(struct reader *reader)
{
    struct sw_profile *profile = reader->import.reading->profile;
    SW_AUTO_FREE uint32_t *named = sw_alloc(reader->numbered.stacks.count + 1, sizeof *named);
    for (size_t i = 0; i < reader->numbered.stacks.count; i++) {
        struct sw_stack stack = reader->numbered.stacks.items[i];
        uint32_t frame = frame_of(reader, stack.frame);
        if (named[stack.caller] || !names_thread(profile, frame))
            named[i + 1] = sw_profile_stack(profile, named[stack.caller], frame);
    }
    SW_VECTOR_EACH (weight, &reader->import.weights)
        weight->stack = named[weight->stack];
}

bool sw_speedscope_read(struct sw_reading *reading, struct sw_error *error)
{
    (void)error;
    struct reader reader = {.import.reading = reading, .json.input = reading->input};
    struct sw_json *json = &reader.json;
    reading->profile->mode = SW_MODE_WALL;
    SW_JSON_EACH_MEMBER (json) {
        if (sw_json_is(json, "shared")) {
            read_shared(&reader);
        } else if (sw_json_is(json, "profiles")) {
            SW_JSON_EACH_ITEM (json)
                read_track(&reader);
        } else {
            sw_json_skip(json);
        }
    }
    sw_json_end(json);
    name_stacks(&reader);
    sw_import_finish(&reader.import, json->fault);
    if (reader.lacks_names && reading->profile->spans.count)
        sw_reading_note(reading, "some frames have only numbers, as the list of their names %s",
                        json->fault ? "was in the part that is missing" : "is too short");
    if (reader.other_unit_count)
        sw_reading_note(reading, "profiles in another unit than the first are left out: %zu",
                        reader.other_unit_count);
    sw_profile_free(&reader.numbered);
    SW_VECTOR_FREE(&reader.frames);
    return true;
}
