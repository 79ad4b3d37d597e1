/* A made-up host of plain folders, a tree on it, and a listener that checks the tree's promises. */
#pragma once

#include "base/clock.h"
#include "cgroups/tree_node.h"
#include "unit.h"

#define MOUNT "/sys/fs/cgroup"
#define START (1000 * SECOND)

#define ID_A "aaaaaaaaaaaa0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define ID_B "bbbbbbbbbbbb0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define ID_C "cccccccccccc0123456789abcdef0123456789abcdef0123456789abcdef0123"

struct host {
    struct options options;
    struct unit_log log;
    struct cgroup_tree *tree;
    uint64_t now;
    int wanted_result, named_result; /* what the listener answers, other than for the root */
    unsigned wanted, dropped;        /* calls so far */
    struct held *held;
    char text[65536];
};

extern struct host host;

TCase *host_case(const char *name);
TCase *name_tests(void);
TCase *mount_tests(void);
TCase *selection_tests(void);
TCase *change_tests(void);
TCase *runtime_tests(void);
TCase *runtime_file_tests(void);
TCase *late_name_tests(void);
TCase *container_tests(void);
TCase *workload_tests(void);

/* Both take several words, with spaces between. The first makes parents too. */
void host_make(const char *paths);
void host_patterns(struct strings *option, const char *patterns);

void host_remove(const char *path);
void host_set_age(const char *path, int seconds);
uint64_t host_id(const char *path);
/* Where a cgroup really is; valid until the second call from now. */
const char *host_folder(const char *path);

void host_open(void);
void host_scan(void);
void host_start(void);       /* opens and scans */
void host_start_watch(void); /* the same with inotify */
void host_wait(int seconds); /* and then updates */

/* Makes a cgroup and reports it, as the bpf engine would. */
struct cgroup *host_announce(const char *path);

/* The named cgroups' series, sorted and with spaces between. */
const char *host_series(void);
const struct cgroup *host_cgroup(const char *name);

#define ck_assert_series(expected) ck_assert_str_eq(host_series(), expected)
