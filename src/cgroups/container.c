#include "cgroups/container.h"

#include "cgroups/runtime.h"
#include "cgroups/workload.h"

#define SHORT_ID_LENGTH 12
#define SHORT_UID_LENGTH 8

bool inquiry_set_parts(struct inquiry *inquiry, const char *const *parts, size_t first, size_t end)
{
    memset(inquiry->parts, 0, sizeof inquiry->parts);
    for (size_t i = first; i < end; i++)
        if (!parts[i] || !*parts[i] || strlen(parts[i]) > NAME_MAX ||
            strstr(parts[i], RUNTIME_ZERO))
            return false;
    for (size_t i = first; i < end; i++)
        stpcpy(inquiry->parts[i], parts[i]);
    return true;
}

bool inquiry_set_name(struct inquiry *inquiry, const char *name)
{
    size_t part = inquiry->kind == KIND_POD ? PART_POD : PART_CONTAINER;

    return inquiry_set_parts(inquiry, (const char *[]){NULL, name, name}, part, part + 1);
}

bool inquiry_go_by_id(struct inquiry *inquiry, const char *id)
{
    char start[SHORT_ID_LENGTH + 1];
    const char *uid = inquiry->query->pod_uid;

    /* UIDs that people write differ anywhere. */
    if (inquiry->kind == KIND_POD && strspn(uid, "0123456789abcdef-") < SHORTEST_MADE_UID)
        return inquiry->by_id = inquiry_set_name(inquiry, uid);
    snprintf(start, sizeof start, "%.*s",
             inquiry->kind == KIND_POD ? SHORT_UID_LENGTH : SHORT_ID_LENGTH, id);
    return inquiry->by_id = inquiry_set_name(inquiry, start);
}

bool inquiry_expand(const struct inquiry *inquiry, char path[static PATH_MAX], const char *template)
{
    const char *rest = template ? text_after(template, "$HOME") : NULL;

    if (!template || (rest && !inquiry->home))
        return false;
    return file_path(path, rest ? inquiry->home : "", "%s", rest ?: template) == 0;
}

/* Gives "NAME:HOME" by user id. Not getpwuid(), which may ask a server, and knows nothing of the
 * root. */
static void take_users(struct runtime_files *files, struct runtime_record *source, char *text)
{
    enum {
        UID = 2,
        HOME = 5
    };

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *fields[HOME + 1];
        char value[PATH_MAX];

        for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
            fields[i] = strsep(&line, ":");
        if (fields[HOME] &&
            snprintf(value, sizeof value, "%s:%s", *fields, fields[HOME]) < PATH_MAX)
            runtime_add(files, source, fields[UID], value);
    }
}

/* One who is not in the password file goes by number. */
static void find_user(struct inquiry *inquiry, unsigned number)
{
    snprintf(inquiry->user, sizeof inquiry->user, "%u", number);

    const char *line =
        runtime_value(runtime_file(inquiry->files, "/etc/passwd", take_users), inquiry->user);
    const char *colon = line ? strchr(line, ':') : NULL;
    if (colon && colon > line)
        snprintf(inquiry->user, sizeof inquiry->user, "%.*s", (int)(colon - line), line);
    inquiry->home = colon && colon[1] == '/' ? colon + 1 : NULL;
}

/* A static pod, whose UID is no UUID, has its node's name where others have a suffix. */
static void name_workload(char workload[static NAME_MAX + 1], const struct inquiry *inquiry)
{
    const char *uid = inquiry->query->pod_uid;

    stpcpy(workload, *inquiry->parts[PART_NAMESPACE] ? inquiry->parts[PART_POD] : "");
    if (!*uid || (strlen(uid) == UUID_LENGTH && strchr(uid, '-')))
        workload[workload_length(workload)] = '\0';
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

int container_identify(struct container_answer *answer, struct runtime_files *files,
                       const struct container_query *query)
{
    struct inquiry inquiry = {.query = query, .files = files, .kind = query->kind};

    if (query->user)
        find_user(&inquiry, query->user);
    bool found = query->rule->find(&inquiry, query->key);
    if (!found && query->rule->key != KEY_NAME)
        inquiry_go_by_id(&inquiry, query->key);
    /* It is this node's only if this node's files name it, as when collectd runs in kind. */
    inquiry.minor |= query->nested && !found;

    char workload[NAME_MAX + 1];
    name_workload(workload, &inquiry);

    struct identity fields = {.kind = inquiry.kind,
                              .path = query->path,
                              .user = unless_empty(inquiry.user),
                              .namespace = unless_empty(inquiry.parts[PART_NAMESPACE]),
                              .workload = unless_empty(workload),
                              .pod = unless_empty(inquiry.parts[PART_POD]),
                              .container = unless_empty(inquiry.parts[PART_CONTAINER]),
                              .by_id = inquiry.by_id};
    bool named = !inquiry.minor && (fields.pod || fields.container);
    struct identity *identity = named && !files->starved ? identity_new(&fields) : NULL;
    if (files->starved || (named && !identity))
        return -ENOMEM;
    *answer = (struct container_answer){identity, found && files->root, inquiry.minor};
    return 0;
}
