#include "plugin/chains.h"

/* collectd can only append to a chain, where an earlier "stop" would hide values from our rule. To
 * move the rule up, these repeat two structures of collectd 5.12's src/daemon/filter_chain.c. */
struct chain_rule {
    char name[DATA_MAX_NAME_LEN];
    void *matches, *targets;
    struct chain_rule *next;
};

struct chain_head {
    char name[DATA_MAX_NAME_LEN];
    struct chain_rule *rules;
    void *targets;
};

/* Appends a rule with that target to the chain, or nothing for NULL. */
static int extend(const char *option, const char *name)
{
    oconfig_value_t names[] = {{{(char *)global_option_get(option)}, OCONFIG_TYPE_STRING},
                               {{(char *)name}, OCONFIG_TYPE_STRING}};
    oconfig_item_t target = {.key = "Target", .values = &names[1], .values_num = 1};
    oconfig_item_t rule = {.key = "Rule", .children = &target, .children_num = 1};

    return fc_configure(&(oconfig_item_t){.key = "Chain",
                                          .values = names,
                                          .values_num = 1,
                                          .children = &rule,
                                          .children_num = name != NULL});
}

static struct chain_head *find(const char *option)
{
    return (struct chain_head *)fc_chain_get_by_name(global_option_get(option));
}

void chains_provide(const char *option)
{
    extend(option, NULL);
}

bool chains_is_empty(const char *option)
{
    const struct chain_head *chain = find(option);

    return !chain || (!chain->rules && !chain->targets);
}

bool chains_put_first(const char *option, const char *name, chain_target *target)
{
    struct chain_head *chain = find(option);

    if (!chain || fc_register_target(name, (target_proc_t){.invoke = target}) != 0)
        return false;

    struct chain_rule *others = chain->rules;
    chain->rules = NULL;
    /* This fails only for lack of memory, and then frees the chain. */
    if (extend(option, name) != 0 || !chain->rules)
        return false;
    chain->rules->next = others;
    return true;
}
