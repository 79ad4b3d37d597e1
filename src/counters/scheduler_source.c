/* The scheduler's numbers as a kind of input. The hook keeps them all. Without it there is only
 * run-time, from each cgroup's cpu.stat. */
#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "cgroups/mount.h"
#include "counters/source.h"
#include "machine/descriptors.h"

/* The root's file is found through the mount table. */
static int open_root(const struct machine *machine, struct error *error)
{
    struct cgroup_mount mount;

    if (cgroup_mount_find(&mount, machine->root, error) < 0)
        return error_result(error);
    if (mount.version == 1)
        return error_set(error, ENOENT, "on cgroup v1 only the bpf engine has run-time");
    int fd = open(mount.path, O_PATH | O_CLOEXEC);
    return fd < 0 ? error_set(error, errno, "cannot open %s: %m", mount.path) : fd;
}

static int open_file(const struct machine *machine, const struct plan_group *group,
                     struct group_place place, int *fds, struct error *error)
{
    AUTO_CLOSE int root = place.cgroup_fd < 0 ? open_root(machine, error) : -1;

    (void)group;
    if (place.cgroup_fd < 0 && root < 0)
        return root;
    *fds = descriptor_lift(openat(root < 0 ? place.cgroup_fd : root, "cpu.stat", O_CLOEXEC));
    return *fds < 0 ? error_set(error, errno, "cannot open cpu.stat for run-time: %m") : 0;
}

static int read_file(const struct machine *machine, const struct plan_group *group, const int *fds,
                     bool is_last, struct group_reading *reading)
{
    char text[64] = "";

    (void)machine, (void)group, (void)is_last;
    /* A removed cgroup's file is gone, and a value that falls is no growth. */
    *reading = (struct group_reading){0};
    if (pread(*fds, text, sizeof text - 1, 0) < 0)
        return errno == ENODEV ? 0 : -errno;

    const char *microseconds = text_after(text, "usage_usec ");
    if (!microseconds)
        return -EBADMSG;
    reading->values[0] = strtoull(microseconds, NULL, 10) * (SECOND / 1000000);
    return 0;
}

static void close_file(const struct machine *machine, const struct plan_group *group, int *fds)
{
    (void)machine, (void)group;
    cleanup_close(fds);
    *fds = -1;
}

static int try_group(struct trial *trial, const struct plan_group *group, struct error *error)
{
    AUTO_CLOSE int fd = -1;

    if (!trial->is_direct)
        return 0;
    return open_file(trial->machine, group, (struct group_place){.cgroup_fd = -1}, &fd, error);
}

static int hook_reader(const struct plan_group *group, const struct plan_counter *counter)
{
    (void)group;
    return (int)counter->number;
}

const struct source_ops scheduler_source = {
    .is_per_cgroup = true,
    .try = try_group,
    .open = open_file,
    .read = read_file,
    .close = close_file,
    .hook_reader = hook_reader,
};
