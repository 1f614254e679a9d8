#include "jitlog/reader.h"

#include "jitlog/builder.h"
#include "jitlog/capstone.h"
#include "jitlog/index.h"
#include "jitlog/marks.h"
#include "jitlog/recent.h"
#include "jitlog/source.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define LOG_LIMIT ((uint64_t)UINT32_MAX) /* so that whatever it holds can be counted in 32 bits */

enum {
    NEWEST_VERSION = 4,
    RECORD_LIMIT = 64 << 20,
    NAME_LIMIT = 4096, /* bytes of a merge point's text; the rest is left out */
    MOST_FIELDS = 256,
};

enum meaning {
    FILE_NAME = 1,
    LINE = 2,
    OFFSET = 4,
    SCOPE = 8,
    OPCODE = 0x10,
};

enum text_form {
    AFTER_PREFIX = 0,
    PREFIX_ALONE = 0xef,
    WHOLE = 0xff,
};

struct field {
    uint8_t meaning, type;
    uint32_t prefix; /* a string */
};

struct sw_jit_reader {
    struct sw_jit_forest *forest;
    struct sw_jit_builder builder;
    struct sw_cursor cursor;
    struct sw_map op_names; /* a number to its string + 1 */
    struct field fields[MOST_FIELDS];
    size_t field_count;
    struct sw_jit_recent recent;
    struct sw_error damage;
    bool blanks_source; /* in the bytes that it is given, which are then not constant */
};

/* Inlined for each size, this is one load. */
static inline __attribute__((always_inline)) uint64_t number(struct sw_jit_reader *reader,
                                                             size_t size)
{
    struct sw_bytes bytes = sw_cursor_take(&reader->cursor, size);
    uint64_t value = 0;
    if (bytes.size)
        memcpy(&value, bytes.data, size);
    return le64toh(value);
}

static uint64_t address(struct sw_jit_reader *reader)
{
    return reader->forest->is_32_bit ? number(reader, 4) : number(reader, 8);
}

static struct sw_bytes text(struct sw_jit_reader *reader)
{
    return sw_cursor_take(&reader->cursor, number(reader, 4));
}

static uint32_t intern(struct sw_jit_reader *reader, const uint8_t *data, size_t size)
{
    return sw_strings_add_length(&reader->forest->strings, (const char *)data, size);
}

static uint32_t string(struct sw_jit_reader *reader)
{
    struct sw_bytes bytes = text(reader);
    return intern(reader, bytes.data, bytes.size);
}

/* Each function below reads one record's body, and returns whether it made sense. A record that is
 * not all there will be read again, so it must change nothing. */
static bool is_whole(const struct sw_jit_reader *reader)
{
    return !reader->cursor.failed;
}

static bool read_header(struct sw_jit_reader *reader)
{
    unsigned version = number(reader, 2), is_32_bit = number(reader, 1);
    uint32_t machine = string(reader);
    if (!is_whole(reader) || !version || is_32_bit > 1)
        return false;
    if (version > NEWEST_VERSION)
        return sw_fail_with(&reader->damage, ENOTSUP,
                            "a JIT log of version %u, and only 1 to %d are understood", version,
                            NEWEST_VERSION);
    reader->forest->version = version;
    reader->forest->is_32_bit = is_32_bit;
    reader->forest->machine = machine;
    reader->forest->is_x86 = sw_machine_is_x86(sw_jit_text(reader->forest, machine));
    return true;
}

static bool read_op_names(struct sw_jit_reader *reader)
{
    for (size_t left = number(reader, 2); left && is_whole(reader); left--) {
        uint64_t op = number(reader, 2), name = string(reader);
        if (is_whole(reader))
            sw_map_put(&reader->op_names, op, name + 1);
    }
    return true;
}

static bool read_trace(struct sw_jit_reader *reader)
{
    uint64_t id = address(reader);
    const char *kind = sw_jit_text(reader->forest, string(reader));
    uint64_t guard_number = address(reader);
    uint32_t driver = reader->forest->version >= 2 ? string(reader) : 0;
    bool says_loop = strcmp(kind, "loop") == 0;
    if (!is_whole(reader) || (!says_loop && strcmp(kind, "bridge") != 0))
        return false;
    sw_jit_build_trace(&reader->builder, id, says_loop, guard_number, driver);
    return true;
}

static bool read_stage(struct sw_jit_reader *reader, enum sw_jit_stage_kind kind)
{
    address(reader);
    return is_whole(reader) && sw_jit_build_stage(&reader->builder, kind);
}

