#include "monitor/follow.h"

void follow_start(const struct follower *follower)
{
    if (!follower->engine->ops->take_notices)
        cgroup_tree_watch(follower->tree);
}

int follow_fd(const struct follower *follower)
{
    struct engine *engine = follower->engine;

    return engine->ops->take_notices ? engine->notices_fd : cgroup_tree_fd(follower->tree);
}

static void take_notice(void *context, const struct cgroup_notice *notice)
{
    struct follower *follower = context;

    if (notice->change == CHANGE_MADE)
        cgroup_tree_add(follower->tree, notice->id, notice->parent_id, notice->name, notice->time);
    else if (notice->change == CHANGE_REMOVED)
        cgroup_tree_remove(follower->tree, notice->id, notice->time);
    else
        follower->scan_due = true;
}

/* Returns whether the engine asks to be collected early. */
static bool pass_on(struct follower *follower)
{
    struct engine *engine = follower->engine;
    uint64_t now = machine_now(follower->machine);
    struct error ignored;

    if (engine->ops->take_notices)
        engine->ops->take_notices(engine, take_notice, follower);
    else
        cgroup_tree_notice(follower->tree, now);
    if (follower->scan_due)
        follower->scan_due = cgroup_tree_scan(follower->tree, now, &ignored) < 0;
    return engine->ops->settle(engine);
}

void follow_cgroups(struct follower *follower)
{
    if (pass_on(follower))
        follow_and_collect(follower, COLLECT_EARLY);
}

uint64_t follow_and_collect(struct follower *follower, enum collection kind)
{
    counters_cut(follower->counters, kind == COLLECT_SAMPLE);
    uint64_t now = machine_now(follower->machine);
    /* Every cgroup that ran before the cut has its notice in the queue by now. */
    pass_on(follower);
    if (kind == COLLECT_INTERVAL) {
        cgroup_tree_update(follower->tree, now);
        pass_on(follower);
    }
    counters_collect(follower->counters);
    return now;
}
