#include "events/modifiers.h"

#include <string.h>

#define MAX_PRECISE 3

/* These steer how perf samples and reads, and mean nothing to a count. */
#define INERT "PSb"

static bool *flag_of(struct modifiers *modifiers, char letter)
{
    static const char letters[] = "ukhGHIDeW";
    bool *flags[] = {&modifiers->user,   &modifiers->kernel,    &modifiers->hypervisor,
                     &modifiers->guest,  &modifiers->host,      &modifiers->non_idle,
                     &modifiers->pinned, &modifiers->exclusive, &modifiers->weak};
    const char *found = strchr(letters, letter);

    return found ? flags[found - letters] : NULL;
}

int modifiers_parse(struct modifiers *modifiers, const char *letters, struct error *error)
{
    struct modifiers parsed = {0};

    for (const char *letter = letters; *letter; letter++) {
        bool *flag = flag_of(&parsed, *letter);

        if (strchr(INERT, *letter) || *letter == 'R')
            continue;
        if (flag && *flag)
            return error_set(error, EINVAL, "the modifier %c is given twice", *letter);
        if (flag)
            *flag = true;
        else if (*letter != 'p')
            return error_set(
                error, EINVAL,
                "unknown modifier in \"%.20s\"; there are u, k, h, G, H, I, D, e, W and "
                "p to ppp",
                letters);
        else if (++parsed.precise > MAX_PRECISE)
            return error_set(error, EINVAL, "the highest precision is ppp");
    }
    /* Only now is it clear that these are modifiers, and not a word that starts with R. */
    if (strchr(letters, 'R'))
        return error_set(error, ENOTSUP, "the modifier R needs sampling, and cannot be counted");
    *modifiers = parsed;
    return 0;
}

static void set_bits(const struct modifiers *modifiers, struct perf_event_attr *attr)
{
    if (modifiers->user || modifiers->kernel || modifiers->hypervisor) {
        attr->exclude_user = !modifiers->user;
        attr->exclude_kernel = !modifiers->kernel;
        attr->exclude_hv = !modifiers->hypervisor;
    }
    if (modifiers->guest || modifiers->host) {
        attr->exclude_guest = !modifiers->guest;
        attr->exclude_host = !modifiers->host;
    }
    if (modifiers->precise)
        attr->precise_ip = modifiers->precise;
    attr->exclude_idle |= modifiers->non_idle;
    attr->pinned |= modifiers->pinned;
    attr->exclusive |= modifiers->exclusive;
}

/* The kernel filters these by the mode of the interrupted code, apart from the clocks. */
static bool honours_exclude_user(const struct event_target *target)
{
    const struct perf_event_attr *attr = &target->attr;

    return attr->type == PERF_TYPE_BREAKPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && attr->config != PERF_COUNT_SW_CPU_CLOCK &&
            attr->config != PERF_COUNT_SW_TASK_CLOCK);
}

/* Tracepoints, and the probes that are built on them, look at exclude_kernel alone. */
static bool honours_exclude_kernel(const struct event_target *target)
{
    return honours_exclude_user(target) || target->attr.type == PERF_TYPE_TRACEPOINT ||
           (target->pmu && strcmp(target->pmu->name, "uprobe") == 0);
}

static const char *ignored_by(const struct modifiers *modifiers, const struct event_target *target)
{
    const struct perf_event_attr *attr = &target->attr;

    if (target->kind == PMU_CORE)
        return NULL;
    if (modifiers->hypervisor)
        return "h";
    if (attr->exclude_user && !honours_exclude_user(target))
        return "k";
    if ((attr->exclude_kernel || attr->exclude_hv) && !honours_exclude_kernel(target))
        return "u";
    if (attr->exclude_host || attr->exclude_guest)
        return attr->exclude_host ? "G" : "H";
    if (attr->exclude_idle)
        return "I";
    return attr->precise_ip ? "p" : NULL;
}

int modifiers_apply(const struct modifiers *modifiers, struct event_target *target,
                    struct error *error)
{
    set_bits(modifiers, &target->attr);

    const char *ignored = ignored_by(modifiers, target);
    if (!ignored)
        return 0;
    /* Only a software event is the same on every machine. */
    return error_set(error, target->attr.type == PERF_TYPE_SOFTWARE ? EINVAL : ENOTSUP,
                     "the %s PMU would ignore or refuse the modifier %s on this event; remove it",
                     target->pmu ? target->pmu->name : "kernel's", ignored);
}
