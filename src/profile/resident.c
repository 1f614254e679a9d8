#include "profile/resident.h"

#include "base/sort.h"

#include <stdio.h>
#include <string.h>

static struct sw_memory_reading *sort_by_time(const struct sw_profile *profile)
{
    struct sw_memory_reading *readings = sw_alloc(profile->memory.count, sizeof *readings);
    for (size_t i = 0; i < profile->memory.count; i++)
        readings[i] = profile->memory.items[i];
    sw_sort_by_key(readings, profile->memory.count, sizeof *readings);
    return readings;
}

static struct sw_memory_reading *sort_by_process(const struct sw_profile *profile)
{
    SW_AUTO_FREE struct sw_memory_reading *by_time = sort_by_time(profile);
    SW_AUTO_FREE size_t *places = sw_alloc(profile->processes.count + 1, sizeof *places);
    SW_VECTOR_EACH (reading, &profile->memory)
        places[reading->process + 1]++;
    for (size_t i = 0; i < profile->processes.count; i++)
        places[i + 1] += places[i];
    struct sw_memory_reading *readings = sw_alloc(profile->memory.count, sizeof *readings);
    for (size_t i = 0; i < profile->memory.count; i++)
        readings[places[by_time[i].process]++] = by_time[i];
    return readings;
}

static int compare_peaks(const void *left, const void *right)
{
    const struct sw_memory_reading *a = ((const struct sw_course *)left)->peak;
    const struct sw_memory_reading *b = ((const struct sw_course *)right)->peak;
    if (a->resident_bytes != b->resident_bytes)
        return a->resident_bytes > b->resident_bytes ? -1 : 1;
    return (a->process > b->process) - (a->process < b->process);
}

struct sw_courses sw_courses_find(const struct sw_profile *profile)
{
    struct sw_courses courses = {.readings = sort_by_process(profile)};
    for (size_t i = 0; i < profile->memory.count; i++) {
        const struct sw_memory_reading *reading = &courses.readings[i];
        if (!i || reading->process != reading[-1].process)
            SW_VECTOR_PUSH(&courses, (struct sw_course){reading, reading, reading});
        struct sw_course *course = &courses.items[courses.count - 1];
        course->last = reading;
        if (reading->resident_bytes > course->peak->resident_bytes)
            course->peak = reading;
    }
    if (courses.count)
        qsort(courses.items, courses.count, sizeof *courses.items, compare_peaks);
    return courses;
}

void sw_courses_free(struct sw_courses *courses)
{
    SW_VECTOR_FREE(courses);
    free(courses->readings);
}

struct sw_memory_reading *sw_resident_sums(const struct sw_profile *profile)
{
    struct sw_memory_reading *sums = sort_by_time(profile);
    SW_AUTO_FREE size_t *left = sw_alloc(profile->processes.count, sizeof *left);
    SW_AUTO_FREE uint64_t *sizes = sw_alloc(profile->processes.count, sizeof *sizes);
    SW_VECTOR_EACH (reading, &profile->memory)
        left[reading->process]++;
    uint64_t sum = 0, ending = 0;
    for (struct sw_memory_reading *at = sums; at < sums + profile->memory.count; at++) {
        if (at > sums && at->time_ns > at[-1].time_ns) {
            sum -= ending;
            ending = 0;
        }
        sum += at->resident_bytes - sizes[at->process];
        sizes[at->process] = at->resident_bytes;
        ending += --left[at->process] ? 0 : at->resident_bytes;
        at->resident_bytes = sum;
    }
    return sums;
}

/* The lowest that each process's size gets from any reading on, up to its peak or to its end. */
struct floors {
    const struct sw_courses *courses;
    size_t *numbers; /* by process: its course + 1 */
    uint64_t *bytes; /* by reading; 0 after the peak, if that is the limit */
};

