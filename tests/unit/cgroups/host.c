#include "host.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/file.h"

struct held {
    struct cgroup *cgroup;
    bool named, dropped;
    struct held *prev, *next;
};

struct host host;

/* Check's assertions write to a pipe even when they hold, which is too slow for the listener. */
#define require(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

static int on_wanted(void *context, struct cgroup *cgroup)
{
    (void)context;
    require(!cgroup->user);
    require(!host.wanted++ == !cgroup->parent);
    if (cgroup->parent && host.wanted_result)
        return host.wanted_result;

    struct held *held = calloc(1, sizeof *held);
    held->cgroup = cgroup;
    cgroup->user = held;
    DL_APPEND(host.held, held);
    return 0;
}

static int on_named(void *context, struct cgroup *cgroup)
{
    struct held *held = cgroup->user;

    (void)context;
    require(cgroup->identity || cgroup->state != CGROUP_NAMED);
    if (cgroup->parent && host.named_result)
        return host.named_result;
    held->named = cgroup->state == CGROUP_NAMED;
    return 0;
}

static void on_dropped(void *context, struct cgroup *cgroup)
{
    struct held *held = cgroup->user;

    (void)context;
    require(held && cgroup->parent && !held->dropped);
    held->dropped = true;
    host.dropped++;
}

static void on_forgotten(void *context, struct cgroup *cgroup)
{
    struct held *held = cgroup->user;

    (void)context;
    require(held && held->dropped);
    DL_DELETE(host.held, held);
    free(held);
    cgroup->user = NULL;
}

static void set_up(void)
{
    host = (struct host){.now = START};
    host.options.max_cgroups = 4096;
    host.options.container_names = true;
    host.options.host_root = (char *)unit_folder();
    unit_log_init(&host.log);
    unit_write("proc/self/mountinfo", "30 20 0:26 / " MOUNT " rw - cgroup2 cgroup2 rw\n");
    unit_write(MOUNT "/cgroup.procs", "");
}

static void tear_down(void)
{
    struct held *held, *next;

    cgroup_tree_free(host.tree);
    DL_FOREACH_SAFE (host.held, held, next)
        free(held);
    strings_clear(&host.options.cgroups);
    strings_clear(&host.options.ignore_cgroups);
}

TCase *host_case(const char *name)
{
    TCase *tests = tcase_create(name);

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 120);
    return tests;
}

const char *host_folder(const char *path)
{
    static char folders[2][PATH_MAX];
    static int turn;

    turn = !turn;
    require(file_path(folders[turn], unit_folder(), MOUNT "%s", path) == 0);
    return folders[turn];
}

void host_make(const char *paths)
{
    AUTO_FREE char *copy = strdup(paths);

    for (char *rest = copy, *path; (path = strsep(&rest, " "));) {
        for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(host_folder(path), 0755);
        }
        require(mkdir(host_folder(path), 0755) == 0);
    }
}

void host_patterns(struct strings *option, const char *patterns)
{
    AUTO_FREE char *copy = strdup(patterns);

    for (char *rest = copy, *pattern; *patterns && (pattern = strsep(&rest, " "));)
        require(strings_add(option, pattern) == 0);
}

void host_remove(const char *path)
{
    require(rmdir(host_folder(path)) == 0);
}

void host_set_age(const char *path, int seconds)
{
    struct timespec then = {time(NULL) - seconds, 0}, times[] = {then, then};

    require(utimensat(AT_FDCWD, host_folder(path), times, 0) == 0);
}

uint64_t host_id(const char *path)
{
    struct stat status = {0};

    require(stat(host_folder(path), &status) == 0);
    return status.st_ino;
}

void host_open(void)
{
    static const struct cgroup_listener listener = {on_wanted, on_named, on_dropped,
                                                    .forgotten = on_forgotten};
    struct error error = {0};
    int result = cgroup_tree_new(&host.tree, &host.options, &listener, &host.log.log, &error);

    ck_assert_msg(result == 0, "%s", error.message);
}

void host_scan(void)
{
    struct error error = {0};
    int result = cgroup_tree_scan(host.tree, host.now, &error);

    ck_assert_msg(result == 0, "%s", error.message);
}

void host_start(void)
{
    host_open();
    host_scan();
}

void host_start_watch(void)
{
    host_open();
    cgroup_tree_watch(host.tree);
    host_scan();
}

void host_wait(int seconds)
{
    host.now += seconds * SECOND;
    finder_wait(host.tree->finder);
    cgroup_tree_update(host.tree, host.now);
}

struct cgroup *host_announce(const char *path)
{
    AUTO_FREE char *copy = strdup(path);

    host_make(path);
    return cgroup_tree_add(host.tree, host_id(path), host_id(dirname(copy)), strrchr(path, '/') + 1,
                           host.now);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *host_series(void)
{
    struct strings names = {0};
    const struct held *held;
    size_t used = 0;

    DL_FOREACH (host.held, held) {
        if (held->named)
            strings_add(&names, held->cgroup->identity->name);
        for (size_t i = 0; i < IDENTITY_SUMS; i++)
            if (held->cgroup->sums[i])
                strings_add(&names, held->cgroup->sums[i]->name);
    }
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_texts);
    host.text[0] = '\0';
    for (size_t i = 0; i < names.count && used < sizeof host.text; i++)
        used +=
            snprintf(host.text + used, sizeof host.text - used, i ? " %s" : "%s", names.items[i]);
    strings_clear(&names);
    return host.text;
}

const struct cgroup *host_cgroup(const char *name)
{
    const struct held *held;

    DL_FOREACH (host.held, held)
        if (held->cgroup->identity && strcmp(held->cgroup->identity->name, name) == 0)
            return held->cgroup;
    ck_abort_msg("no cgroup is called %s", name);
    return NULL;
}

Suite *unit_suite(void)
{
    Suite *suite = suite_create("cgroups");

    suite_add_tcase(suite, name_tests());
    suite_add_tcase(suite, mount_tests());
    suite_add_tcase(suite, selection_tests());
    suite_add_tcase(suite, change_tests());
    suite_add_tcase(suite, runtime_tests());
    suite_add_tcase(suite, runtime_file_tests());
    suite_add_tcase(suite, late_name_tests());
    suite_add_tcase(suite, container_tests());
    suite_add_tcase(suite, workload_tests());
    return suite;
}
