#include "api/relatives.h"

#include "base/alloc.h"
#include "format/scan.h"

#define WRITTEN_ONLY                                                                               \
    ", which stackweave writes but does not read; use the profile that it was made from"
#define PSTATS "a pstats file, which has no stacks; open it with `python -m pstats`"
#define FOLD_PERF "fold it with `perf script report stackcollapse > perf.folded`"

/* The first row that fits holds. */
static const struct {
    const char *start, *inside; /* either may be NULL */
    const char *description;
} relatives[] = {
    {"PERFILE2", NULL, "a perf.data file; " FOLD_PERF},
    {"MOJ", "austin", "Austin's binary format; make it text with austin-python's `mojo2austin`"},
    {"HCAT", NULL,
     "Tachyon's binary format; fold it with `python -m profiling.sampling replay --collapsed`"},
    {"\177ELF", NULL, "a program, a library or a core file, and no profile"},
    {"\x1e", "guard_", "a log of PyPy's JIT, which has no samples; `stackweave jit` reads it"},
    {"memray", NULL, "a Memray capture, which only `memray` reads"},
    {"FLR", NULL, "a Java Flight Recorder file, which stackweave does not read"},
    {"go 1.", " trace", "a Go execution trace; `go tool trace -pprof=TYPE` makes a profile of it"},
    {"{(", NULL, PSTATS},
    {"\xfb\xa9", NULL, PSTATS},
    {"\xfb)", NULL, PSTATS},
    {"<", "<html", "a web page that stackweave did not write; open it in a browser"},
    {"<", "<svg", "an SVG picture, such as a flame graph" WRITTEN_ONLY},
    {"{", "\"traceEvents\"", "a Chrome trace (chrometrace)" WRITTEN_ONLY},
    {"[", "\"ph\"", "a Chrome trace (chrometrace)" WRITTEN_ONLY},
    {"{", "\"categories\"", "a profile for the Firefox Profiler (gecko)" WRITTEN_ONLY},
    {"{", "\"callFrame\"", "a V8 CPU profile; speedscope.app can export it in its own format"},
    {"{", NULL, "JSON, but not a speedscope profile"},
    {"heap profile:", NULL, "a heap profile as text; `go tool pprof -proto` makes it pprof"},
    {"goroutine profile:", NULL, "a Go profile as text; fetch it without `debug=1`"},
    {"# callgrind format", NULL, "a Callgrind file, which has no stacks; open it with KCachegrind"},
    {"#", "# Overhead", "the text of `perf report`; go back to its perf.data, and " FOLD_PERF},
    {NULL, ": \n\t", "the text of `perf script`; fold it with stackcollapse-perf.pl"},
};

const char *sw_relative_describe(struct sw_bytes start)
{
    start = sw_scan_trim(start);
    for (size_t i = 0; i < SW_COUNT(relatives); i++)
        if ((!relatives[i].start || sw_scan_starts(start, relatives[i].start)) &&
            (!relatives[i].inside || sw_scan_has(start, relatives[i].inside)))
            return relatives[i].description;
    return NULL;
}
