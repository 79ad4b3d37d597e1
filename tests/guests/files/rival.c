/* Another user of perf events, which shares no code with the project.
 *
 *   rival hold N   pins N of CPU 0's general counters, leaves a child that keeps them, and prints
 *                  the child's id
 *   rival helper   prints whether BPF programs may call bpf_perf_event_read_value()
 */
#include <bpf/bpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hold(long counters)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .pinned = 1,
    };
    while (counters--) {
        unsigned long long count;
        int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
        if (fd < 0 || read(fd, &count, sizeof(count)) <= 0)
            errx(1, "no counter is free");
    }
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0)
        pause();
    printf("%d\n", child);
}

/* The call has no arguments, so the verifier always objects: to those, or to the helper itself. */
static void try_helper(void)
{
    static char log[4096];
    const struct bpf_insn code[] = {
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value},
        {.code = BPF_JMP | BPF_EXIT},
    };
    LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = sizeof(log));
    bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, 2, &options);
    if (strstr(log, "cannot use helper") || strstr(log, "unknown func"))
        puts("refused");
    else if (strstr(log, "expected=map_ptr"))
        puts("allowed");
    else
        errx(1, "the verifier says: %s", log);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "hold") == 0)
        hold(strtol(argv[2], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "helper") == 0)
        try_helper();
    else
        errx(2, "usage: rival hold N | rival helper");
    return 0;
}
