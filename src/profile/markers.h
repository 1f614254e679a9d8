/* The names of the marker frames that one layer makes and another looks for. Other tools' files
 * keep nothing of a marker but its name, so these may not change. */
#pragma once

/* In a recording. */
#define SW_MARKER_CUT "[C frames cut]"
#define SW_MARKER_GAP "[unwinding gap]"
#define SW_MARKER_GENERATED "[generated code]"
#define SW_MARKER_UNSTOPPED "[C frames not taken]" /* of a thread that could not be stopped */
#define SW_MARKER_COLLECTOR "[garbage collector]"
#define SW_MARKER_TRACING "[JIT tracer]"
#define SW_MARKER_COMPILING "[JIT compiler]"
#define SW_MARKER_BLACKHOLE "[JIT blackhole]"

/* Stand-ins, so that a sample with nothing to show still counts. */
#define SW_MARKER_INTERPRETER "[interpreter]"
#define SW_MARKER_NATIVE "[native code]"
#define SW_MARKER_EMPTY "[no frames]"
