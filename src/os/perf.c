#include "os/perf.h"

#include "base/alloc.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_PERIOD_NS = 10000,
    PROBE_RING_SIZE = 2 * SW_PROBE_STACK_SIZE,
};

#define NUMBER(name, number, saved, traced, sampled) sampled,
static const int sampled_registers[SW_REGISTER_COUNT] = {SW_REGISTER_TABLE(NUMBER)};

static uint64_t register_mask(void)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < SW_REGISTER_COUNT; i++)
        mask |= UINT64_C(1) << sampled_registers[i];
    return mask;
}

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static int open_switched_off(struct perf_event_attr *attributes, pid_t tid)
{
    attributes->size = sizeof *attributes;
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->disabled = 1;
    attributes->exclude_hv = 1;
    return (int)syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool open_event(struct sw_perf_event *event, struct perf_event_attr *attributes, pid_t tid,
                       size_t ring_size, int protection)
{
    int fd = open_switched_off(attributes, tid);
    if (fd < 0)
        return false;
    ring_size = SW_MAX(ring_size, page_size());
    void *ring = mmap(NULL, page_size() + ring_size, protection, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        sw_auto_close(&fd);
        return false;
    }
    *event = (struct sw_perf_event){fd, ring, ring_size};
    return true;
}

bool sw_perf_open_tripwire(struct sw_perf_event *event, pid_t tid)
{
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_DUMMY,
                                         .context_switch = 1,
                                         .exclude_kernel = 1,
                                         .watermark = 1,
                                         .wakeup_watermark = 1};
    /* A read-only ring overwrites itself, so that nobody has to empty it. */
    return open_event(event, &attributes, tid, page_size(), PROT_READ);
}

bool sw_perf_open_probe(struct sw_perf_event *event, pid_t tid, bool in_kernel)
{
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = SHORTEST_PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = register_mask(),
        .sample_stack_user = SW_PROBE_STACK_SIZE,
        .exclude_kernel = !in_kernel,
    };
    return open_event(event, &attributes, tid, PROBE_RING_SIZE, PROT_READ | PROT_WRITE);
}

int sw_perf_open_clock(pid_t tid, uint64_t period_ns, int signal)
{
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = period_ns,
                                         .exclude_kernel = 1,
                                         .remove_on_exec = 1};
    int fd = open_switched_off(&attributes, tid);
    if (fd < 0 && errno == EINVAL) { /* before Linux 5.13 */
        attributes.remove_on_exec = 0;
        fd = open_switched_off(&attributes, tid);
    }
    if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) < 0 ||
                    fcntl(fd, F_SETSIG, signal) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0 ||
                    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)) {
        sw_auto_close(&fd);
        return -1;
    }
    return fd;
}

/* A forked child may have the descriptor too. */
void sw_perf_close_clock(int fd)
{
    if (fd >= 0)
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    sw_auto_close(&fd);
}

int sw_perf_open_silent_clock(pid_t tid, uint64_t period_ns)
{
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = period_ns};
    return open_switched_off(&attributes, tid);
}

bool sw_perf_start_clock(int fd, bool once)
{
    return ioctl(fd, once ? PERF_EVENT_IOC_REFRESH : PERF_EVENT_IOC_ENABLE, once) == 0;
}

void sw_perf_retune_clock(int fd, uint64_t period_ns)
{
    ioctl(fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

void sw_perf_switch(const struct sw_perf_event *event, bool on)
{
    ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void sw_perf_close(struct sw_perf_event *event)
{
    if (!event->ring)
        return;
    munmap(event->ring, page_size() + event->ring_size);
    close(event->fd);
    event->ring = NULL;
}

void sw_perf_probe_request(struct sw_perf_event *event)
{
    /* The timer may fire once more before the event has switched itself off. */
    event->ring->data_tail = __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE);
    ioctl(event->fd, PERF_EVENT_IOC_REFRESH, 1);
}

/* Returns the position after the bytes. */
static uint64_t copy_out(const struct sw_perf_event *event, uint64_t position, void *buffer,
                         size_t size)
{
    const uint8_t *data = (const uint8_t *)event->ring + page_size();
    size_t start = position % event->ring_size;
    size_t before_end = SW_MIN(size, event->ring_size - start);
    memcpy(buffer, data + start, before_end);
    memcpy((uint8_t *)buffer + before_end, data, size - before_end);
    return position + size;
}

static bool read_sample(const struct sw_perf_event *event, uint64_t position,
                        struct sw_probe *probe)
{
    struct {
        uint64_t abi, registers[SW_REGISTER_COUNT], room;
    } head;
    position = copy_out(event, position, &head, sizeof head);
    if (head.abi != SW_BY_WORD(PERF_SAMPLE_REGS_ABI_64, PERF_SAMPLE_REGS_ABI_32) ||
        head.room != SW_PROBE_STACK_SIZE)
        return false;
    /* They come in the order of their numbers. */
    for (size_t i = 0; i < SW_REGISTER_COUNT; i++) {
        uint64_t lower = register_mask() & ((UINT64_C(1) << sampled_registers[i]) - 1);
        probe->registers.value[i] = (sw_word)head.registers[__builtin_popcountll(lower)];
    }
    probe->registers.known = SW_ALL_REGISTERS;
    uint64_t size;
    copy_out(event, position + head.room, &size, sizeof size);
    probe->stack_size = SW_MIN(size, head.room);
    copy_out(event, position, probe->stack, probe->stack_size);
    return true;
}

bool sw_perf_probe_collect(struct sw_perf_event *event, struct sw_probe *probe)
{
    uint64_t head = __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE);
    bool found = false;
    struct perf_event_header header = {.size = 1};
    for (uint64_t at = event->ring->data_tail; at < head && header.size && !found;
         at += header.size) {
        uint64_t body = copy_out(event, at, &header, sizeof header);
        found = header.type == PERF_RECORD_SAMPLE && read_sample(event, body, probe);
        probe->in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    }
    __atomic_store_n(&event->ring->data_tail, head, __ATOMIC_RELEASE);
    return found;
}
