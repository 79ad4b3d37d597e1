/* What one account holds on to. accounts.c opens and closes them as cgroups come and go. */
#include <utlist.h>

#include "monitor/accounts.h"

void account_free(struct account *account)
{
    identity_let_go(account->who.identity);
    free((char *)account->who.path);
    free(account);
}

void account_let_go(struct ledger *ledger, struct account *account)
{
    if (!account || --account->holders > 0)
        return;
    for (size_t i = 0; i < ACCOUNT_SUMS; i++)
        if (account->sums[i])
            series_index_leave(&ledger->index, account->sums[i]);
    if (account->series)
        series_index_leave(&ledger->index, account->series);
    account_let_go(ledger, account->pod);
    DL_DELETE(ledger->accounts, account);
    account_free(account);
}

void account_relate(struct ledger *ledger, struct account *account)
{
    const struct cgroup *cgroup = account->cgroup;

    if (!cgroup || account->generation == ledger->generation)
        return;
    const struct cgroup *above = cgroup_used_above(cgroup);
    account->above = above ? above->user : NULL;
    account->generation = ledger->generation;
    /* A pod that had to wait for room comes back with a new account. */
    if (cgroup->pod && cgroup->pod->user && cgroup->pod->user != account->pod) {
        account_let_go(ledger, account->pod);
        account->pod = cgroup->pod->user;
        account->pod->holders++;
    }
}
