/* Tells from the stack of a stalled task what it is stalled for. */
#pragma once

#include "counters/bpf/loader.h"

struct stall_site {
    enum hook_number number; /* stall-time, or one of its parts */
    char function[DETAIL_NAME_SIZE];
};

/* `names` are the functions, the innermost first, and `callee` is the scheduler's function that the
 * first has called. `number` is what the task's flags say. */
struct stall_site stall_classify(const char *const *names, size_t count, const char *callee,
                                 enum hook_number number);

/* Starts as zeros. */
struct stack_cache {
    struct known_stack *stacks;
};

void stacks_clear(struct stack_cache *cache);

/* For a pair with PAIR_STACK. The function is empty if its stack is not known. */
struct stall_site stacks_find(struct stack_cache *cache, const struct hook *hook,
                              const struct hook_pair *pair);
