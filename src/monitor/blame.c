#include "monitor/blame.h"

#include <sys/param.h>
#include <utlist.h>

#include "events/numbers.h"
#include "monitor/accounts.h"

/* The series that an account adds to, the narrowest first. */
struct series_chain {
    struct ledger *ledger;
    struct account *account;
    unsigned step;
};

/* An account's own sums, or for a container outside its pod's cgroup that pod and its sums. */
static struct series *sum_of(const struct account *account, unsigned index)
{
    if (index == 0)
        return account->pod ? account->pod->series : NULL;
    return (account->pod ?: account)->sums[index - 1];
}

static struct series *chain_next(struct series_chain *chain)
{
    for (; chain->account; chain->account = chain->account->above, chain->step = 0) {
        struct account *account = chain->account;

        account_relate(chain->ledger, account);
        while (chain->step <= ENGINE_SUMS) {
            unsigned step = chain->step++;
            struct series *series = step ? sum_of(account, step - 1) : account->series;

            if (series)
                return series;
        }
    }
    return NULL;
}

#define CHAIN_FOR_EACH(each, ledger, first)                                                        \
    for (struct series_chain chain_ = {ledger, first, 0}; ((each) = chain_next(&chain_));)

static void add(struct ledger *ledger, struct series *series, enum hook_number number,
                uint64_t time)
{
    if (ledger->slots[number] >= 0)
        ledger_row(ledger, series)[ledger->slots[number]] += time;
}

void blame_pair(void *context, void *victim, void *culprit, enum blame_kind kind, uint64_t time)
{
    struct ledger *ledger = context;
    const struct blame_sides *sides = &blame_table[kind];
    uint64_t holds_culprit = ledger->mark += 2, holds_victim = holds_culprit + 1;
    struct frame_node *node = framer_node(ledger, victim), *other = framer_node(ledger, culprit);
    struct series *series;

    if (node && other)
        ledger->framer.failed |= frame_blame(node, (struct frame_pair){other, time, kind}) < 0;
    CHAIN_FOR_EACH (series, ledger, culprit)
        series->mark = holds_culprit;
    CHAIN_FOR_EACH (series, ledger, victim) {
        add(ledger, series, series->mark == holds_culprit ? sides->self : sides->others, time);
        series->mark = holds_victim;
    }
    CHAIN_FOR_EACH (series, ledger, culprit)
        if (series->mark == holds_culprit)
            add(ledger, series, sides->caused, time);
}

/* The engine has booked both sides of this time to all their series, and this one holds both. */
static void take_back(struct ledger *ledger, struct series *series, uint64_t time)
{
    add(ledger, series, NUMBER_WAIT_SELF, time);
    add(ledger, series, NUMBER_WAIT_OTHERS, -time);
    add(ledger, series, NUMBER_WAIT_CAUSED, -time);
}

/* The nearest account from this one up that adds to any sum, or NULL. */
static const struct account *sum_member(struct ledger *ledger, struct account *account)
{
    for (; account; account = account->above) {
        account_relate(ledger, account);
        for (unsigned i = 0; i < ENGINE_SUMS; i++)
            if (sum_of(account, i))
                return account;
    }
    return NULL;
}

void blame_meet(void *context, void *owner, uint64_t within, const uint64_t *within_sum)
{
    struct ledger *ledger = context;
    const struct account *member = sum_member(ledger, owner);

    for (struct account *account = owner; within && account; account = account->above)
        if (account->series)
            take_back(ledger, account->series, within);
    for (unsigned i = 0; member && i < ENGINE_SUMS; i++)
        if (within_sum[i] && sum_of(member, i))
            take_back(ledger, sum_of(member, i), within_sum[i]);
}

void blame_place_cgroups(struct ledger *ledger)
{
    struct account *account;

    if (!ledger->engine->ops->place)
        return;
    DL_FOREACH (ledger->accounts, account) {
        const struct account *member = account->cgroup ? sum_member(ledger, account) : NULL;
        struct cgroup_place place = {0};

        if (!account->cgroup || !account->above)
            continue;
        place.above = account->above->tracked;
        for (const struct cgroup *cgroup = account->cgroup; cgroup->parent; cgroup = cgroup->parent)
            place.depth++;
        for (unsigned i = 0; member && i < ENGINE_SUMS; i++)
            place.sums[i] = (uint32_t)((uintptr_t)sum_of(member, i) >> 4);
        ledger->engine->ops->place(ledger->engine, account->tracked, &place);
    }
}
