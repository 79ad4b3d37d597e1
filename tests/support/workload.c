/* Does known amounts of work in known cgroups. Its arguments are steps, taken in order:
 *
 *   join DIR      moves itself to a cgroup
 *   pin CPU       moves itself to a CPU
 *   touch N       causes N page faults
 *   spin MS       uses that much CPU time
 *   burn US       likewise, in microseconds
 *   sleep MS
 *   doze US
 *   fifo N        becomes a real-time task of that priority
 *   halt          stops until it is sent SIGCONT
 *   shove PID CPU moves another task to a CPU
 *   nap N         sleeps N times, for a context switch each
 *   getppid N     makes that system call N times
 *   call N        calls workload_probe() N times
 *   loop N        runs 2 * N instructions
 *   partner DIR   starts a process in that cgroup, on the same CPUs, which lasts as long as this
 *   volley N      wakes the partner and waits for its answer, N times
 *   threads N     starts N threads, which sleep for as long as this lasts
 *   mark          prints the nanoseconds of CPU time that it has used
 *   wait          reads a byte from its input
 *   linger        spins until its input has a byte or ends
 *
 * These take all the steps after them N times:
 *
 *   repeat N
 *   spawn N       in a child, whose id it prints and whose accounts it leaves in /proc; then halts
 *   visit DIR N   after joining each of the cgroups DIR/0, DIR/1 and so on
 *   churn DIR N   in a child that is born in a new cgroup under DIR, which is then removed
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void workload_probe(void);
static void take_steps(char **words);

static long must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static long cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void join(const char *folder)
{
    int cgroup = must(open(folder, O_DIRECTORY), folder);
    int procs = must(openat(cgroup, "cgroup.procs", O_WRONLY), folder);
    must(write(procs, "0", 1), folder);
    close(procs);
    close(cgroup);
}

static void shove(long pid, long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    must(sched_setaffinity(pid, sizeof(set), &set), "pin");
}

static void pin(long cpu)
{
    shove(0, cpu);
}

static void fifo(long priority)
{
    must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = priority}),
         "fifo");
}

static void touch(long pages)
{
    long page_size = sysconf(_SC_PAGESIZE);
    size_t size = pages * page_size;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "touch");
    /* This fails only where there are no huge pages to avoid. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page_size)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, size);
}

static void loop(long rounds)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    /* The compiler chooses the instructions, so their number is not known. */
    while (--rounds)
        __asm__ volatile("");
#endif
}

static void burn(long microseconds)
{
    long end = cpu_time() + microseconds * 1000;
    while (cpu_time() < end)
        loop(20000);
}

static void spin(long milliseconds)
{
    burn(milliseconds * 1000);
}

static void doze(long microseconds)
{
    usleep(microseconds);
}

static void sleep_for(long milliseconds)
{
    usleep(milliseconds * 1000);
}

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

/* A sleep this short can be over before the task has left the CPU. */
static void nap(long times)
{
    long end = voluntary_switches() + times;
    while (voluntary_switches() < end)
        usleep(50);
}

static void call_getppid(long times)
{
    while (times--)
        syscall(SYS_getppid);
}

__attribute__((noinline, visibility("default"))) void workload_probe(void)
{
    __asm__ volatile("nop");
}

static void call_probe(long times)
{
    while (times--)
        workload_probe();
}

static int to_partner[2], from_partner[2];

static void start_partner(const char *folder)
{
    char ball;

    must(pipe(to_partner) | pipe(from_partner), "pipe");
    if (must(fork(), "fork") != 0) {
        close(from_partner[1]);
        return;
    }
    close(to_partner[1]);
    join(folder);
    while (read(to_partner[0], &ball, 1) == 1)
        must(write(from_partner[1], &ball, 1), "partner");
    _exit(0);
}

static void volley(long times)
{
    char ball = 0;

    while (times--)
        if (write(to_partner[1], &ball, 1) != 1 || read(from_partner[0], &ball, 1) != 1)
            errx(1, "there is no partner");
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void start_threads(long count)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    while (count--)
        if (pthread_create(&thread, &attributes, sleep_for_ever, NULL))
            errx(1, "cannot start a thread");
}

