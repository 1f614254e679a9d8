/* Fills an interpreter's structures, and the C stack above this call, with garbage for a while,
 * and then puts all back. The caller is the only thread, and holds the GIL. */
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    AREA_LIMIT = 512,
    WORD_LIMIT = 1 << 14,
    BLOCK_WORDS = 24,
    OWN_BYTES = 1 << 16, /* around our own data, and the thread's */
    TURN_NS = 300000,
};

static struct {
    uintptr_t start, end;
} areas[AREA_LIMIT];
static struct {
    volatile uintptr_t *place;
    uintptr_t value;
} words[WORD_LIMIT];
static size_t area_count, word_count;
static uint64_t state;

static uint64_t chance(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 24;
}

static void find_areas(FILE *maps, uintptr_t frame)
{
    char line[4200];
    while (area_count < AREA_LIMIT && fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t start = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, &rest, 16);
        const char *file = strrchr(line, '/');
        if (strncmp(rest, " rw-p", 5) != 0 || (file && !strstr(file, "python")))
            continue;
        areas[area_count].start = frame > start && frame < end ? frame : start;
        areas[area_count++].end = end;
    }
}

static bool is_near(uintptr_t address, uintptr_t start, size_t size)
{
    return address > start - OWN_BYTES && address < start + size + OWN_BYTES;
}

static bool is_fair_game(uintptr_t address)
{
    bool is_inside = false;
    for (size_t i = 0; i < area_count; i++)
        is_inside |= address >= areas[i].start && address < areas[i].end - BLOCK_WORDS * 8;
    return is_inside && address % sizeof address == 0 &&
           !is_near(address, (uintptr_t)pthread_self(), 0) &&
           !is_near(address, (uintptr_t)words, sizeof words);
}

static void add_block(uintptr_t address)
{
    if (!is_fair_game(address) || word_count + BLOCK_WORDS > WORD_LIMIT)
        return;
    for (size_t i = 0; i < word_count; i += BLOCK_WORDS)
        if ((uintptr_t)words[i].place == address)
            return;
    for (size_t i = 0; i < BLOCK_WORDS; i++, word_count++) {
        words[word_count].place = (uintptr_t *)address + i;
        words[word_count].value = *words[word_count].place;
    }
}

/* Those that are few steps from the thread's state are chosen most often. */
static size_t some_word(void)
{
    return chance() % (1 + chance() % (1 + chance() % word_count));
}

static uintptr_t garbage_for(size_t word)
{
    uintptr_t kinds[] = {
        0,
        UINTPTR_MAX,
        UINTPTR_MAX / 2,
        chance(),
        words[some_word()].value,
        (uintptr_t)words[word - word % BLOCK_WORDS].place,
        words[word].value + chance() % 64 - 32,
        words[word].value ^ (uintptr_t)1 << chance() % (8 * sizeof(uintptr_t)),
    };
    return kinds[chance() % (sizeof kinds / sizeof *kinds)];
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

size_t scribble(void *thread_state, unsigned seed, int turns)
{
    state = seed;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 0;
    find_areas(maps, frame + 2 * sizeof frame);
    add_block((uintptr_t)thread_state);
    for (size_t i = 1; i < 16; i++)
        add_block(frame + (2 + (i - 1) * BLOCK_WORDS) * sizeof frame);
    for (size_t i = 0; i < word_count; i++)
        add_block(words[i].value);
    while (word_count && turns--) {
        for (size_t count = (size_t)1 << chance() % 12; count--;) {
            size_t word = some_word();
            *words[word].place = garbage_for(word);
        }
        for (int64_t end_ns = now_ns() + TURN_NS; now_ns() < end_ns;)
            ;
        for (size_t i = 0; i < word_count; i++)
            *words[i].place = words[i].value;
    }
    fclose(maps); /* only now, since the heap may shrink */
    return word_count;
}
