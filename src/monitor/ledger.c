#include "monitor/ledger.h"

#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

#include "monitor/accounts.h"
#include "monitor/blame.h"

static void on_release(void *context, void *owner)
{
    account_let_go(context, owner);
}

static void add_row(struct ledger *ledger, struct series *series, const uint64_t *growth)
{
    uint64_t *row = ledger_row(ledger, series);

    for (size_t slot = 0; slot < ledger->plan->core.width; slot++)
        row[slot] += growth[slot];
}

static void add_to_account(struct ledger *ledger, struct account *account, const uint64_t *growth)
{
    if (account->series)
        add_row(ledger, account->series, growth);
    for (size_t i = 0; i < ACCOUNT_SUMS; i++)
        if (account->sums[i])
            add_row(ledger, account->sums[i], growth);
}

/* Where the growth includes that of descendants, it is taken from the parent's own. */
static void add_to_frame(struct ledger *ledger, struct account *account, const uint64_t *growth,
                         const uint64_t *numbers)
{
    struct frame_node *node = framer_node(ledger, account);
    struct frame_node *parent = node && ledger->engine->ops->inclusive ? node->parent : NULL;

    for (int number = 0; node && number < NUMBER_COUNT; number++) {
        int slot = ledger->slots[number];
        uint64_t amount = numbers ? numbers[number] : slot < 0 ? 0 : growth[slot];

        node->own[number] += amount;
        if (parent)
            parent->own[number] -= amount;
    }
}

/* Raw numbers go up the tree, and each series is scaled by itself: a short slice is wholly
 * counted or wholly missed, so its own times say little. */
static void on_charge(void *context, void *owner, const uint64_t *growth, const uint64_t *numbers)
{
    struct ledger *ledger = context;
    bool inclusive = ledger->engine->ops->inclusive;

    add_to_frame(ledger, owner, growth, numbers);
    for (struct account *account = owner; account; account = inclusive ? NULL : account->above) {
        account_relate(ledger, account);
        add_to_account(ledger, account, growth);
        if (account->pod)
            add_to_account(ledger, account->pod, growth);
    }
}

static void on_detail(void *context, void *owner, const struct frame_detail *detail)
{
    struct ledger *ledger = context;
    struct frame_node *node = framer_node(ledger, owner);

    ledger->framer.failed |= node && frame_add_detail(node, detail) < 0;
}

static void on_cpu_done(void *context, int cpu)
{
    struct ledger *ledger = context;
    const struct series_shape *shape = &ledger->cgroup_shape;

    for (struct series *series = TAKE(ledger->touched); series; series = series->next_touched) {
        scaling_add(shape->row, series_counts(shape, series, 0), series->row);
        if (shape->parts > 1)
            scaling_add(shape->row, series_counts(shape, series, (size_t)cpu + 1), series->row);
        series->touched = false;
    }
}

static struct series *find_socket(struct ledger *ledger, int socket)
{
    struct identity fields = {.title = fields.name};
    struct series *known;

    snprintf(fields.name, sizeof fields.name, "socket%d", socket);
    DL_FOREACH (ledger->sockets, known)
        if (strcmp(known->identity->name, fields.name) == 0)
            return known;

    AUTO_FREE struct series *series = series_new(&ledger->socket_shape, ledger->interval_start);
    if (!series || !(series->identity = identity_new(&fields)))
        return NULL;
    series->members = 1;
    DL_APPEND(ledger->sockets, series);
    return TAKE(series);
}

static void on_lose(void *context, void *owner, const struct plan_group *group, const char *cause)
{
    struct ledger *ledger = context;
    struct group_losses *losses = &ledger->losses[group->index];

    if (cause && !losses->told)
        log_warning(ledger->log, "%s is not sent while counts are missing: %s", group->name, cause);
    losses->told |= cause != NULL;
    losses->for_some = true;
    losses->for_all |= !owner;
    ledger->loss_count++;
    for (struct account *account = owner; account; account = account->pod) {
        if (account->series)
            account->series->lost[group->index] = true;
        for (size_t i = 0; i < ACCOUNT_SUMS; i++)
            if (account->sums[i])
                account->sums[i]->lost[group->index] = true;
    }
}