static bool read_inputs(struct sw_jit_reader *reader)
{
    uint32_t inputs = string(reader);
    return is_whole(reader) && sw_jit_build_inputs(&reader->builder, inputs);
}

static bool read_range(struct sw_jit_reader *reader)
{
    uint64_t start = address(reader), end = address(reader);
    return is_whole(reader) && sw_jit_build_range(&reader->builder, start, end);
}

static uint32_t keep(struct sw_jit_reader *reader, const uint8_t *data, size_t size)
{
    return sw_jit_recent_add(&reader->recent, &reader->forest->strings, (const char *)data, size);
}

/* The comma before the descr, which comes last and may hold commas of its own. */
static const uint8_t *find_descr(struct sw_bytes list)
{
    const uint8_t *angle = memchr(list.data, '<', list.size);
    return angle && angle > list.data && angle[-1] == ',' ? angle - 1
                                                          : memrchr(list.data, ',', list.size);
}

static void split_op(struct sw_jit_reader *reader, struct sw_bytes list, bool has_descr,
                     struct sw_jit_op *op)
{
    const uint8_t *end = list.data + list.size, *descr = has_descr ? find_descr(list) : NULL;
    if (descr) {
        op->descr = keep(reader, descr + 1, end - descr - 1);
        end = descr;
    }
    const uint8_t *comma = memchr(list.data, ',', end - list.data);
    if (comma)
        op->arguments = keep(reader, comma + 1, end - comma - 1);
    if (*list.data != '?')
        op->result = keep(reader, list.data, (comma ? comma : end) - list.data);
}

static bool read_op(struct sw_jit_reader *reader, bool has_descr)
{
    uint32_t name = sw_map_get(&reader->op_names, number(reader, 2));
    struct sw_bytes list = text(reader);
    struct sw_jit_op op = {.descr_number = has_descr ? address(reader) : 0, .name = name - 1};
    struct sw_bytes failing = reader->forest->version >= 2 ? text(reader) : (struct sw_bytes){0};
    if (!is_whole(reader) || !name)
        return false;
    op.fail_arguments = keep(reader, failing.data, failing.size);
    if (list.size)
        split_op(reader, list, has_descr, &op);
    return sw_jit_build_op(&reader->builder, op);
}

static bool read_code(struct sw_jit_reader *reader)
{
    uint16_t offset = number(reader, 2);
    struct sw_bytes code = text(reader);
    return is_whole(reader) && sw_jit_build_code(&reader->builder, offset, code);
}

static bool read_layout(struct sw_jit_reader *reader)
{
    size_t count = number(reader, 2);
    struct sw_bytes pairs = sw_cursor_take(&reader->cursor, 2 * count);
    if (!pairs.data || count > MOST_FIELDS)
        return false;
    for (size_t i = 0; i < count; i++) {
        reader->fields[i] = (struct field){pairs.data[2 * i], pairs.data[2 * i + 1], 0};
        if (reader->fields[i].type != 'i' && reader->fields[i].type != 's')
            return false;
    }
    reader->field_count = count;
    return true;
}

static bool read_prefix(struct sw_jit_reader *reader)
{
    size_t position = number(reader, 1);
    struct sw_bytes prefix = text(reader);
    if (is_whole(reader))
        reader->fields[position].prefix =
            intern(reader, prefix.data, SW_MIN(prefix.size, NAME_LIMIT));
    return true;
}

static bool read_name(struct sw_jit_reader *reader, const struct field *field, uint32_t *name)
{
    int form = (int)number(reader, 1);
    *name = field->prefix;
    if (form != AFTER_PREFIX && form != WHOLE)
        return form == PREFIX_ALONE;
    const char *prefix = form == WHOLE ? "" : sw_jit_text(reader->forest, field->prefix);
    struct sw_bytes rest = text(reader);
    uint8_t joined[NAME_LIMIT + 1];
    size_t used = (uint8_t *)stpcpy((char *)joined, prefix) - joined;
    size_t taken = SW_MIN(rest.size, NAME_LIMIT - used);
    if (taken)
        memcpy(joined + used, rest.data, taken);
    *name = intern(reader, joined, used + taken);
    return true;
}

static uint32_t *member_for(const struct field *field, struct sw_jit_place *place)
{
    bool is_text = field->type == 's';
    switch (field->meaning) {
    case FILE_NAME:
        return is_text ? &place->file : NULL;
    case SCOPE:
        return is_text ? &place->scope : NULL;
    case OPCODE:
        return is_text ? &place->opcode : NULL;
    case LINE:
        return is_text ? NULL : &place->line;
    case OFFSET:
        return is_text ? NULL : &place->offset;
    default:
        return NULL;
    }
}

