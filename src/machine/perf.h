/* The perf system calls, as a table that tests replace. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

/* Calls that can fail return a negative errno. */
struct perf_calls {
    /* Counts on `cpu`, for the cgroup folder `cgroup_fd` or for everything if that is -1. */
    int (*open)(void *context, const struct perf_event_attr *attr, int cgroup_fd, int cpu,
                int leader_fd);
    ssize_t (*read)(void *context, int fd, void *buffer, size_t size);
    int (*ioctl)(void *context, int fd, unsigned long request, void *argument);
    void (*close)(void *context, int fd);
    /* Monotonic nanoseconds. */
    uint64_t (*now)(void *context);
    void *context;
};

/* The running kernel. */
extern const struct perf_calls perf_kernel;
