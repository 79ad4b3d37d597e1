#include "monitor/blame.h"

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
        while (chain->step <= 1 + IDENTITY_SUMS) {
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
    enum hook_number whole = number_table[sides->others].whole;
    uint64_t holds_culprit = ledger->mark += 2, holds_victim = holds_culprit + 1;
    struct frame_node *node = framer_node(ledger, victim), *other = framer_node(ledger, culprit);
    struct series *series;

    if (node && other) {
        ledger->framer.failed |= frame_blame(node, (struct frame_pair){other, time, kind}) < 0;
        node->own[whole] += whole ? time : 0;
    }
    CHAIN_FOR_EACH (series, ledger, culprit)
        series->mark = holds_culprit;
    CHAIN_FOR_EACH (series, ledger, victim) {
        add(ledger, series, series->mark == holds_culprit ? sides->self : sides->others, time);
        add(ledger, series, whole, time);
        series->mark = holds_victim;
    }
    CHAIN_FOR_EACH (series, ledger, culprit)
        if (series->mark == holds_culprit)
            add(ledger, series, sides->caused, time);
}