static void visit(const char *folder, char **rest)
{
    join(folder);
    take_steps(rest);
}

static void churn(const char *folder, char **rest)
{
    must(mkdir(folder, 0755), folder);
    int cgroup = must(open(folder, O_DIRECTORY), folder);
    struct clone_args args = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = cgroup};
    if (must(syscall(SYS_clone3, &args, sizeof(args)), "clone3") == 0) {
        take_steps(rest);
        _exit(0);
    }
    int status;
    must(wait(&status), "wait");
    if (status)
        errx(1, "the child in %s failed", folder);
    close(cgroup);
    must(rmdir(folder), folder);
}

static void spawn(long children, char **rest)
{
    while (children--) {
        siginfo_t info;
        long child = must(fork(), "fork");
        if (child == 0) {
            take_steps(rest);
            _exit(0);
        }
        dprintf(STDOUT_FILENO, "%ld\n", child);
        must(waitid(P_PID, child, &info, WEXITED | WNOWAIT), "wait");
    }
    raise(SIGSTOP);
}

static const char *next_word(char ***words)
{
    if (!**words)
        errx(2, "the last step lacks an argument");
    return *(*words)++;
}

static long next_number(char ***words)
{
    const char *word = next_word(words);
    char *end;
    long number = strtol(word, &end, 10);
    if (end == word || *end || number < 0)
        errx(2, "%s is not a count", word);
    return number;
}

static void in_each_cgroup(void (*action)(const char *, char **), char **words)
{
    const char *parent = next_word(&words);
    long count = next_number(&words);
    for (long i = 0; i < count; i++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof(folder), "%s/%ld", parent, i);
        action(folder, words);
    }
}

static void take_counted_step(const char *step, char ***words)
{
    static const struct {
        const char *name;
        void (*take)(long);
    } steps[] = {
        {"pin", pin},
        {"touch", touch},
        {"spin", spin},
        {"sleep", sleep_for},
        {"nap", nap},
        {"loop", loop},
        {"call", call_probe},
        {"getppid", call_getppid},
        {"burn", burn},
        {"doze", doze},
        {"fifo", fifo},
        {"volley", volley},
        {"threads", start_threads},
    };
    for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
        if (strcmp(step, steps[i].name) == 0) {
            steps[i].take(next_number(words));
            return;
        }
    }
    errx(2, "%s is not a step", step);
}

static void take_steps(char **words)
{
    while (*words) {
        const char *step = *words++;
        char byte;
        if (strcmp(step, "join") == 0) {
            join(next_word(&words));
        } else if (strcmp(step, "partner") == 0) {
            start_partner(next_word(&words));
        } else if (strcmp(step, "mark") == 0) {
            dprintf(STDOUT_FILENO, "%ld\n", cpu_time());
        } else if (strcmp(step, "wait") == 0) {
            must(read(STDIN_FILENO, &byte, 1), "wait");
        } else if (strcmp(step, "linger") == 0) {
            while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
                continue;
        } else if (strcmp(step, "halt") == 0) {
            raise(SIGSTOP);
        } else if (strcmp(step, "shove") == 0) {
            long pid = next_number(&words);
            shove(pid, next_number(&words));
        } else if (strcmp(step, "spawn") == 0) {
            long children = next_number(&words);
            spawn(children, words);
            return;
        } else if (strcmp(step, "repeat") == 0) {
            for (long left = next_number(&words); left > 0; left--)
                take_steps(words);
            return;
        } else if (strcmp(step, "visit") == 0 || strcmp(step, "churn") == 0) {
            in_each_cgroup(strcmp(step, "visit") == 0 ? visit : churn, words);
            return;
        } else {
            take_counted_step(step, &words);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "no steps given; the head of workload.c lists them");
    take_steps(argv + 1);
    return 0;
}
