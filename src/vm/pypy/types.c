#include "vm/pypy/types.h"

#include "walk/pypy_frames.h"

#include <libdeflate.h>
#include <string.h>

enum {
    LEAST_PACKED = 4096,
    MOST_PACKED = 1 << 20,
    TEXT_LIMIT = 8 << 20,
    ZLIB_BEST = 0xda78, /* how a stream starts that was packed as tightly as can be */
    TRIES = 16,
    FIRST_ID = 8,
};

static uint64_t word_at(struct sw_bytes data, size_t at)
{
    uint64_t word;
    memcpy(&word, data.data + at, sizeof word);
    return word;
}

static char *unpack(const uint8_t *packed, size_t packed_size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    char *text = sw_resize(NULL, TEXT_LIMIT + 1, 1);
    size_t size = 0;
    if (!decompressor || libdeflate_zlib_decompress(decompressor, packed, packed_size, text,
                                                    TEXT_LIMIT, &size) != LIBDEFLATE_SUCCESS)
        size = 0;
    libdeflate_free_decompressor(decompressor);
    text[size] = '\0';
    if (strncmp(text, "member0 ", strlen("member0 ")) == 0)
        return text;
    free(text);
    return NULL;
}

/* The text is an array of bytes after its length. It lies near the end, so the search starts there.
 */
static char *find_text(struct sw_bytes data)
{
    int tries = TRIES;
    for (size_t at = data.size - data.size % SW_PYPY_WORD;
         at >= 2 * (size_t)SW_PYPY_WORD && tries;) {
        at -= SW_PYPY_WORD;
        uint64_t size = word_at(data, at - SW_PYPY_WORD);
        if ((uint16_t)word_at(data, at) != ZLIB_BEST || size < LEAST_PACKED || size > MOST_PACKED ||
            size > data.size - at)
            continue;
        char *text = unpack(data.data + at, size);
        if (text)
            return text;
        tries--;
    }
    return NULL;
}

/* The ids are an array too, with an item for each line but the last. */
static const uint8_t *find_ids(struct sw_bytes data, size_t count)
{
    for (size_t at = data.size - data.size % SW_PYPY_WORD; at >= 2 * (size_t)SW_PYPY_WORD;) {
        at -= SW_PYPY_WORD;
        if (word_at(data, at) == (uint64_t)FIRST_ID << 32 &&
            word_at(data, at - SW_PYPY_WORD) == count && count <= (data.size - at) / 4)
            return data.data + at;
    }
    return NULL;
}

bool sw_pypy_types_find(struct sw_pypy_types *types, struct sw_bytes data)
{
    static const char kind[] = "GcStruct ";
    types->text = find_text(data);
    size_t lines = 0;
    for (const char *at = types->text; at && (at = strchr(at, '\n')); at++)
        lines++;
    const uint8_t *ids = lines > 2 ? find_ids(data, lines - 1) : NULL;
    char *line = types->text;
    for (size_t i = 0; ids && i + 1 < lines; i++) {
        char *end = strchr(line, '\n');
        *end = '\0';
        line += strcspn(line, " ");
        line += strspn(line, " ");
        uint32_t id;
        memcpy(&id, ids + i * sizeof id, sizeof id);
        if (strncmp(line, kind, strlen(kind)) == 0)
            SW_VECTOR_PUSH(&types->structs, (struct sw_pypy_type){line + strlen(kind), id});
        line = end + 1;
    }
    return ids;
}

const struct sw_pypy_type *sw_pypy_type(const struct sw_pypy_types *types, const char *name)
{
    size_t length = strlen(name);
    SW_VECTOR_EACH (type, &types->structs) {
        const char *whole = type->description;
        size_t size = strcspn(whole, " ");
        if (size >= length && memcmp(whole + size - length, name, length) == 0 &&
            (size == length || whole[size - length - 1] == '.'))
            return type;
    }
    return NULL;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return word && strlen(word) == length && memcmp(text, word, length) == 0;
}

uint32_t sw_pypy_offset(const struct sw_pypy_type *type, uint32_t start, const char *field)
{
    static const char separators[] = "{}, ";
    const char *at = type && start ? strchr(type->description, '{') : NULL;
    uint32_t offset = start;
    for (size_t length; at && *(at += strspn(at, separators)); at += length) {
        length = strcspn(at, separators);
        if (is_word(at, length, field))
            return offset;
        /* The object space is a constant, which takes no room. */
        if (!is_word(at, length, "super") && !is_word(at, length, "inst_space"))
            offset += SW_PYPY_WORD;
    }
    return at && !field ? offset : 0;
}

void sw_pypy_types_free(struct sw_pypy_types *types)
{
    free(types->text);
    SW_VECTOR_FREE(&types->structs);
}