static bool read_merge_point(struct sw_jit_reader *reader)
{
    struct sw_jit_place place = {0};
    for (size_t i = 0; i < reader->field_count; i++) {
        const struct field *field = &reader->fields[i];
        uint32_t value = 0, *member = member_for(field, &place);
        if (field->type == 's' ? !read_name(reader, field, &value) : number(reader, 1) != 0)
            return false;
        if (field->type == 'i') {
            uint64_t wide = number(reader, 8); /* an instruction with no line has -1 */
            value = wide > INT32_MAX ? 0 : wide;
        }
        if (member)
            *member = value;
    }
    return is_whole(reader) && reader->field_count &&
           sw_jit_build_merge_point(&reader->builder, &place);
}

static bool read_stitch(struct sw_jit_reader *reader)
{
    uint64_t guard_number = address(reader), start = address(reader);
    if (is_whole(reader))
        sw_jit_build_stitch(&reader->builder, guard_number, start);
    return true;
}

static bool read_abort(struct sw_jit_reader *reader)
{
    uint64_t id = address(reader);
    if (is_whole(reader))
        sw_jit_build_abort(&reader->builder, id);
    return true;
}

static bool read_counter(struct sw_jit_reader *reader)
{
    uint64_t key = address(reader), kind = number(reader, 1), count = number(reader, 8);
    return is_whole(reader) && sw_jit_build_counter(&reader->builder, key, (int)kind, count);
}

static bool read_redirect(struct sw_jit_reader *reader)
{
    uint64_t old_number = address(reader), new_number = address(reader), target = address(reader);
    if (is_whole(reader))
        sw_jit_build_redirect(&reader->builder,
                              (struct sw_jit_redirect){old_number, new_number, .target = target});
    return true;
}

static bool read_callback(struct sw_jit_reader *reader)
{
    uint64_t descr_number = address(reader);
    number(reader, 8); /* of its loop */
    if (is_whole(reader))
        SW_VECTOR_PUSH(&reader->forest->callbacks, (struct sw_jit_callback){descr_number});
    return true;
}

static void read_source_lines(struct sw_jit_reader *reader, uint32_t file, bool keeps)
{
    for (size_t left = number(reader, 2); left && is_whole(reader); left--) {
        uint32_t line = number(reader, 2), indent = number(reader, 1);
        struct sw_bytes rest = text(reader);
        if (!keeps)
            continue;
        SW_AUTO_FREE char *whole = sw_format_text("%*s%.*s", (int)indent, "", (int)rest.size,
                                                  rest.size ? (const char *)rest.data : "");
        sw_jit_source_add(reader->forest, file, line, whole, strlen(whole));
        if (reader->blanks_source && rest.size)
            memset((uint8_t *)rest.data, 0, rest.size);
    }
}

static bool read_source(struct sw_jit_reader *reader)
{
    uint32_t file = string(reader);
    struct sw_cursor start = reader->cursor;
    read_source_lines(reader, file, false);
    if (is_whole(reader)) {
        reader->cursor = start;
        read_source_lines(reader, file, true);
    }
    return true;
}

static bool read_record(struct sw_jit_reader *reader, int mark)
{
    static bool (*const readers[SW_JIT_MARK_END])(struct sw_jit_reader *) = {
        [SW_JIT_MARK_HEADER] = read_header,     [SW_JIT_MARK_OP_NAMES] = read_op_names,
        [SW_JIT_MARK_TRACE] = read_trace,       [SW_JIT_MARK_INPUTS] = read_inputs,
        [SW_JIT_MARK_RANGE] = read_range,       [SW_JIT_MARK_CODE] = read_code,
        [SW_JIT_MARK_LAYOUT] = read_layout,     [SW_JIT_MARK_PREFIX] = read_prefix,
        [SW_JIT_MARK_STITCH] = read_stitch,     [SW_JIT_MARK_MERGE_POINT] = read_merge_point,
        [SW_JIT_MARK_ABORT] = read_abort,       [SW_JIT_MARK_COUNTER] = read_counter,
        [SW_JIT_MARK_REDIRECT] = read_redirect, [SW_JIT_MARK_CALLBACK] = read_callback,
        [SW_JIT_MARK_SOURCE] = read_source,
    };
    if (!reader->forest->version && mark != SW_JIT_MARK_HEADER)
        return false;
    if (mark == SW_JIT_MARK_OP || mark == SW_JIT_MARK_OP_WITH_DESCR)
        return read_op(reader, mark == SW_JIT_MARK_OP_WITH_DESCR);
    if (mark >= SW_JIT_MARK_NOOPT && mark <= SW_JIT_MARK_ASM)
        return read_stage(reader, mark - SW_JIT_MARK_NOOPT);
    return mark < SW_JIT_MARK_END && readers[mark] && readers[mark](reader);
}