static void on_charge_socket(void *context, int socket, const uint64_t *growth)
{
    struct ledger *ledger = context;
    const struct series_shape *shape = &ledger->socket_shape;
    struct series *series = find_socket(ledger, socket);

    ROW_FOR_EACH_GROUP (group, shape->row) {
        if (!series)
            on_lose(ledger, NULL, group, NULL);
        else if (growth[group->times] > 0)
            series->present[group - shape->row->groups] = true;
    }
    if (series)
        scaling_add(shape->row, series_counts(shape, series, 0), growth);
}

static void on_stamp(void *context, void *owner, uint64_t time)
{
    const struct account *account = owner;

    (void)context;
    account->series->read_at = time;
    for (size_t i = 0; i < ACCOUNT_SUMS; i++)
        if (account->sums[i])
            account->sums[i]->read_at = time;
}

struct growth_sink ledger_sink(struct ledger *ledger)
{
    return (struct growth_sink){on_charge, on_charge_socket, blame_pair, on_detail, on_cpu_done,
                                on_stamp,  on_lose,          on_release, ledger};
}

int ledger_init(struct ledger *ledger, const struct plan *plan, const struct machine *machine,
                const struct options *options, const struct log *log)
{
    size_t parts = options->per_cpu ? (size_t)machine->cpu_limit + 1 : 1;
    size_t metrics = MAX(plan->metrics[SCOPE_CGROUP].count, plan->metrics[SCOPE_ROOT].count);

    ledger->plan = plan;
    ledger->log = log;
    ledger->cgroup_shape =
        (struct series_shape){&plan->core, parts, plan->cgroup_counts.count + metrics};
    ledger->socket_shape = (struct series_shape){
        &plan->uncore, 1, plan->socket_counts.count + plan->metrics[SCOPE_SOCKET].count};
    ledger->index.shape = &ledger->cgroup_shape;
    ledger->index.max_sent = options->max_cgroups;
    memset(ledger->slots, -1, sizeof ledger->slots);
    for (unsigned slot = 0; slot < plan->core.counter_count; slot++)
        if (plan->core.counters[slot].number)
            ledger->slots[plan->core.counters[slot].number] = (int)slot;
    for (int kind = 0; kind < BLAME_KIND_COUNT; kind++)
        if (ledger->slots[blame_table[kind].others] >= 0)
            ledger->culprits = options->culprits;
    ledger->losses = calloc(plan->group_count + 1, sizeof *ledger->losses);
    return ledger->losses ? 0 : -ENOMEM;
}

void ledger_clear(struct ledger *ledger)
{
    struct account *account, *next_account;
    struct series *series, *next;

    series_index_clear(&ledger->index);
    DL_FOREACH_SAFE (ledger->accounts, account, next_account)
        account_free(account);
    DL_FOREACH_SAFE (ledger->sockets, series, next)
        series_free(series);
    framer_clear(&ledger->framer);
    free(ledger->losses);
}

static void begin_interval(struct ledger *ledger, uint64_t now)
{
    ledger->interval_start = now;
    for (size_t i = 0; i < ledger->plan->group_count; i++)
        ledger->losses[i].for_all = ledger->losses[i].for_some = false;
    ledger->loss_count = 0;
    framer_reset(&ledger->framer);
}

void ledger_restart(struct ledger *ledger, uint64_t now)
{
    struct series *series;

    DL_FOREACH (ledger->index.active, series)
        series_restart(&ledger->cgroup_shape, series, now);
    DL_FOREACH (ledger->sockets, series)
        series_restart(&ledger->socket_shape, series, now);
    frame_free(framer_take(ledger, &(struct frame){0}, false));
    begin_interval(ledger, now);
}

void ledger_fill(struct ledger *ledger)
{
    struct series *series;

    DL_FOREACH (ledger->index.active, series) {
        series_prefetch(&ledger->cgroup_shape, series);
        series_fill(&ledger->cgroup_shape, series);
    }
    DL_FOREACH (ledger->sockets, series)
        series_fill(&ledger->socket_shape, series);
}

void ledger_reset(struct ledger *ledger, uint64_t now)
{
    struct series *series;

    series_index_reset(&ledger->index, now);
    DL_FOREACH (ledger->sockets, series)
        series_reset(&ledger->socket_shape, series, true, now);
    begin_interval(ledger, now);
}
