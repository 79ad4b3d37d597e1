#include "cgroups/mount.h"

#include <inttypes.h>
#include <libmount.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

/* The kernel gives this id to the top of each hierarchy. */
#define TOP_ID 1

DEFINE_AUTO(struct libmnt_table, mnt_unref_table)
DEFINE_AUTO(struct libmnt_iter, mnt_free_iter)

struct mount_view {
    const char *table_root, *table;
    const char *below;  /* only mounts under this folder count */
    const char *prefix; /* leads from here to the table's paths */
    const char *controller;
};

static int version_of(struct libmnt_fs *mount, const char *controller)
{
    if (mnt_fs_match_fstype(mount, "cgroup2"))
        return 2;
    return mnt_fs_match_fstype(mount, "cgroup") &&
           mnt_fs_get_option(mount, controller, NULL, NULL) == 0;
}

static bool is_below(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);

    return rest && (*rest == '/' || text_ends_with(folder, "/"));
}

/* Version 1 takes the controller away from version 2. Of several mounts of one hierarchy the
 * highest has the lowest id; the table's own "root" column is relative to our cgroup namespace. */
static bool is_better(const struct cgroup_mount *found, const struct cgroup_mount *best)
{
    if (found->version != best->version)
        return !best->version || found->version < best->version;
    return found->root_id < best->root_id;
}

static int try_mount(struct cgroup_mount *best, const struct mount_view *view,
                     struct libmnt_fs *mount, bool live)
{
    struct cgroup_mount found = {.version = version_of(mount, view->controller)};
    const char *target = mnt_fs_get_target(mount);
    struct stat status;

    if (!found.version || !target || !is_below(target, view->below) ||
        file_path(found.path, view->prefix, "%s", target) < 0)
        return 0;
    if (stat(found.path, &status) < 0)
        return errno == ENOMEM ? -ENOMEM : 0;
    /* It may be covered by another mount, or be left out of a bind mount of its parent. */
    if (!S_ISDIR(status.st_mode) || (live && status.st_dev != mnt_fs_get_devno(mount)))
        return 0;
    found.root_id = status.st_ino;
    found.partial = live && found.root_id != TOP_ID;
    if (is_better(&found, best))
        *best = found;
    return 0;
}

static int try_view(struct cgroup_mount *best, const struct mount_view *view)
{
    AUTO(mnt_unref_table) struct libmnt_table *table = mnt_new_table();
    AUTO(mnt_free_iter) struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    struct libmnt_fs *mount;
    struct statfs filesystem;
    char path[PATH_MAX];

    if (!table || !iterator)
        return -ENOMEM;
    if (file_path(path, view->table_root, "%s", view->table) < 0 || statfs(path, &filesystem) < 0)
        return 0;
    int result = mnt_table_parse_file(table, path);
    if (result == -EACCES)
        return 0;
    while (result == 0 && mnt_table_next_fs(table, iterator, &mount) == 0)
        result = try_mount(best, view, mount, filesystem.f_type == PROC_SUPER_MAGIC);
    return result;
}

int cgroup_mount_of(struct cgroup_mount *found, const char *root, const char *controller,
                    struct error *error)
{
    /* In a container, "self" shows the container's mounts even through the host's /proc. */
    const struct mount_view views[] = {
        {"/", "/proc/self/mountinfo", root, "/", controller},
        {root, "/proc/1/mountinfo", "/", root, controller},
        {root, "/proc/self/mountinfo", "/", root, controller},
    };

    *found = (struct cgroup_mount){0};
    for (size_t i = 0; i < ARRAY_COUNT(views) && !found->version; i++) {
        int result = try_view(found, &views[i]);

        if (result < 0)
            return error_set(error, -result, "cannot read the mount table %s: %s", views[i].table,
                             strerror(-result));
    }
    return 0;
}

int cgroup_mount_find(struct cgroup_mount *found, const char *root, struct error *error)
{
    if (cgroup_mount_of(found, root, "perf_event", error) < 0)
        return error_result(error);
    if (!found->version)
        return error_set(error, ENOENT,
                         "no cgroup2 or perf_event cgroup file system is mounted under %s: run "
                         "\"mount -t cgroup2 none /sys/fs/cgroup\", or in a container mount the "
                         "host's /sys with its submounts and set HostRoot",
                         root);
    return 0;
}

/* A line is "NUMBER:CONTROLLER,CONTROLLER:PATH". */
char *cgroup_of_task(uint64_t pid, const char *controller)
{
    AUTO_FREE char *text = NULL;
    char file[48], wanted[32];

    snprintf(file, sizeof file, "/proc/%" PRIu64 "/cgroup", pid);
    snprintf(wanted, sizeof wanted, ",%s,", controller);
    file_read_regular(file, 1 << 20, &text, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *list = strchr(line, ':'), *end = list ? strchr(list + 1, ':') : NULL;

        if (!end)
            continue;
        *list = *end = ',';
        if (memmem(list, (size_t)(end + 1 - list), wanted, strlen(wanted)))
            return strdup(end + 1);
    }
    return NULL;
}
