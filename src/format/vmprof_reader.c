#include "format/address_stacks.h"
#include "format/vmprof.h"
#include "format/vmprof_samples.h"
#include "profile/runtime.h"

#include <stdio.h>

#define CUT_OFF "cut off"
#define DAMAGED "damaged"
#define YEAR_2200_SECONDS UINT64_C(7258118400)

enum {
    LONGEST_HEADER_RECORD = 5 + 255,
};

struct header_record {
    bool has_addresses; /* its stacks are whole native ones, and a memory map ends it */
    unsigned version, mode;
    struct sw_bytes interpreter;
    size_t size;
};

struct reader {
    struct sw_input *input;
    struct sw_profile *profile;
    size_t word_size, address_size;
    bool big_endian;
    struct header_record header;
    struct sw_raw_stacks stacks;
    struct sw_legend legend;
    struct sw_vmprof_samples samples;
    struct sw_memory_map map;
    bool has_exact_period, has_ended;
    /* The record in hand: how much of it has been taken, and what is wrong with it. */
    size_t taken;
    const char *fault;
};

static bool equals(struct sw_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

/* It takes a printable name to tell this from a gperftools record whose count is 4 or 5. */
static bool parse_header_record(struct sw_bytes bytes, struct header_record *header)
{
    struct sw_cursor cursor = {.bytes = bytes};
    unsigned marker = sw_cursor_number(&cursor, 1);
    *header = (struct header_record){.has_addresses = marker == SW_VMPROF_INTERPRETER};
    if (marker == SW_VMPROF_HEADER)
        header->version = be16toh(sw_cursor_number(&cursor, 2));
    else if (!header->has_addresses)
        return false;
    if (header->version >= SW_VMPROF_HAS_MODE)
        header->mode = sw_cursor_number(&cursor, 1);
    else if (header->version == SW_VMPROF_IMPLIES_MEMORY)
        header->mode = SW_VMPROF_MEMORY;
    header->interpreter = sw_cursor_take(&cursor, sw_cursor_number(&cursor, 1));
    header->size = cursor.position;
    for (size_t i = 0; i < header->interpreter.size; i++)
        if (header->interpreter.data[i] < ' ' || header->interpreter.data[i] > '~')
            return false;
    return header->interpreter.size >= 2 && header->version <= UINT8_MAX;
}

static bool parse_start(struct sw_bytes start, struct sw_slots_header *slots,
                        struct header_record *header)
{
    return sw_slots_parse_header(start, slots) && slots->size < start.size &&
           parse_header_record(
               (struct sw_bytes){start.data + slots->size, start.size - slots->size}, header);
}

bool sw_vmprof_sniff(struct sw_bytes start)
{
    struct sw_slots_header slots;
    struct header_record header;
    return parse_start(start, &slots, &header);
}

/* The next bytes of the record, valid until more are taken; NULL after any fault. */
static inline const uint8_t *take(struct reader *reader, size_t size)
{
    if (reader->fault)
        return NULL;
    struct sw_bytes bytes = sw_input_look(reader->input, reader->taken + size);
    if (bytes.size < reader->taken + size) {
        reader->fault = CUT_OFF;
        return NULL;
    }
    reader->taken += size;
    return bytes.data + reader->taken - size;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
    const uint8_t *bytes = take(reader, size);
    return bytes ? sw_slot_at(bytes, size, reader->big_endian) : 0;
}

static struct sw_bytes take_text(struct reader *reader)
{
    uint64_t size = take_number(reader, reader->word_size);
    if (size > SW_SYMBOL_SIZE_LIMIT)
        reader->fault = DAMAGED;
    const uint8_t *text = take(reader, size);
    return (struct sw_bytes){text, text ? size : 0};
}

/* 0 if it is not credible. */
static uint64_t take_unix_ns(struct reader *reader)
{
    uint64_t seconds = take_number(reader, 8), microseconds = take_number(reader, 8);
    bool is_credible = take(reader, 8) && seconds < YEAR_2200_SECONDS && microseconds < 1000000;
    return is_credible ? seconds * 1000000000 + microseconds * 1000 : 0;
}

/* Nearly all of a file is these, so each is taken in two parts and not field by field. */
static void read_sample(struct reader *reader)
{
    size_t word = reader->word_size, address = reader->address_size;
    bool big_endian = reader->big_endian;
    const uint8_t *at = take(reader, 2 * word);
    if (!at)
        return;
    uint64_t count = sw_slot_at(at, word, big_endian);
    uint64_t depth = sw_slot_at(at + word, word, big_endian);
    if (count > UINT32_MAX || depth > SW_SLOTS_READ_LIMIT)
        reader->fault = DAMAGED;
    size_t thread_size = reader->header.version >= SW_VMPROF_HAS_THREADS ? address : 0;
    size_t memory_size = reader->header.mode & SW_VMPROF_MEMORY ? address : 0;
    size_t clock_size = reader->samples.has_clock ? 8 : 0;
    at = take(reader, depth * address + thread_size + memory_size + clock_size);
    if (!at || !count)
        return;
    struct sw_bytes stack = {at, depth * address};
    at += stack.size;
    struct sw_vmprof_sample sample = {
        .count = count,
        .thread = thread_size ? sw_slot_at(at, address, big_endian) : 0,
        .resident_kb = memory_size ? sw_slot_at(at + thread_size, address, big_endian) : 0,
        .clock_ns = clock_size ? sw_slot_at(at + thread_size + memory_size, 8, big_endian) : 0,
    };
    if (sw_raw_stacks_add(&reader->stacks, stack, &sample.stack))
        sw_vmprof_samples_add(&reader->samples, &sample);
    else
        reader->fault = "too large";
}

static void read_name(struct reader *reader)
{
    uint64_t id = take_number(reader, reader->address_size);
    sw_legend_name(&reader->legend, id, take_text(reader));
}

static void read_trailer(struct reader *reader)
{
    struct sw_profile *profile = reader->profile;
    uint64_t end_ns = reader->header.version >= SW_VMPROF_HAS_END_TIME ? take_unix_ns(reader) : 0;
    if (profile->start_unix_ns && end_ns > profile->start_unix_ns)
        profile->counters.elapsed_ns = end_ns - profile->start_unix_ns;
    reader->has_ended = !reader->fault;
}

/* A profiler that is enabled again repeats its header. If that differs, so do the samples. */
static void read_header_again(struct reader *reader)
{
    struct header_record again;
    if (!parse_header_record(sw_input_look(reader->input, LONGEST_HEADER_RECORD), &again))
        reader->fault = DAMAGED;
    else if (again.version != reader->header.version ||
             (again.mode | SW_VMPROF_TAGS) != (reader->header.mode | SW_VMPROF_TAGS))
        reader->fault = "continued in another mode";
    reader->taken = again.size;
}

static void read_start_time(struct reader *reader)
{
    uint64_t start_ns = take_unix_ns(reader);
    if (!reader->profile->start_unix_ns)
        reader->profile->start_unix_ns = start_ns;
}

static void read_metadata(struct reader *reader)
{
    struct sw_bytes key = take_text(reader);
    bool is_command = equals(key, "argv");
    reader->has_exact_period |= equals(key, SW_VMPROF_EXACT_PERIOD_KEY);
    struct sw_bytes value = take_text(reader);
    if (is_command)
        reader->profile->processes.items[0].command =
            sw_strings_add_length(&reader->profile->strings, (const char *)value.data, value.size);
}

static void (*const record_readers[])(struct reader *) = {
    [SW_VMPROF_SAMPLE] = read_sample,       [SW_VMPROF_CODE_NAME] = read_name,
    [SW_VMPROF_TRAILER] = read_trailer,     [SW_VMPROF_INTERPRETER] = read_header_again,
    [SW_VMPROF_HEADER] = read_header_again, [SW_VMPROF_START_TIME] = read_start_time,
    [SW_VMPROF_METADATA] = read_metadata,   [SW_VMPROF_NATIVE_NAME] = read_name,
};

static void read_records(struct reader *reader)
{
    while (!reader->has_ended) {
        reader->taken = 0;
        const uint8_t *marker = take(reader, 1);
        if (marker && *marker < SW_COUNT(record_readers) && record_readers[*marker])
            record_readers[*marker](reader);
        else if (marker)
            reader->fault = DAMAGED;
        if (reader->fault)
            return;
        sw_input_pass(reader->input, reader->taken);
    }
    if (reader->header.has_addresses)
        reader->fault = sw_memory_map_read(&reader->map, reader->input);
}

static void describe(struct sw_profile *profile, const struct header_record *header)
{
    struct sw_bytes name = header->interpreter;
    const char *known = equals(name, "cpython") ? "CPython"
                        : equals(name, "pypy")  ? SW_PYPY_RUNTIME
                                                : NULL;
    profile->processes.items[0].runtime =
        known ? sw_strings_add(&profile->strings, known)
              : sw_strings_add_length(&profile->strings, (const char *)name.data, name.size);
    static const char *const modes[] = {", memory", ", lines", ", native", ", tags", ", real time"};
    char engine[96];
    char *end = engine + snprintf(engine, sizeof engine, "vmprof (version %u", header->version);
    for (size_t bit = 0; bit < SW_COUNT(modes); bit++)
        end = stpcpy(end, header->mode >> bit & 1 ? modes[bit] : "");
    stpcpy(end, ")");
    profile->engine = sw_strings_add(&profile->strings, engine);
    profile->mode = header->mode & SW_VMPROF_REAL_TIME ? SW_MODE_WALL : SW_MODE_CPU;
}

static void begin(struct reader *reader, struct sw_reading *reading, struct sw_slots_header slots,
                  struct header_record header)
{
    size_t address_size = slots.last_word == 1 ? 8 : slots.word_size; /* 1 marks 64-bit Windows */
    *reader = (struct reader){
        .input = reading->input,
        .profile = reading->profile,
        .word_size = slots.word_size,
        .address_size = address_size,
        .big_endian = slots.big_endian,
        .header = header,
        .stacks = {address_size, .big_endian = slots.big_endian},
        .samples = {reading, slots.period_ns, header.mode & SW_VMPROF_REAL_TIME,
                    .has_clock = header.version >= SW_VMPROF_HAS_SAMPLE_TIMES},
    };
    sw_slots_begin_profile(reader->profile, &slots);
    describe(reader->profile, &header);
    reader->profile->lacks_times = !(reader->samples.has_clock && reader->samples.is_real_time);
    if (equals(header.interpreter, "pypy"))
        reader->header.mode |= SW_VMPROF_TAGS;
    sw_input_pass(reader->input, slots.size + header.size);
}

bool sw_vmprof_read(struct sw_reading *reading, struct sw_error *error)
{
    struct sw_slots_header slots;
    struct header_record header;
    if (!parse_start(sw_input_look(reading->input, SW_SNIFF_SIZE), &slots, &header))
        return sw_fail(error, "not a vmprof profile");
    if (header.version > SW_VMPROF_NEWEST)
        return sw_fail(error, "vmprof's format version %u, but this stackweave reads up to %d",
                       header.version, SW_VMPROF_NEWEST);
    struct reader reader;
    begin(&reader, reading, slots, header);
    read_records(&reader);
    if (!reader.has_exact_period)
        sw_vmprof_samples_doubt_period(&reader.samples);
    if (reader.header.has_addresses)
        sw_address_stacks_resolve(&reader.stacks, &reader.legend, &reader.map, reading);
    else
        sw_vmprof_resolve(&reader.stacks, &reader.legend, reader.header.mode, reading);
    if (reader.fault)
        sw_reading_stop(reading, reader.fault);
    if (reader.fault && !reader.legend.by_id.count && reading->profile->spans.count)
        sw_reading_note(reading, "they lack names, which vmprof writes only when it is disabled");
    sw_raw_stacks_free(&reader.stacks);
    sw_legend_free(&reader.legend);
    sw_vmprof_samples_free(&reader.samples);
    sw_memory_map_free(&reader.map);
    return true;
}
