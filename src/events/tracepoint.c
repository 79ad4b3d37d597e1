#include "events/tracepoint.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "events/source.h"
#include "machine/folder.h"

#define NAME_SIZE (2 * NAME_MAX + 2)

/* A pass over the tracepoints that match two globs. */
struct walk {
    char events[PATH_MAX]; /* tracefs's folder */
    const char *systems, *names;
    int (*visit)(const struct walk *walk, const char *system, const char *event);
    void *context;
    struct error *error;
};

bool tracepoint_is_name(const char *name)
{
    const char *colon = name ? strchr(name, ':') : NULL;

    return colon && colon > name && colon[1] && !strchr(colon + 1, ':') && !strchr(name, '/') &&
           strlen(name) < NAME_SIZE && !spec_probe_place(name);
}

/* Returns 0, or the errno of the usual place. */
static int find_tracefs(struct walk *walk, const char *root)
{
    int result = file_path(walk->events, root, "/sys/kernel/tracing/events");

    if (result == 0 && file_access(walk->events, R_OK | X_OK) < 0)
        result = -errno;
    if (result < 0 && file_path(walk->events, root, "/sys/kernel/debug/tracing/events") == 0 &&
        file_access(walk->events, R_OK | X_OK) == 0)
        return 0;
    return result;
}

static const char *remedy_for(int result)
{
    if (result == -ENOENT)
        return "tracepoints need tracefs: run `mount -t tracefs nodev /sys/kernel/tracing`, or "
               "load their ids with EventSnapshot";
    return "/sys/kernel/tracing cannot be read: run as root, or load the ids of tracepoints with "
           "EventSnapshot";
}

static int fail_to_read(const struct walk *walk, const char *name, int result)
{
    if (result == -ENOMEM)
        return error_oom(walk->error);
    return error_set(walk->error, EIO,
                     "cannot read %s in %s: %s; run as root, or load its id with EventSnapshot",
                     name, walk->events, strerror(-result));
}

/* Beside the systems and tracepoints lie files such as "enable". */
static bool is_absence(int result)
{
    return result == -ENOENT || result == -ENOTDIR || result == -ENAMETOOLONG;
}

/* Without a `system`, goes through the systems. */
static int visit_all(const struct walk *walk, const char *system)
{
    AUTO_STRINGS struct strings names = {0};
    char path[NAME_MAX + 2];

    snprintf(path, sizeof path, "/%s", system ?: "");
    int result = folder_list(&names, walk->events, path);
    if (result < 0)
        return is_absence(result) ? 0 : fail_to_read(walk, path, result);
    for (size_t i = 0; i < names.count && result >= 0; i++) {
        const char *name = names.items[i];

        if (fnmatch(system ? walk->names : walk->systems, name, FNM_CASEFOLD) != 0)
            continue;
        if (system)
            result = walk->visit(walk, system, name);
        else if (strcmp(name, "ftrace") != 0) /* the tracer's own records */
            result = visit_all(walk, name);
    }
    return result;
}

/* Gives 1 if there is such a tracepoint. */
static int add_found(const struct walk *walk, const char *system, const char *event)
{
    struct lookup *lookup = walk->context;
    bool is_glob = tracepoint_is_glob(lookup->spec.plain);
    char text[32], name[NAME_SIZE];
    uint64_t id;
    int result = file_read_value(text, sizeof text, walk->events, "/%s/%s/id", system, event);

    if (is_absence(result) || (!is_glob && lookup->found.count))
        return 0;
    snprintf(name, sizeof name, "%s:%s", system, event);
    result = result ?: text_to_u64(text, &id);
    if (result < 0)
        return fail_to_read(walk, name, result);
    if (lookup_add_event(lookup, is_glob ? name : NULL) < 0)
        return -ENOMEM;
    return lookup_add_by_type(
        lookup, &(struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id});
}

static int tracepoint_find(struct lookup *lookup)
{
    char systems[NAME_SIZE];
    struct walk walk = {
        .systems = systems, .visit = add_found, .context = lookup, .error = lookup->error};

    if (!tracepoint_is_name(lookup->spec.plain))
        return 0;
    int result = find_tracefs(&walk, lookup->machine->root);
    if (result < 0) {
        lookup_note(lookup, "%s", remedy_for(result));
        return 0;
    }

    snprintf(systems, sizeof systems, "%s", lookup->spec.plain);
    char *colon = systems + strcspn(systems, ":");
    *colon = '\0';
    walk.names = colon + 1;
    /* A name in the right letter case needs no search. */
    result = add_found(&walk, walk.systems, walk.names) ?: visit_all(&walk, NULL);
    return result < 0 ? result : lookup->found.count > 0;
}

static int offer(const struct walk *walk, const char *system, const char *event)
{
    char name[NAME_SIZE];

    if (strcmp(event, "enable") == 0 || strcmp(event, "filter") == 0)
        return 0;
    snprintf(name, sizeof name, "%s:%s", system, event);
    return listing_offer(walk->context, (struct event_name){.name = name});
}

static int tracepoint_list(struct listing *listing)
{
    struct walk walk = {
        .systems = "*", .names = "*", .visit = offer, .context = listing, .error = listing->error};

    int result = find_tracefs(&walk, listing->resolver->machine->root);
    if (result < 0 && !listing->glob)
        log_warning(listing->resolver->log, "%s", remedy_for(result));
    if (result < 0)
        return 0;
    result = visit_all(&walk, NULL);
    /* Where tracefs is closed to us, the other sources are still listed. */
    return result < 0 && result != -EIO ? result : 0;
}

const struct source tracepoint_source = {"tracepoint", tracepoint_find, tracepoint_list};