static struct floors find_floors(const struct sw_profile *profile, const struct sw_courses *courses,
                                 bool to_peak)
{
    struct floors floors = {courses, sw_alloc(profile->processes.count, sizeof(size_t)),
                            sw_alloc(profile->memory.count, sizeof(uint64_t))};
    SW_VECTOR_EACH (course, courses) {
        floors.numbers[course->peak->process] = course - courses->items + 1;
        size_t first = course->first - courses->readings;
        uint64_t floor = UINT64_MAX;
        for (size_t i = (to_peak ? course->peak : course->last) - courses->readings + 1;
             i-- > first;)
            floors.bytes[i] = floor = SW_MIN(floor, courses->readings[i].resident_bytes);
    }
    return floors;
}

static void free_floors(struct floors *floors)
{
    free(floors->numbers);
    free(floors->bytes);
}

/* How much of a rise the size does not fall back through. */
static uint64_t standing(const struct sw_profile *profile, const struct floors *floors,
                         const struct sw_rise *rise)
{
    size_t number = floors->numbers[profile->threads.items[rise->thread].process];
    if (!number || !floors->courses->items)
        return 0;
    const struct sw_course *course = &floors->courses->items[number - 1];
    const struct sw_memory_reading *low = course->first;
    /* The last reading at its time, since a range that starts there puts the one before it first.
     */
    for (const struct sw_memory_reading *high = course->last; low < high;) {
        const struct sw_memory_reading *middle = low + (high - low) / 2;
        if (middle[1].time_ns <= rise->time_ns || middle->time_ns < rise->time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t floor = floors->bytes[low - floors->courses->readings];
    return floor > rise->from_bytes ? SW_MIN(floor - rise->from_bytes, rise->bytes) : 0;
}

uint64_t *sw_rises_at_peak(const struct sw_profile *profile)
{
    struct sw_courses courses = sw_courses_find(profile);
    struct floors floors = find_floors(profile, &courses, true);
    uint64_t *kept = sw_alloc(profile->rises.count, sizeof *kept);
    for (size_t i = 0; i < profile->rises.count; i++)
        kept[i] = standing(profile, &floors, &profile->rises.items[i]);
    free_floors(&floors);
    sw_courses_free(&courses);
    return kept;
}

static void add_up_undone(struct sw_profile *profile, const struct floors limits[2])
{
    struct sw_map sums = {0};
    size_t kept = 0;
    SW_VECTOR_EACH (rise, &profile->rises) {
        if (!standing(profile, &limits[0], rise) && !standing(profile, &limits[1], rise)) {
            uint64_t key = (uint64_t)rise->thread << 32 | rise->stack;
            size_t number = sw_map_get(&sums, key);
            if (number) {
                profile->rises.items[number - 1].bytes += rise->bytes;
                continue;
            }
            sw_map_put(&sums, key, kept + 1);
            rise->from_bytes = UINT64_MAX;
        }
        profile->rises.items[kept++] = *rise;
    }
    profile->rises.count = kept;
    sw_map_free(&sums);
}

void sw_resident_condense(struct sw_profile *profile)
{
    struct sw_courses courses = sw_courses_find(profile);
    struct floors limits[] = {find_floors(profile, &courses, true),
                              find_floors(profile, &courses, false)};
    add_up_undone(profile, limits);
    profile->memory.count = 0;
    SW_VECTOR_EACH (course, &courses) {
        for (const struct sw_memory_reading *at = course->first; at <= course->last; at++) {
            const uint64_t *floors = limits[at > course->peak].bytes + (at - courses.readings);
            if (at == course->first || at == course->peak || at == course->last ||
                floors[0] < floors[1])
                profile->memory.items[profile->memory.count++] = *at;
        }
    }
    free_floors(&limits[0]);
    free_floors(&limits[1]);
    sw_courses_free(&courses);
}

struct sw_bytes_text sw_text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    struct sw_bytes_text result = {"0"};
    double amount = (double)bytes / 1024;
    int unit = 0;
    for (; amount >= 1000 && unit + 1 < (int)SW_COUNT(units); unit++)
        amount /= 1024;
    if (bytes)
        snprintf(result.text, sizeof result.text, "%.*f %s", unit, amount, units[unit]);
    return result;
}
