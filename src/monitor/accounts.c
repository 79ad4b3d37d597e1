#include "monitor/accounts.h"

#include <utlist.h>

DEFINE_AUTO(struct account, account_free)

static void refuse(struct ledger *ledger, const struct cgroup *cgroup, const struct error *error)
{
    if (!ledger->refusal.code && cgroup->parent)
        log_warning(ledger->log,
                    "%.200s and perhaps other cgroups count only in their ancestors: %s",
                    cgroup->path, error->message);
    ledger->refusal = *error;
}

static int on_wanted(void *context, struct cgroup *cgroup)
{
    struct ledger *ledger = context;
    struct engine *engine = ledger->engine;
    AUTO(account_free) struct account *account = calloc(1, sizeof *account);
    struct series *series =
        cgroup->is_extra ? NULL : series_index_open(&ledger->index, ledger->interval_start, 0);
    struct error error;
    int result =
        account && (series || cgroup->is_extra) && !framer_identify(ledger, account, cgroup)
            ? engine->ops->track(engine, cgroup, account, &account->tracked, &error)
            : error_oom(&error);

    if (result < 0) {
        if (series)
            series_index_discard(&ledger->index, series);
        if (result != -ESTALE && !cgroup->is_extra)
            refuse(ledger, cgroup, &error);
        return result;
    }
    if (series)
        series->counted_from = account->tracked->since;
    account->series = series;
    account->cgroup = cgroup;
    account->holders = 2;
    ledger->generation++;
    account_relate(ledger, account);
    DL_APPEND(ledger->accounts, account);
    cgroup->user = TAKE(account);
    return 0;
}

/* What has been sent under a container's id stays there, or the sum of its kind would have it
 * twice. All else goes with the container to its name. */
static int change_series(struct ledger *ledger, struct account *account,
                         const struct identity *identity)
{
    struct series_index *index = &ledger->index;
    struct series *old = account->series;
    bool moves = !old->published && old->members == 1;
    struct series *counted = moves ? old : series_index_open(index, ledger->interval_start, 0);
    struct series *series =
        counted && identity ? series_index_join(index, identity, counted) : counted;

    if (counted && series != counted && (series || !moves))
        series_index_discard(index, counted);
    if (!series)
        return -ENOMEM;
    if (!moves)
        series_index_leave(index, old);
    account->series = series;
    return 0;
}

static int join_series(struct ledger *ledger, struct account *account, const struct cgroup *cgroup)
{
    const struct identity *old = account->series->identity, *identity = cgroup->identity;
    bool changes = old && identity ? strcmp(old->name, identity->name) != 0 : old != identity;

    for (size_t i = 0; i < ACCOUNT_SUMS; i++) {
        if (!cgroup->sums[i] || account->sums[i])
            continue;
        account->sums[i] = series_index_join(&ledger->index, cgroup->sums[i], account->series);
        if (!account->sums[i])
            return -ENOMEM;
        series_index_publish(&ledger->index, account->sums[i]);
    }
    if (changes && change_series(ledger, account, identity) < 0)
        return -ENOMEM;
    account->series->is_root = !cgroup->parent;
    if (cgroup->state == CGROUP_NAMED)
        series_index_publish(&ledger->index, account->series);
    return 0;
}

static int on_named(void *context, struct cgroup *cgroup)
{
    struct ledger *ledger = context;
    struct account *account = cgroup->user;

    if (account->series && cgroup->is_extra)
        series_index_leave(&ledger->index, TAKE(account->series));
    return (account->series ? join_series(ledger, account, cgroup) : 0)
               ?: framer_identify(ledger, account, cgroup);
}

static void on_dropped(void *context, struct cgroup *cgroup)
{
    struct ledger *ledger = context;
    struct account *account = cgroup->user;

    account_relate(ledger, account);
    account->cgroup = NULL;
    account->who.is_removed = true;
    framer_identify(ledger, account, cgroup);
    ledger->generation++;
    ledger->engine->ops->untrack(ledger->engine, account->tracked);
}

static void on_forgotten(void *context, struct cgroup *cgroup)
{
    account_let_go(context, TAKE(cgroup->user));
}

static void withhold(struct ledger *ledger, const struct identity *identity)
{
    struct series *series = identity ? series_index_find(&ledger->index, identity->name) : NULL;

    if (series && !series->idle)
        series->partial = true;
}

static void on_missed(void *context, const struct cgroup *pod)
{
    struct ledger *ledger = context;

    if (pod->user)
        withhold(ledger, pod->identity);
    for (size_t i = 0; i < ACCOUNT_SUMS; i++)
        withhold(ledger, pod->sums[i]);
}

static enum name_standing on_recall(void *context, const struct identity *identity)
{
    const struct ledger *ledger = context;

    return series_index_recall(&ledger->index, identity);
}

struct cgroup_listener accounts_listener(struct ledger *ledger)
{
    return (struct cgroup_listener){on_wanted, on_named,  on_dropped, on_forgotten,
                                    on_missed, on_recall, ledger};
}
