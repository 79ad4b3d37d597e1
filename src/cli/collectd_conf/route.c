#include "cli/collectd_conf/route.h"

#include <regex.h>
#include <string.h>

#include "config/options.h"

/* Chains that jump in a circle, or to each other very often, are given the benefit of the doubt. */
#define MOST_JUMPS 1000

/* Sets of what may happen. */
enum {
    MATCHES = 1,
    MISSES = 2,
    GOES_ON = 1,
    RETURNS = 2,
    STOPS = 4,
};

struct route {
    const struct outline *outline;
    const struct loaded_plugins *loaded;
    const char *plugin, *type; /* NULL once a target may have changed them */
    unsigned jumps;
    bool written;
};

static unsigned run_chain(struct route *route, const char *name);

/* `name` is "PLUGIN" or "PLUGIN/NODE", or NULL for all writers. */
static void write_to(struct route *route, const char *name)
{
    const struct loaded_plugin *plugin =
        name ? loaded_find(route->loaded, name, strcspn(name, "/.")) : NULL;

    /* Scripts give their writers names of their own. */
    route->written |= !name || (plugin && plugin->can_write && plugin->configured) ||
                      (!plugin && (loaded_find(route->loaded, "perl", 4) ||
                                   loaded_find(route->loaded, "java", 4)));
}

static unsigned match_field(const char *field, const char *text)
{
    regex_t pattern;

    if (!field || regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB) != 0)
        return MATCHES | MISSES;

    bool found = regexec(&pattern, field, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found ? MATCHES : MISSES;
}

static unsigned both(unsigned first, unsigned second)
{
    return (first & second & MATCHES) | ((first | second) & MISSES);
}

static unsigned run_match(const struct route *route, const struct conf_line *match)
{
    unsigned outcome = MATCHES;
    bool invert = false;

    if (!line_says(match, "Match", "regex"))
        return MATCHES | MISSES;
    BLOCK_FOR_EACH (line, match) {
        const char *field = line_says(line, "Plugin", NULL) ? route->plugin
                            : line_says(line, "Type", NULL) ? route->type
                                                            : NULL;

        if (line_says(line, "Invert", NULL))
            invert = options_boolean(line_value(line)) > 0;
        else
            outcome = both(outcome, match_field(field, line_value(line)));
    }
    return invert && outcome != (MATCHES | MISSES) ? outcome ^ (MATCHES | MISSES) : outcome;
}

static unsigned run_target(struct route *route, const struct conf_line *target)
{
    if (line_says(target, "Target", "stop"))
        return STOPS;
    if (line_says(target, "Target", "return"))
        return RETURNS;
    if (line_says(target, "Target", "jump"))
        return target->inner ? run_chain(route, line_value(target + 1)) : GOES_ON;
    if (line_says(target, "Target", "write") || line_says(target, "Target", "perf_write") ||
        line_says(target, "Target", "perf_copy")) {
        if (!target->inner)
            write_to(route, NULL);
        BLOCK_FOR_EACH (line, target)
            for (size_t i = 0; line_says(line, "Plugin", NULL) && i < line->statement.values.count;
                 i++)
                write_to(route, line->statement.values.items[i]);
        return GOES_ON;
    }
    if (!line_says(target, "Target", "notification") && !line_says(target, "Target", "scale"))
        route->plugin = route->type = NULL;
    return GOES_ON;
}

static unsigned run_targets(struct route *route, const struct conf_line *block, unsigned outcome)
{
    BLOCK_FOR_EACH (line, block)
        if ((outcome & GOES_ON) && line_says(line, "Target", NULL))
            outcome = (outcome & ~GOES_ON) | run_target(route, line);
    return outcome;
}

static unsigned run_rule(struct route *route, const struct conf_line *rule)
{
    unsigned match = MATCHES;

    BLOCK_FOR_EACH (line, rule)
        if (line_says(line, "Match", NULL))
            match = both(match, run_match(route, line));
    return (match & MATCHES ? run_targets(route, rule, GOES_ON) : 0) |
           (match & MISSES ? GOES_ON : 0);
}

/* Blocks of one name are one chain, whose rules all come before its default targets. */
static unsigned run_chain(struct route *route, const char *name)
{
    unsigned outcome = GOES_ON;

    route->written |= ++route->jumps > MOST_JUMPS;
    if (route->written)
        return STOPS;
    OUTLINE_FOR_EACH (chain, route->outline)
        if (line_says(chain, "Chain", name))
            BLOCK_FOR_EACH (rule, chain)
                if ((outcome & GOES_ON) && line_says(rule, "Rule", NULL))
                    outcome = (outcome & ~GOES_ON) | run_rule(route, rule);
    OUTLINE_FOR_EACH (chain, route->outline)
        if (line_says(chain, "Chain", name))
            outcome = run_targets(route, chain, outcome);
    return (outcome & STOPS) | (outcome & (GOES_ON | RETURNS) ? GOES_ON : 0);
}

bool route_may_reach_writer(const struct outline *outline, const struct loaded_plugins *loaded,
                            const char *plugin, const char *type)
{
    struct route route = {outline, loaded, plugin, type, 0, false};
    const char *last = outline_option(outline, "PostCacheChain", "PostCache");
    const struct conf_line *chain = outline_find(outline, "Chain", last);

    if (!(run_chain(&route, outline_option(outline, "PreCacheChain", "PreCache")) & GOES_ON))
        return route.written;
    if (!chain || !chain->inner)
        return true;
    run_chain(&route, "perf_copies");
    run_chain(&route, last);
    return route.written;
}
