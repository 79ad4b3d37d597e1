#include "cli/why/past_names.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "cli/why/names.h"

/* A name also stands for all that is below it, and may leave out the first parts. */
static bool is_called(const char *text, const char *name)
{
    size_t length = strlen(name);
    bool is_glob = text_is_glob(name);

    if (strcmp(name, "/") == 0 || (why_name_is_id(name) && strstr(text, name)))
        return true;
    for (const char *slash; *name; text = slash + 1) {
        if ((!strncmp(text, name, length) && (!text[length] || text[length] == '/')) ||
            (is_glob && !fnmatch(name, text, FNM_PATHNAME | FNM_LEADING_DIR)))
            return true;
        if (*name == '/' || !(slash = strchr(text, '/')))
            break;
    }
    return false;
}

/* By the series of a cgroup above it; not by a glob, as "r*" would take in the root and so all. It
 * uses the path up. */
static bool is_in_series(char *path, const char *name)
{
    char series[SERIES_NAME_SIZE];

    for (char *slash; *path == '/' && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        name_from_path(series, path, 0);
        if (strcmp(series, name) == 0)
            return true;
    }
    return false;
}

/* A container's title without its last part gives its pod, and a workload's its namespace. */
static bool is_in_holder(const char *title, enum kind kind, const char *name)
{
    char text[PATH_MAX], series[SERIES_NAME_SIZE];
    const char *parts[NAME_MAX_PARTS], *first = strchr(title, '/'), *last = strrchr(title, '/');
    size_t count = 0;

    if (first == last)
        return false;
    snprintf(text, sizeof text, "%s%.*s", name_of_kind(kind), (int)(last - first), first);
    if (is_called(text, name))
        return true;
    if (!strstr(name, "__"))
        return false;
    for (char *rest = strchr(text, '/') + 1; rest && count < NAME_MAX_PARTS;)
        parts[count++] = strsep(&rest, "/");
    name_from_parts(series, kind, parts, count, 0);
    return is_called(series, name);
}

/* These two give 1, 0 or -ENOMEM. */

static int has_name(const struct logged_incident *incident, const char *name)
{
    AUTO_FREE char *title = incident_log_text(incident->name),
                   *series = incident_log_text(incident->series),
                   *path = incident_log_text(incident->path),
                   *workload = incident_log_text(incident->workload ?: "\"\""),
                   *workload_series = incident_log_text(incident->workload_series ?: "\"\"");

    if (!title || !series || !path || !workload || !workload_series)
        return -ENOMEM;
    if (is_called(title, name) || is_called(series, name) || is_called(path, name))
        return 1;
    if (*workload && (is_called(workload, name) || is_called(workload_series, name) ||
                      is_in_holder(workload, KIND_NAMESPACE, name)))
        return 1;
    return (text_after(title, "k8s/") && is_in_holder(title, KIND_POD, name)) ||
           (!strchr(name, '/') && is_in_series(path, name));
}

/* A container's incidents are of all that it holds, and another cgroup's of its own tasks. */
static int has_process(const struct logged_incident *incident, const char *place)
{
    AUTO_FREE char *path = incident_log_text(incident->path);
    bool is_container = incident->name[1] != '/';

    if (!path)
        return -ENOMEM;

    const char *below = text_after(place, path);
    return below && (!*below || (*below == '/' && is_container));
}

/* Gives how many it has found, or -ENOMEM. */
static int mark(const struct incident_log *log, bool *marks,
                int (*test)(const struct logged_incident *, const char *), const char *text)
{
    int count = 0;

    for (size_t i = 0; i < log->count; i++) {
        int found = test(&log->incidents[i], text);

        if (found < 0)
            return found;
        marks[i] |= found;
        count += found;
    }
    return count;
}

/* A PID or a folder stands for the cgroup that it is in now. As in a watch, a number is a PID only
 * if no victim is called so. */
static int mark_meant(const struct incident_log *log, bool *marks, char *text, const char *root)
{
    struct why_name name = why_name_read(text, root);
    AUTO_FREE char *path = name.path;

    if (!name.is_number)
        return mark(log, marks, has_name, path ?: text_after(text, "/sys/fs/cgroup") ?: text);
    return mark(log, marks, has_name, text) ?: path ? mark(log, marks, has_process, path) : 0;
}

int past_keep_named(struct incident_log *log, char **names, size_t count, const char *root)
{
    AUTO_FREE bool *marks = calloc(log->count + 1, sizeof *marks);
    size_t kept = 0;

    if (!marks)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        if (mark_meant(log, marks, names[i], root) < 0)
            return -ENOMEM;
    for (size_t i = 0; i < log->count; i++)
        if (marks[i] || !count)
            log->incidents[kept++] = log->incidents[i];
    log->count = kept;
    return 0;
}
