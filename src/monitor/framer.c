#include "monitor/framer.h"

#include <utlist.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "monitor/accounts.h"

/* Past this many nodes in a frame, cgroups that are gone count in their parents. */
#define MOST_NODES 16384

void framer_reset(struct framer *framer)
{
    frame_free(TAKE(framer->interval));
}

void framer_clear(struct framer *framer)
{
    frame_free(TAKE(framer->open));
    framer_reset(framer);
}

static bool is_in_frame(const struct framer *framer, const struct account *account)
{
    return account->node && account->frame_serial == framer->serial;
}

static struct frame_node *sum_node(struct frame *frame, const struct series *sum)
{
    uint64_t hash = XXH3_64bits(sum->identity->name, strlen(sum->identity->name));

    return frame_describe(frame, &(struct frame_who){.id = hash | 1ULL << 63,
                                                     .identity = sum->identity,
                                                     .is_selected = true,
                                                     .is_sent = true,
                                                     .has_children = true});
}

static struct frame_node *describe(struct ledger *ledger, struct account *account)
{
    struct framer *framer = &ledger->framer;

    account_relate(ledger, account);
    struct frame_node *parent = account->above ? framer_node(ledger, account->above) : NULL;
    struct frame_node *pod = account->pod ? framer_node(ledger, account->pod) : NULL;
    if (account->above && !parent)
        return NULL;
    if (!account->cgroup && HASH_COUNT(framer->open->by_id) >= MOST_NODES)
        return parent;

    account->who.has_children |= account->cgroup && cgroup_has_children(account->cgroup);
    account->who.is_sent = account->series && account->series->published;
    struct frame_node *node = frame_describe(framer->open, &account->who);
    if (!node)
        return NULL;
    node->parent = parent;
    node->pod = pod;
    if (parent)
        parent->who.has_children = true;
    for (size_t i = 0; i < IDENTITY_SUMS; i++)
        if (account->sums[i] && !(node->sums[i] = sum_node(framer->open, account->sums[i])))
            return NULL;
    account->frame_serial = framer->serial;
    return account->node = node;
}

struct frame_node *framer_node(struct ledger *ledger, struct account *account)
{
    struct framer *framer = &ledger->framer;

    if (!framer->is_on)
        return NULL;
    if (is_in_frame(framer, account))
        return account->node;
    framer->open = framer->open ?: frame_new();

    struct frame_node *node = framer->open ? describe(ledger, account) : NULL;
    framer->failed |= !node;
    return node;
}

/* A container goes by its path until its name comes. */
int framer_identify(struct ledger *ledger, struct account *account, const struct cgroup *cgroup)
{
    struct frame_who *who = &account->who;

    if (!ledger->framer.is_on)
        return 0;
    if (cgroup->own) {
        identity_hold(cgroup->own);
        identity_let_go(who->identity);
        who->identity = cgroup->own;
    }
    who->identity = who->identity ?: identity_new(&(struct identity){.path = cgroup->path});
    who->path = who->path ?: strdup(cgroup->path);
    if (!who->identity || !who->path)
        return -ENOMEM;
    who->id = cgroup->id;
    who->is_selected = cgroup->identity != NULL;
    who->is_ignored = cgroup->is_ignored;
    /* Its ancestors may be gone by now, so only its own node is renewed. */
    if (is_in_frame(&ledger->framer, account)) {
        who->has_children |= account->node->who.has_children;
        who->is_sent = account->series && account->series->published;
        frame_describe(ledger->framer.open, who);
        for (size_t i = 0; i < IDENTITY_SUMS; i++)
            if (account->sums[i])
                account->node->sums[i] = sum_node(ledger->framer.open, account->sums[i]);
    }
    return 0;
}

struct frame *framer_take(struct ledger *ledger, const struct frame *span, bool lists_all)
{
    struct framer *framer = &ledger->framer;
    struct account *account;

    DL_FOREACH (lists_all ? ledger->accounts : NULL, account)
        if (account->cgroup)
            framer_node(ledger, account);
    AUTO(frame_free) struct frame *frame = TAKE(framer->open) ?: frame_new();
    bool is_whole = framer->is_on && !framer->failed;

    framer->serial++;
    framer->failed = false;
    if (!frame || frame_seal(frame) < 0)
        return NULL;
    memcpy(frame, span, offsetof(struct frame, nodes));
    frame->measured = is_whole ? span->measured : 0;
    return TAKE(frame);
}

void framer_keep(struct framer *framer, const struct frame *frame)
{
    framer->interval = framer->interval ?: frame_new();
    if (framer->interval && frame_add(framer->interval, frame) < 0)
        framer_reset(framer);
}

const struct frame *framer_interval(struct framer *framer, const struct frame *last)
{
    if (!framer->interval)
        return last;
    framer_keep(framer, last);
    return framer->interval && frame_seal(framer->interval) == 0 ? framer->interval : NULL;
}
