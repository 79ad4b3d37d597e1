/* The workloads that the benchmarks time, or keep running while they time a monitor.
 *
 *   pingpong FOLDER CPU FOLDER CPU SECONDS   prints ns per switch, and how many there were
 *   ring CPU SECONDS FOLDER...               the same, for a byte that goes round many cgroups
 *   fork FOLDER CPU SECONDS                  prints ns per process made and reaped, and how many
 *   mkdir FOLDER SECONDS                     prints ns per cgroup made and removed, and how many
 *   busy MILLISECONDS                        wakes a process this often in each cgroup on stdin
 *   sleep THREADS                            keeps this many threads asleep in each cgroup on stdin
 *   spin CPU                                 keeps a process runnable there in each cgroup on stdin
 *   churn FOLDER PER_SECOND                  runs a process in a new cgroup this often
 */
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define MAX_BATCHES 100000
#define ROUND_TRIPS 100

static pid_t fork_into(const char *folder)
{
    int fd = open(folder, O_DIRECTORY | O_CLOEXEC);
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)fd};
    pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);

    if (pid < 0)
        err(1, "cannot start a process in %s", folder);
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(fd);
    return pid;
}

static void pin(const char *cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(strtoul(cpu, NULL, 10), &set);
    if (sched_setaffinity(0, sizeof set, &set) < 0)
        err(1, "cannot run on CPU %s", cpu);
}

static int compare(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* Prints the median over short batches, which an interruption spoils only a few of. */
static void time_batches(void (*batch)(void *), void *context, unsigned steps, const char *seconds)
{
    static uint64_t times[MAX_BATCHES];
    uint64_t now = clock_read(CLOCK_MONOTONIC), end = now + (uint64_t)(strtod(seconds, NULL) * 1e9);
    size_t count = 0;

    while (now < end && count < MAX_BATCHES) {
        uint64_t before = now;

        batch(context);
        now = clock_read(CLOCK_MONOTONIC);
        times[count++] = now - before;
    }
    qsort(times, count, sizeof *times, compare);
    size_t middle = count / 2;
    printf("%.1f %zu\n", (double)times[middle] / steps, count * steps);
    fflush(stdout);
}

struct pipes {
    int there[2], back[2];
};

static void serve(void *context)
{
    const struct pipes *pipes = context;
    char ball = 0;

    for (int i = 0; i < ROUND_TRIPS; i++)
        if (write(pipes->there[1], &ball, 1) != 1 || read(pipes->back[0], &ball, 1) != 1)
            err(1, "the pipe broke");
}

static void ping_pong(char **arguments)
{
    struct pipes pipes;
    char ball;

    if (pipe(pipes.there) < 0 || pipe(pipes.back) < 0)
        err(1, "cannot make a pipe");
    if (fork_into(arguments[0]) == 0) {
        pin(arguments[1]);
        time_batches(serve, &pipes, 2 * ROUND_TRIPS, arguments[4]);
        _exit(0);
    }
    close(pipes.there[1]);
    if (fork_into(arguments[2]) == 0) {
        pin(arguments[3]);
        while (read(pipes.there[0], &ball, 1) == 1 && write(pipes.back[1], &ball, 1) == 1)
            continue;
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
}

struct ring {
    int in, out;
};

static void go_round(void *context)
{
    const struct ring *ring = context;
    char ball = 0;

    if (write(ring->out, &ball, 1) != 1 || read(ring->in, &ball, 1) != 1)
        err(1, "the pipe broke");
}

static void pass_round(const char *cpu, const char *seconds, char **folders, unsigned count)
{
    int first[2], next[2];
    char ball;

    pin(cpu);
    if (pipe(first) < 0)
        err(1, "cannot make a pipe");
    struct ring ring = {first[0], first[1]};
    for (unsigned i = 1; i < count; i++) {
        if (pipe(next) < 0)
            err(1, "cannot make a pipe");
        if (fork_into(folders[i]) == 0) {
            while (read(ring.in, &ball, 1) == 1 && write(next[1], &ball, 1) == 1)
                continue;
            _exit(0);
        }
        close(ring.in);
        close(next[1]);
        ring.in = next[0];
    }
    pid_t timer = fork_into(folders[0]);
    if (timer == 0) {
        time_batches(go_round, &ring, count, seconds);
        _exit(0);
    }
    waitpid(timer, NULL, 0);
}

static void fork_and_reap(void *folder)
{
    if (fork_into(folder) == 0)
        _exit(0);
    wait(NULL);
}

static void make_and_remove(void *folder)
{
    if (mkdir(folder, 0755) < 0 || rmdir(folder) < 0)
        err(1, "%s", (char *)folder);
}

static void keep_busy(const char *milliseconds)
{
    struct timespec period = clock_timespec(strtoull(milliseconds, NULL, 10) * MILLISECOND);

    for (;;)
        nanosleep(&period, NULL);
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void keep_asleep(const char *threads)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 16);
    for (unsigned long count = strtoul(threads, NULL, 10); count > 1; count--)
        if (pthread_create(&thread, &attributes, sleep_for_ever, NULL))
            errx(1, "cannot start %s threads", threads);
    pause();
}

static void keep_runnable(const char *cpu)
{
    pin(cpu);
    for (;;)
        ;
}

static void in_each_cgroup(void (*load)(const char *), const char *argument)
{
    char folder[4096];

    while (scanf("%4095s", folder) == 1)
        if (fork_into(folder) == 0) {
            load(argument);
            _exit(0);
        }
    puts("ready");
    fflush(stdout);
    pause();
}

static void churn(const char *parent, const char *per_second)
{
    struct timespec period = clock_timespec(SECOND / strtoull(per_second, NULL, 10));
    char folder[4096];

    puts("ready");
    fflush(stdout);
    for (unsigned long number = 0;; number++) {
        snprintf(folder, sizeof folder, "%s/job%lu", parent, number);
        if (mkdir(folder, 0755) < 0)
            err(1, "%s", folder);
        if (fork_into(folder) == 0) {
            nanosleep(&period, NULL);
            _exit(0);
        }
        wait(NULL);
        rmdir(folder);
    }
}

int main(int count, char **arguments)
{
    if (count == 7 && strcmp(arguments[1], "pingpong") == 0)
        ping_pong(arguments + 2);
    else if (count > 5 && strcmp(arguments[1], "ring") == 0)
        pass_round(arguments[2], arguments[3], arguments + 4, (unsigned)count - 4);
    else if (count == 5 && strcmp(arguments[1], "fork") == 0) {
        pin(arguments[3]);
        time_batches(fork_and_reap, arguments[2], 1, arguments[4]);
    } else if (count == 4 && strcmp(arguments[1], "mkdir") == 0)
        time_batches(make_and_remove, arguments[2], 1, arguments[3]);
    else if (count == 3 && strcmp(arguments[1], "busy") == 0)
        in_each_cgroup(keep_busy, arguments[2]);
    else if (count == 3 && strcmp(arguments[1], "sleep") == 0)
        in_each_cgroup(keep_asleep, arguments[2]);
    else if (count == 3 && strcmp(arguments[1], "spin") == 0)
        in_each_cgroup(keep_runnable, arguments[2]);
    else if (count == 4 && strcmp(arguments[1], "churn") == 0)
        churn(arguments[2], arguments[3]);
    else
        errx(2, "wrong usage: see the head of load.c");
    return 0;
}
