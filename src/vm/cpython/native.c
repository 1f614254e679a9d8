#include "vm/cpython/native.h"

#include "base/sort.h"
#include "base/vector.h"
#include "vm/references.h"

#include <fnmatch.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

enum {
    COLD_GAP_LIMIT = 2048,
    COLD_ENTRY_MINIMUM = 16,
    DROP_GIL_SIZE = 512,
    CONDITION_SIZE = 48,
};

/* The densest cluster of places outside the evaluator to which it jumps. */
static struct sw_address_range cluster_jumps(const struct sw_cpython_runtime *runtime)
{
    struct sw_address_range text = {0};
    sw_binary_section(runtime->binary, ".text", &text);
    SW_VECTOR(uint64_t) targets = {0};
    struct sw_address_range code = runtime->evaluator;
    for (uint64_t target; sw_reference_next(runtime->binary, &code, SW_REFERENCE_JUMP, &target);)
        if (sw_range_holds(text, target) && !sw_range_holds(runtime->evaluator, target))
            SW_VECTOR_PUSH(&targets, target);
    if (targets.count)
        sw_sort_by_key(targets.items, targets.count, sizeof *targets.items);

    struct sw_address_range best = {0};
    size_t best_count = COLD_ENTRY_MINIMUM;
    for (size_t first = 0, i = 0; i < targets.count; i++) {
        if (i && targets.items[i] - targets.items[i - 1] > COLD_GAP_LIMIT)
            first = i;
        if (i - first >= best_count) {
            best_count = i - first;
            best = (struct sw_address_range){targets.items[first], targets.items[i] + 1};
        }
    }
    SW_VECTOR_FREE(&targets);
    return best;
}

/* Compilers move a function's unlikely paths away from it, under a symbol that strip removes. */
static struct sw_address_range find_cold_part(const struct sw_cpython_runtime *runtime)
{
    struct sw_address_range part = cluster_jumps(runtime);
    if (!part.end)
        return part;
    char name[64];
    (void)snprintf(name, sizeof name, "%s.cold", runtime->evaluator_name);
    struct sw_address_range named;
    if (sw_binary_symbol(runtime->binary, name, &named))
        return named;
    /* Only the cold part jumps into the middle of the evaluator. */
    struct sw_address_range rest = {part.end - 1, part.end + COLD_GAP_LIMIT};
    for (uint64_t target; sw_reference_next(runtime->binary, &rest, SW_REFERENCE_JUMP, &target);) {
        if (target != runtime->evaluator.start && sw_range_holds(runtime->evaluator, target)) {
            part.end = rest.start - 1 + SW_JUMP_SIZE;
            rest.end = part.end + COLD_GAP_LIMIT;
        }
    }
    return part;
}

bool sw_cpython_is_evaluator(struct sw_cpython_native *native, uint64_t address)
{
    const struct sw_cpython_runtime *runtime = native->heap->runtime;
    address -= runtime->bias;
    if (sw_range_holds(runtime->evaluator, address))
        return true;
    if (!native->knows_cold_part)
        native->cold_part = find_cold_part(runtime);
    native->knows_cold_part = true;
    return sw_range_holds(native->cold_part, address);
}

static void add_locks(struct sw_cpython_native *native, struct sw_address_range code,
                      enum sw_reference_kind kind)
{
    const struct sw_cpython_runtime *runtime = native->heap->runtime;
    struct sw_address_range zeroed = {0};
    sw_binary_section(runtime->binary, ".bss", &zeroed);
    for (uint64_t target; sw_reference_next(runtime->binary, &code, kind, &target);) {
        bool is_new = sw_range_holds(zeroed, target);
        for (size_t i = 0; i < native->lock_count; i++)
            is_new &= native->locks[i] != target + runtime->bias;
        if (is_new && native->lock_count < SW_COUNT(native->locks))
            native->locks[native->lock_count++] = target + runtime->bias;
    }
}

/* In 2.7, PyEval_ReleaseLock loads the pointer to the lock. Later it calls or inlines drop_gil,
 * which takes the address of each mutex and condition. */
