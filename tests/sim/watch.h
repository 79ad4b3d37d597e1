/* The real monitor on the simulated host, and the comparison of its frames with the truth. */
#pragma once

#include "base/clock.h"
#include "host.h"
#include "monitor/monitor.h"
#include "unit.h"

extern struct sim_watch {
    struct options options; /* a scene may change them between the boot and the start */
    bool only_counts;       /* and this, to open the monitor for no judge */
    struct monitor *monitor;
    struct frame *last, *sum;
    const struct sim_model *model;
    uint64_t seed;
} watch;

/* Ends the scene before, if any. */
void watch_boot(const struct sim_model *model, int cpus, uint64_t seed);
/* Makes a cgroup at the top, before the start. */
int watch_mkdir(const char *name);
void watch_start(void);
void watch_report(void);
void watch_sample(void);
void watch_stop(void);

/* Of a cgroup's own tasks, in all frames so far. */
uint64_t watch_number(int cgroup, enum hook_number number);
uint64_t watch_lost(enum blame_kind kind, int victim, int culprit);
uint64_t watch_behind(int victim, int culprit);

/* Of the last report; NULL if it was not sent. */
const struct sample *watch_sent(enum sample_kind kind, const char *instance, const char *name);

/* A new task that wants to run. */
int watch_spawn(int cgroup, int group, int cpu);
/* Has `count` tasks from `first` on take turns on their CPU, for a time. */
void watch_take_turns(int first, int count, uint64_t slice, uint64_t time);

/* It calls Check only if it fails, as each call there is a write to a file. */
#define ck_assert_near(ours, truth, slack)                                                         \
    do {                                                                                           \
        if (llabs((long long)((ours) - (truth))) > (long long)(slack))                             \
            ck_abort_msg("%s, seed %lu: %s is %lld, and not %lld", watch.model->name, watch.seed,  \
                         #ours, (long long)(ours), (long long)(truth));                            \
    } while (0)

#define ck_assert_true(cgroup, number, slack)                                                      \
    ck_assert_near(watch_number(cgroup, number), sim_truth(cgroup)->numbers[number], slack)

TCase *random_tests(void), *lasting_tests(void), *blame_tests(void), *estimate_tests(void);
TCase *stall_tests(void), *count_tests(void);
TCase *disk_tests(void), *taken_tests(void);
