/* Linked into the command, this makes software groups take the path of hardware ones, which have
 * their times read at each switch. That path can then be timed on a machine with no PMU. */
#include "plan/plan.h"

__typeof__(plan_make) real_plan_make __asm__("__real_plan_make");
__typeof__(plan_make) timed_plan_make __asm__("__wrap_plan_make");

int timed_plan_make(struct plan **plan, const struct machine *machine,
                    const struct options *options, const struct plan_judge *judge,
                    const struct log *log, struct error *error)
{
    int result = real_plan_make(plan, machine, options, judge, log, error);

    for (size_t i = 0; result == 0 && i < (*plan)->group_count; i++)
        (*plan)->groups[i].can_multiplex = true;
    return result;
}
