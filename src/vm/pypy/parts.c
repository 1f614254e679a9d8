#include "vm/pypy/parts.h"

#include "base/prefix.h"
#include "binary/rpython.h"
#include "vm/pypy/instance.h"
#include "vm/references.h"

#include <string.h>

enum {
    ACTIVITY_MASK = 15,
    EVALUATOR = 16,
    COLLECTOR = 32,
    KNOWN = 64,
    ADDRESS_LIMIT = 1 << 18,
    LOOKUPS_PER_RELEASE = 64,
};

#define METAINTERP "rpython_jit_metainterp"

/* Both texts are prefixes, and the first row that fits holds. */
static const struct {
    const char *file, *function;
    unsigned part;
} rows[] = {
    {"pypy_interpreter", "execute_frame", SW_ACTIVITY_PROGRAM | EVALUATOR},
    {"rpython_rlib_rvmprof", "__vmprof_eval", SW_ACTIVITY_PROGRAM | EVALUATOR},
    {"", "portal_", SW_ACTIVITY_PROGRAM},
    {"", "ll_portal_runner", SW_ACTIVITY_PROGRAM},
    {"", "handle_jitexception", SW_ACTIVITY_PROGRAM},
    {"", "handle_bytecode", SW_ACTIVITY_PROGRAM},
    {"", "dispatch_bytecode", SW_ACTIVITY_PROGRAM},
    {"", "execute_token", SW_ACTIVITY_PROGRAM},
    {"", "bh_call_", SW_ACTIVITY_PROGRAM}, /* a call that the JIT does not look into */
    {"rpython_memory", "IncrementalMiniMarkGC__minor_collection", SW_ACTIVITY_PLUMBING | COLLECTOR},
    {"rpython_memory", "IncrementalMiniMarkGC_major_collection_step",
     SW_ACTIVITY_PLUMBING | COLLECTOR},
    {METAINTERP, "compile_and_run_once", SW_ACTIVITY_TRACING},
    {METAINTERP, "MetaInterp_interpret", SW_ACTIVITY_TRACING},
    {METAINTERP, "MetaInterp_handle_guard_failure", SW_ACTIVITY_TRACING},
    {METAINTERP, "AbstractResumeGuardDescr__trace_and_compile", SW_ACTIVITY_TRACING},
    {METAINTERP, "compile_loop", SW_ACTIVITY_COMPILING},
    {METAINTERP, "compile_trace", SW_ACTIVITY_COMPILING},
    {METAINTERP, "compile_retrace", SW_ACTIVITY_COMPILING},
    {METAINTERP, "compile_tmp_callback", SW_ACTIVITY_COMPILING},
    {METAINTERP, "CompileData_optimize_trace", SW_ACTIVITY_COMPILING},
    {METAINTERP, "send_loop_to_backend", SW_ACTIVITY_COMPILING},
    {METAINTERP, "send_bridge_to_backend", SW_ACTIVITY_COMPILING},
    {METAINTERP, "resume_in_blackhole", SW_ACTIVITY_BLACKHOLE},
    {METAINTERP, "BlackholeInterpreter_", SW_ACTIVITY_BLACKHOLE},
    {METAINTERP, "MetaInterp_run_blackhole", SW_ACTIVITY_BLACKHOLE},
    {"pypy_interpreter_astcompiler", "", SW_ACTIVITY_LIBRARY},
    {"pypy_interpreter_pyparser", "", SW_ACTIVITY_LIBRARY},
    {"pypy_interpreter", "", SW_ACTIVITY_PLUMBING},
    {"pypy_module_pypyjit", "", SW_ACTIVITY_PLUMBING},
    {"implement", "", SW_ACTIVITY_PLUMBING},
    {"rpython_jit", "", SW_ACTIVITY_PLUMBING},
    {"rpython_memory", "", SW_ACTIVITY_PLUMBING},
    {"rpython_rlib_rvmprof", "", SW_ACTIVITY_PLUMBING},
};

/* The functions that wait for the GIL are plain C, and its mutexes lie just after it. */
static bool uses_gil_mutex(const struct sw_pypy_build *build, struct sw_address_range code)
{
    enum {
        MUTEXES_END = 168,
        CODE_LIMIT = 4096
    };
    code.end = SW_MIN(code.end, code.start + CODE_LIMIT);
    for (uint64_t target; sw_reference_next(build->binary, &code, SW_REFERENCE_ADDRESS, &target);)
        if (target + build->bias - build->layout.gil - 1 < MUTEXES_END - 1)
            return true;
    return false;
}

static unsigned classify(const struct sw_pypy_build *build, struct sw_address_range code)
{
    struct sw_rpython_name name;
    if (!sw_rpython_name(build->binary, code, &name)) /* it would only be shown as a number */
        return uses_gil_mutex(build, code) ? SW_ACTIVITY_AWAITING : SW_ACTIVITY_PLUMBING;
    for (size_t i = 0; i < SW_COUNT(rows); i++)
        if (sw_text_starts_with(name.file, rows[i].file) &&
            sw_text_starts_with(name.function, rows[i].function))
            return rows[i].part;
    /* Those that are handed the running frame carry out its instructions. */
    return strstr(name.function, "__AccessDirect") ? SW_ACTIVITY_PLUMBING : SW_ACTIVITY_LIBRARY;
}

static unsigned part_at(struct sw_vm *vm, uint64_t address)
{
    struct sw_pypy *pypy = sw_pypy_of(vm);
    address -= pypy->build.bias;
    unsigned part = sw_map_get(&pypy->parts, address);
    if (part)
        return part;
    if (pypy->parts.count >= ADDRESS_LIMIT)
        sw_map_free(&pypy->parts);
    struct sw_address_range code = sw_binary_function(pypy->build.binary, address);
    part = sw_map_get(&pypy->parts, code.start);
    if (!part) {
        part = classify(&pypy->build, code) | KNOWN;
        sw_map_put(&pypy->parts, code.start, part);
        if (++pypy->classified % LOOKUPS_PER_RELEASE == 0)
            sw_rpython_release(pypy->build.binary);
    }
    sw_map_put(&pypy->parts, address, part);
    return part;
}

bool sw_pypy_is_evaluator(struct sw_vm *vm, uint64_t address)
{
    return part_at(vm, address) & EVALUATOR;
}

bool sw_pypy_is_collector(struct sw_vm *vm, uint64_t address)
{
    return part_at(vm, address) & COLLECTOR;
}

enum sw_vm_activity sw_pypy_activity(struct sw_vm *vm, uint64_t address)
{
    return part_at(vm, address) & ACTIVITY_MASK;
}
