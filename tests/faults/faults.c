/* Runs a monitor on the live kernel again and again, failing each allocation or system call in
 * turn. Usage: faults allocations|calls bpf|direct CGROUP_FOLDER CGROUP_PATH DOCUMENT [METRICS]
 * The process must be alone in that cgroup, and the document must count page-faults. */
#include <dirent.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "inject.h"
#include "monitor/monitor.h"

#define PAGES 300
#define SKIPPED 77

struct trial_run {
    struct options options;
    const char *path;
    char *child;
    unsigned number;
    bool flagged; /* the monitor has owned up to a loss */
    unsigned whole, refused;
};

static void require(const struct trial_run *run, bool holds, const char *what)
{
    if (holds)
        return;
    warnx("with failure %u, in %s: %s", run->number, inject_victim() ?: "nothing", what);
    _exit(1); /* main() says why a leak check must not run on this thread */
}

static void touch_pages(void)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap((void *)memory, PAGES * page);
}

/* Gives our cgroup's page faults, or -1 if they were not sent. */
static double read_faults(struct trial_run *run, struct monitor *monitor)
{
    AUTO(frame_free) struct frame *frame = NULL;
    struct error error;
    double faults = -1;

    inject_enable(true);
    int result = monitor_read(monitor, &frame, &error);
    inject_enable(false);
    const struct report *report = result == 0 ? &frame->report : NULL;
    for (size_t i = 0; report && i < report->row_count; i++) {
        const struct report_row *row = &report->rows[i];

        for (size_t j = row->first; j < row->first + row->count; j++) {
            const struct sample *sample = &report->samples[j];

            require(run, sample_is_count(sample->kind) || isfinite(sample->gauge), "not finite");
            run->flagged |= strcmp(sample->name, "read_errors") == 0 && sample->gauge > 0;
            if (strcmp(row->title, run->path) == 0 && strcmp(sample->name, "page-faults") == 0)
                faults = (double)sample->total;
        }
    }
    return faults;
}

static void count_something(struct trial_run *run, struct monitor *monitor)
{
    double before = read_faults(run, monitor);

    run->flagged = false;
    require(run, mkdir(run->child, 0755) == 0, "cannot make a cgroup");
    touch_pages();
    double between = read_faults(run, monitor);
    require(run, rmdir(run->child) == 0, "cannot remove a cgroup");
    require(run, before < 0 || between < 0 || between >= before + PAGES, "a partial sum was sent");

    touch_pages();
    double after = read_faults(run, monitor);
    require(run, after < 0 || after >= MAX(before, between), "a total fell");
    require(run, before < 0 || after < 0 || run->flagged || after >= before + 2 * PAGES,
            "counts were lost, and no error was reported");
    require(run, inject_victim() || (before >= 0 && after >= 0), "nothing was counted");
    run->whole += after >= 0;
}

static void run_once(struct trial_run *run)
{
    struct monitor *monitor = NULL;
    struct error error = {0};

    inject_plan(run->number);
    inject_enable(true);
    int result =
        monitor_open(&monitor, &run->options, (struct monitor_request){0}, &silent_log, &error);
    inject_enable(false);
    if (result < 0) {
        require(run, inject_victim(), error.message);
        require(run, error.message[0] && !monitor, "a failure has no message");
        run->refused++;
        return;
    }
    count_something(run, monitor);
    inject_enable(true);
    monitor_free(monitor);
    inject_enable(false);
}

static long count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    long count = 0;

    if (!folder)
        err(1, "/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* The C library keeps a few blocks from their first use; a leak shows every time. */
static void run_without_leaks(struct trial_run *run)
{
    long descriptors = count_descriptors();
    bool leaks = true;

    for (int attempt = 0; leaks && attempt < 3; attempt++) {
        long blocks = inject_live_blocks();

        run_once(run);
        leaks = inject_live_blocks() > blocks;
        require(run, count_descriptors() == descriptors, "a descriptor leaks");
    }
    require(run, !leaks, "memory leaks");
}

static void *run_all(void *context)
{
    static struct trial_run run;
    char **arguments = context;

    if (!inject_setup(strcmp(arguments[1], "calls") == 0 ? FAULT_SYSTEM_CALL : FAULT_ALLOCATION))
        err(SKIPPED, "seccomp cannot hand system calls over");
    options_init(&run.options);
    run.options.engine = strcmp(arguments[2], "bpf") == 0 ? ENGINE_BPF : ENGINE_DIRECT;
    run.child = text_format("%s/child", arguments[3]);
    run.path = arguments[4];
    run.options.config_file = arguments[5];
    AUTO_FREE char *pattern = text_format("%s/**", run.path);
    if (!run.child || !pattern || strings_add(&run.options.cgroups, pattern) < 0 ||
        (arguments[6] && strings_add(&run.options.metrics_files, arguments[6]) < 0))
        errx(1, "out of memory");

    run_without_leaks(&run);
    do {
        run.number++;
        run_without_leaks(&run);
    } while (inject_victim());
    printf("%u %u %u\n", run.number - 1, run.refused, run.whole);
    return NULL;
}

int main(int count, char **arguments)
{
    if (count < 6)
        errx(2, "too few arguments");
    return inject_run(run_all, arguments);
}