bool sw_jit_sniff(struct sw_bytes start)
{
    struct sw_cursor cursor = {.bytes = start};
    uint64_t mark = sw_cursor_number(&cursor, 1), version = sw_cursor_number(&cursor, 2);
    uint64_t is_32_bit = sw_cursor_number(&cursor, 1), name_size = sw_cursor_number(&cursor, 4);
    return !cursor.failed && mark == SW_JIT_MARK_HEADER && version && version < 256 &&
           is_32_bit <= 1 && name_size < 256;
}

struct sw_jit_reader *sw_jit_reader_open(struct sw_jit_forest *forest)
{
    struct sw_jit_reader *reader = SW_NEW(struct sw_jit_reader);
    reader->forest = reader->builder.forest = forest;
    forest->index = SW_NEW(struct sw_jit_index);
    return reader;
}

bool sw_jit_reader_stopped(const struct sw_jit_reader *reader)
{
    return reader->damage.message[0];
}

size_t sw_jit_reader_feed(struct sw_jit_reader *reader, struct sw_bytes bytes)
{
    struct sw_jit_forest *forest = reader->forest;
    size_t taken = 0;
    while (taken < bytes.size && !sw_jit_reader_stopped(reader)) {
        size_t room = SW_MIN(RECORD_LIMIT, LOG_LIMIT - forest->size);
        struct sw_bytes rest = {bytes.data + taken, SW_MIN(bytes.size - taken, room)};
        reader->cursor = (struct sw_cursor){.bytes = rest};
        reader->builder.position = forest->size;
        bool is_sound = read_record(reader, (int)number(reader, 1));
        if (!is_whole(reader) && rest.size < room)
            break;
        if (is_sound && is_whole(reader)) {
            taken += reader->cursor.position;
            forest->size += reader->cursor.position;
        } else if (!is_whole(reader) && room < RECORD_LIMIT) {
            sw_fail(&reader->damage, "the log is longer than 4 GiB");
        } else if (!sw_jit_reader_stopped(reader)) {
            sw_fail(&reader->damage,
                    "the log is damaged at byte %" PRIu64 " (a record marked 0x%02x)", forest->size,
                    bytes.data[taken]);
        }
    }
    return taken;
}

bool sw_jit_reader_close(struct sw_jit_reader *reader, size_t left, struct sw_error *warning,
                         struct sw_error *error)
{
    struct sw_jit_forest *forest = reader->forest;
    struct sw_error damage = reader->damage;
    sw_jit_build_end(&reader->builder);
    forest->index->logged_sources = forest->index->sources.count;
    sw_map_free(&reader->op_names);
    free(reader);
    if (warning)
        *warning = (struct sw_error){0};
    if (!forest->version && damage.code)
        return sw_fail(error, "%s", damage.message);
    if (!forest->version)
        return sw_fail(error, "not a JIT log: it does not begin with a whole header");
    if (damage.message[0])
        sw_fail(warning, "%s; what comes before is shown", damage.message);
    else if (left)
        sw_fail(warning, "the log is cut off at byte %" PRIu64 "; what comes before is shown",
                forest->size);
    return true;
}

bool sw_jit_read(struct sw_bytes log, struct sw_jit_forest *forest, struct sw_error *warning,
                 struct sw_error *error)
{
    struct sw_jit_reader *reader = sw_jit_reader_open(forest);
    size_t taken = sw_jit_reader_feed(reader, log);
    return sw_jit_reader_close(reader, log.size - taken, warning, error);
}

void sw_jit_blank_source(uint8_t *log, size_t size)
{
    struct sw_jit_forest forest = {0};
    struct sw_jit_reader *reader = sw_jit_reader_open(&forest);
    reader->blanks_source = true;
    size_t taken = sw_jit_reader_feed(reader, (struct sw_bytes){log, size});
    if (taken < size && (sw_jit_reader_stopped(reader) || log[taken] == SW_JIT_MARK_SOURCE))
        memset(log + taken, 0, size - taken);
    sw_jit_reader_close(reader, size - taken, NULL, NULL);
    sw_jit_forest_free(&forest);
}
