#include "capture/agent/candidates.h"

#include "base/clock.h"
#include "os/access.h"
#include "os/maps.h"
#include "vm/vm.h"

#include <elf.h>
#include <string.h>

#define LONGEST_INTERVAL_NS (4 * SW_SECOND)
#define KERNEL_THREAD_INTERVAL_NS (60 * SW_SECOND)
#define YOUTH_NS (2 * SW_SECOND)

enum {
    VERDICT_LIMIT = 16384
};

enum verdict {
    UNKNOWN,
    PLAIN,
    INTERPRETER,
    UNSUPPORTED,
};

struct candidate {
    uint64_t added_ns, next_look_ns;
    uint64_t used_ns, code_size; /* when it was last examined */
    bool is_refused;
};

void sw_candidates_add(struct sw_candidates *candidates, pid_t pid, uint64_t now_ns)
{
    sw_candidates_remove(candidates, pid);
    struct candidate *candidate = SW_NEW(struct candidate);
    candidate->added_ns = now_ns;
    sw_map_put(&candidates->by_pid, pid, (uintptr_t)candidate);
    candidates->next_look_ns = 0;
}

void sw_candidates_remove(struct sw_candidates *candidates, pid_t pid)
{
    struct candidate *candidate = sw_map_get_pointer(&candidates->by_pid, pid);
    if (candidate)
        sw_map_remove(&candidates->by_pid, pid);
    free(candidate);
}

static enum verdict judge_binary(pid_t pid, const struct sw_mapping *mapping,
                                 struct sw_error *warning)
{
    SW_AUTO_FD int fd = sw_mapping_open(pid, mapping);
    if (fd < 0)
        return UNKNOWN;
    struct sw_module module = {sw_binary_open(fd, NULL), .path = mapping->path};
    if (!module.binary)
        return PLAIN;
    struct sw_memory memory = sw_memory_of_process(pid);
    struct sw_error refusal = {0};
    struct sw_vm *vm = NULL;
    if (sw_binary_bias(module.binary, mapping->start, mapping->file_offset, &module.bias))
        vm = sw_vm_find(&memory, &module, 1, &refusal);
    enum verdict verdict = vm && !vm->needs_handler ? INTERPRETER : PLAIN;
    if (vm)
        vm->kind->close(vm);
    sw_binary_close(module.binary);
    if (!refusal.message[0])
        return verdict;
    sw_fail(warning, "process %d: %s", pid, refusal.message);
    return UNSUPPORTED;
}

static enum verdict judge_mapping(struct sw_candidates *candidates, pid_t pid,
                                  const struct sw_mapping *mapping, struct sw_error *warning)
{
    /* An inode's number is given out again. */
    uint64_t identity[] = {mapping->device, mapping->inode, mapping->end - mapping->start,
                           sw_hash_bytes(mapping->path, strlen(mapping->path))};
    uint64_t key = sw_hash_bytes(identity, sizeof identity);
    enum verdict verdict = sw_map_get(&candidates->verdicts, key);
    if (verdict)
        return verdict;
    verdict = judge_binary(pid, mapping, warning);
    /* A file that an upgrade has replaced may be left only in memory, where the recorder finds it.
     */
    if (!verdict)
        return strstr(basename(mapping->path), "python") ? INTERPRETER : UNKNOWN;
    if (candidates->verdicts.count >= VERDICT_LIMIT)
        sw_map_free(&candidates->verdicts);
    sw_map_put(&candidates->verdicts, key, verdict);
    return verdict;
}

static enum verdict judge_process(struct sw_candidates *candidates, pid_t pid,
                                  struct sw_error *warning)
{
    struct sw_maps maps;
    enum verdict verdict = PLAIN;
    sw_maps_read(&maps, pid);
    SW_VECTOR_EACH (mapping, &maps.mappings)
        if (verdict <= PLAIN && mapping->executable && mapping->inode)
            verdict = judge_mapping(candidates, pid, mapping, warning);
    sw_maps_free(&maps);
    return verdict;
}

