/* Names the cgroups under a HostRoot again and again, failing each allocation in turn, and prints
 * the names of each run that got as far as a tree. Usage: faults-containers ROOT */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "cgroups/tree_node.h"
#include "inject.h"

static int on_wanted(void *context, struct cgroup *cgroup)
{
    (void)context, (void)cgroup;
    return 0;
}

static int on_named(void *context, struct cgroup *cgroup)
{
    (void)context;
    if (cgroup->state == CGROUP_NAMED)
        printf("%s ", cgroup->identity->name);
    for (size_t i = 0; cgroup->state == CGROUP_NAMED && i < IDENTITY_SUMS; i++)
        if (cgroup->sums[i])
            printf("%s ", cgroup->sums[i]->name);
    return 0;
}

static void on_dropped(void *context, struct cgroup *cgroup)
{
    (void)context, (void)cgroup;
}

static void run(const struct options *options, unsigned number)
{
    static const struct cgroup_listener listener = {on_wanted, on_named, on_dropped,
                                                    .context = NULL};
    AUTO(cgroup_tree_free) struct cgroup_tree *tree = NULL;
    struct error error;

    inject_plan(number);
    inject_enable(true);
    if (cgroup_tree_new(&tree, options, &listener, &silent_log, &error) == 0) {
        cgroup_tree_watch(tree);
        cgroup_tree_scan(tree, 0, &error);
        inject_enable(false);
        /* A search that could not be started takes one more update. */
        cgroup_tree_update(tree, SECOND);
        finder_wait(tree->finder);
        cgroup_tree_update(tree, 60 * SECOND);
        putchar('\n');
    }
    inject_enable(false);
}

/* The threads that look for names free their own memory as they end. */
static long blocks_at_rest(void)
{
    struct stat threads;

    while (stat("/proc/self/task", &threads) == 0 && threads.st_nlink > 3)
        usleep(100);
    return inject_live_blocks();
}

static void *do_nothing(void *context)
{
    return context;
}

/* The C library keeps a block with the stack of each thread that it has had at one time. */
static void keep_stacks(void)
{
    pthread_t threads[4];

    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        if (pthread_create(&threads[i], NULL, do_nothing, NULL) != 0)
            errx(2, "cannot start a thread");
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **arguments)
{
    static struct options options;
    unsigned number = 0;

    if (count != 2 || !inject_setup(FAULT_ALLOCATION))
        errx(2, "usage: faults-containers ROOT");
    options_init(&options);
    options.host_root = arguments[1];
    keep_stacks();
    /* The C library keeps a few blocks from their first use. */
    run(&options, 0);
    do {
        long blocks = blocks_at_rest();

        run(&options, ++number);
        if (blocks_at_rest() > blocks)
            errx(1, "memory leaks with failure %u, in %s", number, inject_victim());
    } while (inject_victim());
    return 0;
}