static void find_locks(struct sw_cpython_native *native)
{
    const struct sw_cpython_runtime *runtime = native->heap->runtime;
    struct sw_address_range code;
    if (!sw_binary_export(runtime->binary, "PyEval_ReleaseLock", &code))
        return;
    add_locks(native, code, runtime->layout.major == 2 ? SW_REFERENCE_LOAD : SW_REFERENCE_ADDRESS);
    uint64_t callee;
    while (!native->lock_count &&
           sw_reference_next(runtime->binary, &code, SW_REFERENCE_CALL, &callee))
        add_locks(native, (struct sw_address_range){callee, callee + DROP_GIL_SIZE},
                  SW_REFERENCE_ADDRESS);
}

bool sw_cpython_is_static_lock(struct sw_cpython_native *native, uint64_t address)
{
    if (!native->knows_locks)
        find_locks(native);
    native->knows_locks = true;
    if (native->heap->runtime->layout.major == 2) {
        uint64_t lock = sw_read_word(&native->heap->memory->reader, native->locks[0]);
        return lock && address - lock < sizeof(sem_t);
    }
    for (size_t i = 0; i < native->lock_count; i++)
        if (address - native->locks[i] < CONDITION_SIZE)
            return true;
    return false;
}

/* Shell patterns, for a name less its leading underscores and any suffix such as ".cold". The
 * first row that matches decides. */
static const struct {
    enum sw_vm_role role;
    const char *patterns;
} roles[] = {
    {SW_ROLE_PLUMBING,
     "PyEval_*Frame* PyEval_Vector PyEval_EvalCode* PyEval_Call* PyEvalFrame* PyEval_EvalFrame* "
     "TAIL_CALL_* PyJIT_Entry PyJIT PyTier2Interpreter *[vV]ector[cC]all* *FastCall* *_fastcall* "
     "PyObject_Call* PyObject_MakeTpCall PyCFunction_Call PyCFunction*_StackRef* "
     "Py_*Call*_StackRef* "
     "PyCall*_StackRef* cfunction_* function_call method_call instancemethod_call methoddescr_call "
     "wrapperdescr_*call wrapper_call wrap_* slot_* type_call call_function* call_method "
     "call_maybe call_unbound* call_attribute callmethod fast_function do_call* ext_do_call "
     "object_vacall partial_call gen_send* gen_iternext gen_throw PyGen_Send PyGen_am_send "
     "PyIter_Send coro_wrapper_* async_gen_asend_* async_gen_unwrap_value property_descr_[gs]et "
     "builtin_exec* builtin_eval* builtin_next builtin___build_class__ run_mod run_eval_code_obj "
     "pyrun_* PyRun_* pymain_* Py_RunMain Py_Main Py_BytesMain t_bootstrap thread_run "
     "pythread_wrapper context_run"},
    {SW_ROLE_WORKER,
     "list_sort* listsort builtin_sorted* builtin_sum* builtin_min builtin_max min_max builtin_map "
     "builtin_filter builtin_reduce builtin_any builtin_all map_next filter_next functools_reduce* "
     "sre_* pattern_sub* pattern_match pattern_search pattern_findall gc_collect* PyGC_Collect* "
     "collect collect_with_callback collect_generations heapq_* bisect_* internal_bisect_* "
     "encoder_listencode_* encoder_call scan_once_* scanner_call pickle_* *lru_cache_wrapper "
     "groupby_next accumulate_next starmap_next"},
};

static bool matches_any(const char *patterns, const char *name)
{
    while (*patterns) {
        char pattern[64];
        size_t length = strcspn(patterns, " ");
        /* Nearly every pattern fails on its first letter. */
        if (*patterns == '*' || *patterns == *name) {
            (void)snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
            if (!fnmatch(pattern, name, 0))
                return true;
        }
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

enum sw_vm_role sw_cpython_role(const char *function)
{
    char name[128];
    function += strspn(function, "_");
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(function, "."), function);
    for (size_t i = 0; i < SW_COUNT(roles); i++)
        if (matches_any(roles[i].patterns, name))
            return roles[i].role;
    return SW_ROLE_SUPPORT;
}
