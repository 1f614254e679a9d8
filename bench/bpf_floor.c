/* The least that a BPF sampler can cost its target: bpf_floor HZ OUTPUT COMMAND...
 *
 * A perf clock on the command runs a program that only counts. OUTPUT gets its runs for each second
 * of the command's processor time. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

static int create_counter(void)
{
    static union bpf_attr map = {
        .map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 8, .max_entries = 1};
    return call_bpf(BPF_MAP_CREATE, &map);
}

static uint64_t read_counter(int counter)
{
    static union bpf_attr lookup;
    static uint32_t key;
    static uint64_t value;
    lookup.map_fd = (uint32_t)counter;
    lookup.key = (uintptr_t)&key;
    lookup.value = (uintptr_t)&value;
    call_bpf(BPF_MAP_LOOKUP_ELEM, &lookup);
    return value;
}

static int load_program(int counter)
{
    const struct bpf_insn code[] = {
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, counter},
        {0},
        {BPF_ALU64 | BPF_MOV, BPF_REG_2, 0, 0, 1},
        {BPF_STX | BPF_DW | BPF_XADD, BPF_REG_1, BPF_REG_2, 0, 0},
        {BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    static union bpf_attr program;
    program.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    program.insn_cnt = sizeof code / sizeof *code;
    program.insns = (uintptr_t)code;
    program.license = (uintptr_t) "Dual MIT/GPL";
    int fd = call_bpf(BPF_PROG_LOAD, &program);
    program.insns = 0;
    return fd;
}

int main(int count, char **arguments)
{
    long rate_hz = count > 3 ? strtol(arguments[1], NULL, 10) : 0;
    if (rate_hz <= 0) {
        fputs("usage: bpf_floor HZ OUTPUT COMMAND...\n", stderr);
        return 2;
    }
    int counter = create_counter();
    int program = load_program(counter);
    pid_t target = program < 0 ? -1 : fork();
    if (target == 0) {
        execvp(arguments[3], arguments + 3);
        perror(arguments[3]);
        _exit(127);
    }
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = NS_PER_SECOND / rate_hz};
    int clock = target < 0 ? -1 : (int)syscall(SYS_perf_event_open, &attributes, target, -1, -1, 0);
    if (clock < 0 || ioctl(clock, PERF_EVENT_IOC_SET_BPF, program) < 0) {
        perror("cannot put a BPF program on the command's clock");
        return 1;
    }
    waitpid(target, NULL, 0);

    uint64_t cpu_ns = 0;
    FILE *output = read(clock, &cpu_ns, sizeof cpu_ns) > 0 ? fopen(arguments[2], "w") : NULL;
    if (!output) {
        perror(arguments[2]);
        return 1;
    }
    fprintf(output, "%f\n", (double)read_counter(counter) * NS_PER_SECOND / (double)cpu_ns);
    return fclose(output) != 0;
}