static bool is_readable_python(struct sw_candidates *candidates, pid_t pid, pid_t living_thread,
                               struct candidate *candidate, struct sw_error *warning)
{
    enum verdict verdict = judge_process(candidates, living_thread, warning);
    struct sw_error denial;
    if (verdict <= PLAIN)
        return false;
    if (verdict == INTERPRETER && sw_access_can_read(pid, &denial))
        return true;
    if (verdict == INTERPRETER && !sw_proc_auxiliary(living_thread, AT_RANDOM))
        return false; /* it has just ended */
    if (verdict == INTERPRETER && !candidate->is_refused)
        *warning = denial;
    candidates->refused += !candidate->is_refused;
    candidate->is_refused = true;
    return false;
}

/* Returns 0 for a process that has ended. */
static uint64_t read_used_ns(pid_t pid)
{
    enum {
        PROCESS_CPU_CLOCK = 2 /* the low bits of its id; clock_getcpuclockid would cost a call */
    };
    return sw_clock_read((clockid_t)(~(unsigned)pid << 3 | PROCESS_CPU_CLOCK));
}

enum finding {
    NOTHING,
    PYTHON,
    ENDED
};

static enum finding examine(struct sw_candidates *candidates, pid_t pid,
                            struct candidate *candidate, uint64_t now_ns, struct sw_error *warning)
{
    uint64_t used_ns = read_used_ns(pid);
    if (used_ns && used_ns == candidate->used_ns)
        return NOTHING;
    struct sw_proc_status status;
    if (!sw_proc_status(pid, &status) || status.process != pid || sw_proc_has_ended(&status))
        return ENDED;
    bool is_young = now_ns - candidate->added_ns < YOUTH_NS;
    pid_t living_thread = status.state == 'Z' ? sw_proc_living_thread(pid) : pid;
    if (living_thread != pid)
        sw_proc_status(living_thread, &status);
    if (!status.code_size && !is_young)
        candidate->next_look_ns = now_ns + KERNEL_THREAD_INTERVAL_NS;
    bool has_changed = status.code_size != candidate->code_size;
    candidate->used_ns = used_ns;
    candidate->code_size = status.code_size;
    if (!has_changed || !is_readable_python(candidates, pid, living_thread, candidate, warning))
        return NOTHING;
    /* Between vfork and exec it only looks like its parent. */
    bool is_borrowed = is_young && sw_proc_shares_memory(pid, status.parent);
    if (is_young)
        candidate->used_ns = candidate->code_size = 0;
    return is_borrowed ? NOTHING : PYTHON;
}

void sw_candidates_look(struct sw_candidates *candidates, uint64_t now_ns, sw_pids *found,
                        struct sw_error *warning)
{
    if (now_ns < candidates->next_look_ns)
        return;
    candidates->next_look_ns = UINT64_MAX;
    sw_pids ended = {0};
    SW_MAP_EACH (entry, &candidates->by_pid) {
        struct candidate *candidate = (struct candidate *)(uintptr_t)entry->value;
        pid_t pid = (pid_t)entry->key;
        if (now_ns >= candidate->next_look_ns) {
            candidate->next_look_ns =
                now_ns + SW_MIN((now_ns - candidate->added_ns) / 2, LONGEST_INTERVAL_NS);
            enum finding finding = examine(candidates, pid, candidate, now_ns, warning);
            sw_pids *list = finding == PYTHON ? found : &ended;
            if (finding != NOTHING)
                SW_VECTOR_PUSH(list, pid);
        }
        candidates->next_look_ns = SW_MIN(candidates->next_look_ns, candidate->next_look_ns);
    }
    SW_VECTOR_EACH (pid, &ended)
        sw_candidates_remove(candidates, *pid);
    SW_VECTOR_FREE(&ended);
}

void sw_candidates_free(struct sw_candidates *candidates)
{
    SW_MAP_EACH (entry, &candidates->by_pid)
        free((void *)(uintptr_t)entry->value);
    sw_map_free(&candidates->by_pid);
    sw_map_free(&candidates->verdicts);
}
