#include "capture/agent/scout.h"

#include "os/access.h"
#include "os/clock.h"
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

struct suspect {
    uint64_t added_ns, next_look_ns;
    uint64_t used_ns, code_size; /* when it was last examined */
    bool is_refused;
};

void sw_scout_add(struct sw_scout *scout, pid_t pid, uint64_t now_ns)
{
    sw_scout_remove(scout, pid);
    struct suspect *suspect = SW_NEW(struct suspect);
    suspect->added_ns = now_ns;
    sw_map_put(&scout->suspects, pid, (uintptr_t)suspect);
    scout->next_look_ns = 0;
}

void sw_scout_remove(struct sw_scout *scout, pid_t pid)
{
    struct suspect *suspect = sw_map_get_pointer(&scout->suspects, pid);
    if (suspect)
        sw_map_remove(&scout->suspects, pid);
    free(suspect);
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

static enum verdict judge_mapping(struct sw_scout *scout, pid_t pid,
                                  const struct sw_mapping *mapping, struct sw_error *warning)
{
    /* An inode's number is given out again. */
    uint64_t identity[] = {mapping->device, mapping->inode, mapping->end - mapping->start,
                           sw_hash_bytes(mapping->path, strlen(mapping->path))};
    uint64_t key = sw_hash_bytes(identity, sizeof identity);
    enum verdict verdict = sw_map_get(&scout->verdicts, key);
    if (verdict)
        return verdict;
    verdict = judge_binary(pid, mapping, warning);
    /* A file that an upgrade has replaced may be left only in memory, where the recorder finds it.
     */
    if (!verdict)
        return strstr(basename(mapping->path), "python") ? INTERPRETER : UNKNOWN;
    if (scout->verdicts.count >= VERDICT_LIMIT)
        sw_map_free(&scout->verdicts);
    sw_map_put(&scout->verdicts, key, verdict);
    return verdict;
}

static enum verdict judge_process(struct sw_scout *scout, pid_t pid, struct sw_error *warning)
{
    struct sw_maps maps;
    enum verdict verdict = PLAIN;
    sw_maps_read(&maps, pid);
    SW_VECTOR_EACH (mapping, &maps.mappings)
        if (verdict <= PLAIN && mapping->executable && mapping->inode)
            verdict = judge_mapping(scout, pid, mapping, warning);
    sw_maps_free(&maps);
    return verdict;
}

static bool is_readable_python(struct sw_scout *scout, pid_t pid, pid_t living_thread,
                               struct suspect *suspect, struct sw_error *warning)
{
    enum verdict verdict = judge_process(scout, living_thread, warning);
    struct sw_error denial;
    if (verdict <= PLAIN)
        return false;
    if (verdict == INTERPRETER && sw_access_can_read(pid, &denial))
        return true;
    if (verdict == INTERPRETER && !sw_proc_auxiliary(living_thread, AT_RANDOM))
        return false; /* it has just ended */
    if (verdict == INTERPRETER && !suspect->is_refused)
        *warning = denial;
    scout->refused += !suspect->is_refused;
    suspect->is_refused = true;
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

static enum finding examine(struct sw_scout *scout, pid_t pid, struct suspect *suspect,
                            uint64_t now_ns, struct sw_error *warning)
{
    uint64_t used_ns = read_used_ns(pid);
    if (used_ns && used_ns == suspect->used_ns)
        return NOTHING;
    struct sw_proc_status status;
    if (!sw_proc_status(pid, &status) || status.process != pid || sw_proc_has_ended(&status))
        return ENDED;
    bool is_young = now_ns - suspect->added_ns < YOUTH_NS;
    pid_t living_thread = status.state == 'Z' ? sw_proc_living_thread(pid) : pid;
    if (living_thread != pid)
        sw_proc_status(living_thread, &status);
    if (!status.code_size && !is_young)
        suspect->next_look_ns = now_ns + KERNEL_THREAD_INTERVAL_NS;
    bool has_changed = status.code_size != suspect->code_size;
    suspect->used_ns = used_ns;
    suspect->code_size = status.code_size;
    if (!has_changed || !is_readable_python(scout, pid, living_thread, suspect, warning))
        return NOTHING;
    /* Between vfork and exec it only looks like its parent. */
    bool is_borrowed = is_young && sw_proc_shares_memory(pid, status.parent);
    if (is_young)
        suspect->used_ns = suspect->code_size = 0;
    return is_borrowed ? NOTHING : PYTHON;
}

void sw_scout_look(struct sw_scout *scout, uint64_t now_ns, sw_pids *found,
                   struct sw_error *warning)
{
    if (now_ns < scout->next_look_ns)
        return;
    scout->next_look_ns = UINT64_MAX;
    sw_pids ended = {0};
    SW_MAP_EACH (entry, &scout->suspects) {
        struct suspect *suspect = (struct suspect *)(uintptr_t)entry->value;
        pid_t pid = (pid_t)entry->key;
        if (now_ns >= suspect->next_look_ns) {
            suspect->next_look_ns =
                now_ns + SW_MIN((now_ns - suspect->added_ns) / 2, LONGEST_INTERVAL_NS);
            enum finding finding = examine(scout, pid, suspect, now_ns, warning);
            sw_pids *list = finding == PYTHON ? found : &ended;
            if (finding != NOTHING)
                SW_VECTOR_PUSH(list, pid);
        }
        scout->next_look_ns = SW_MIN(scout->next_look_ns, suspect->next_look_ns);
    }
    SW_VECTOR_EACH (pid, &ended)
        sw_scout_remove(scout, *pid);
    SW_VECTOR_FREE(&ended);
}

void sw_scout_free(struct sw_scout *scout)
{
    SW_MAP_EACH (entry, &scout->suspects)
        free((void *)(uintptr_t)entry->value);
    sw_map_free(&scout->suspects);
    sw_map_free(&scout->verdicts);
}
