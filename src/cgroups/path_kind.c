#include "cgroups/path_kind.h"

#include "cgroups/runtime.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define UID_DIGITS HEX "-_"
#define RUNTIME_RULES(kind, word) [kind] = word##_rules,

static const struct path_rule *const rules[KIND_COUNT] = {RUNTIMES(RUNTIME_RULES)};
static const struct path_rule pod_rule = {.key = KEY_POD_UID, .find = find_pod},
                              member_rule = {":", "", KEY_ID, find_k8s, NULL};

static bool is_inside(const char *path, const char *component, const char *parent)
{
    size_t length = strlen(parent);

    if ((size_t)(component - path) <= length || memcmp(component - length - 1, parent, length) != 0)
        return false;

    const char *start = component - length - 1;
    return *parent == '/' ? start == path : start[-1] == '/';
}

/* Sets the kind and key if `component` has this rule from `start` on. */
static bool take_rule(struct path_kind *found, const char *component, const char *start,
                      enum kind kind, const struct path_rule *rule)
{
    const char *key = start && (!*rule->prefix || *start == *rule->prefix)
                          ? text_after(start, rule->prefix)
                          : NULL;

    if (!key || !text_ends_with(key, rule->suffix))
        return false;
    size_t length = strlen(key) - strlen(rule->suffix);
    if (!length ||
        (rule->key == KEY_ID && (length != CONTAINER_ID_LENGTH || strspn(key, HEX) != length)))
        return false;
    found->kind = kind;
    found->rule = rule;
    found->key_start = (uint8_t)(key - component);
    found->key_length = (uint8_t)length;
    return true;
}

/* The UID in a component that is "podUID" or starts with "...kubepods-...-podUID.slice", else NULL.
 * The kubelet's root can be anywhere, and its slices repeat the names of those above. A static
 * pod's manifest may give any text as the UID. */
static const char *find_uid(const char *path, const char *component, size_t *length)
{
    const char *end = component + strcspn(component, "/:"), *uid = text_after(component, "pod");
    size_t size = (size_t)(end - component), suffix = strlen(".slice");

    if (!uid) {
        const char *dash = memrchr(component, '-', size);

        if (!memmem(component, size, "kubepods-", strlen("kubepods-")) ||
            !text_after(end - suffix, ".slice"))
            return NULL;
        uid = text_after(dash, "-pod");
        end -= suffix;
    } else if (strspn(uid, UID_DIGITS) < SHORTEST_MADE_UID &&
               !is_inside(path, component, "kubepods") &&
               !is_inside(path, component, "burstable") &&
               !is_inside(path, component, "besteffort")) {
        return NULL;
    }
    *length = uid ? (size_t)(end - uid) : 0;
    return *length ? uid : NULL;
}

/* A runtime that does not use systemd takes the kubelet's "POD.slice:RUNTIME:ID" for a name. */
static bool take_kubernetes(struct path_kind *found, const char *path, const char *component)
{
    size_t length;
    const char *uid = strchr(component, ':') ? NULL : find_uid(path, component, &length);

    if (uid) {
        *found = (struct path_kind){&pod_rule, found->kinds_above, KIND_POD,
                                    (uint8_t)(uid - component), .key_length = (uint8_t)length};
        return true;
    }
    if (!strstr(component, ".slice:") ||
        !take_rule(found, component, strrchr(component, ':'), KIND_K8S, &member_rule))
        return false;
    found->stray = !(found->kinds_above & (1U << KIND_POD | 1U << KIND_K8S));
    return true;
}

static void take_kind(struct path_kind *found, const char *path, const char *component)
{
    if (strlen(component) > NAME_MAX ||
        (strstr(path, "kubepods") && take_kubernetes(found, path, component)))
        return;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        for (const struct path_rule *rule = rules[kind]; rule && rule->find; rule++)
            if ((!rule->parent || is_inside(path, component, rule->parent)) &&
                take_rule(found, component, component, kind, rule))
                return;
}

/* systemd calls these "NAME@NUMBER-ADDRESS:PORT-ADDRESS:PORT" or "NAME@NUMBER-PID-UID". A mere
 * number, or "15-main", is a lasting instance of some service. */
static bool is_connection(const char *component)
{
    const char *instance = strchr(component, '@');
    size_t digits = instance ? strspn(++instance, DIGITS) : 0;

    if (!digits || !text_ends_with(instance, ".service"))
        return false;
    if (text_after(component, "sshd@"))
        return true;
    const char *peer = instance + digits;
    if (*peer++ != '-')
        return false;
    return strchr(peer, ':') ||
           (strchr(peer, '-') && strcmp(peer + strspn(peer, DIGITS "-_"), ".service") == 0);
}

static bool starts_with_uuid(const char *text)
{
    int length = 0;

    sscanf(text, "%*8[" HEX "]-%*4[" HEX "]-%*4[" HEX "]-%*4[" HEX "]-%*12[" HEX "]%n", &length);
    return length == UUID_LENGTH;
}

/* Nomad's tasks are "ALLOCATION.TASK", with ".scope" on cgroup v2. */
static bool is_nomad_task(const char *path, const char *component)
{
    const char *nomad = strstr(path, "/nomad");

    return nomad && nomad < component - 1 && starts_with_uuid(component) &&
           (component[UUID_LENGTH] == '.' || component[UUID_LENGTH] == '-') &&
           component[UUID_LENGTH + 1] && component[UUID_LENGTH + 1] != '/';
}

/* systemd-run numbers its units: "run-p812-i813", and earlier "run-u17" or "run-812". A desktop
 * gives each start of a program a unit that ends in a process id or a random one. */
static bool is_one_run(const char *path, const char *component)
{
    const char *type = strrchr(component, '.'), *at = text_after(component, "run");

    if (!type || (strcmp(type, ".scope") != 0 && strcmp(type, ".service") != 0))
        return false;
    if (is_inside(path, component, "app.slice") && text_after(component, "app-"))
        return strchr(component, '@') ? !strstr(component, "@autostart.")
                                      : strcmp(type, ".scope") == 0;
    if (!at || at == type)
        return text_after(component, "dbus-:");
    while (*at == '-') {
        at += 1 + (at[1] >= 'a' && at[1] <= 'z');
        if (!strspn(at, DIGITS))
            return false;
        at += strspn(at, DIGITS);
    }
    return at == type;
}

/* Such a name never comes back. The id in an instance of a unit, like the cluster's in
 * "ceph-UUID@osd.0.service", is a lasting one. */
static bool holds_random_id(const char *component)
{
    enum {
        SHORTEST_HEX_ID = 32,
        BUILDKIT_ID = 25
    };

    if (strchr(component, '@'))
        return false;
    for (const char *at = component; *at; at++) {
        if (strspn(at, HEX) >= SHORTEST_HEX_ID || (strspn(at, HEX) == 8 && starts_with_uuid(at)))
            return true;
        if ((at == component || at[-1] == ':' || at[-1] == '-') &&
            strspn(at, HEX "ghijklmnopqrstuvwxyz") == BUILDKIT_ID &&
            strcspn(at, DIGITS) < BUILDKIT_ID)
            return true;
    }
    return false;
}

static bool is_minor(const char *component)
{
    static const char *const starts[] = {"crio-conmon-", "libpod-conmon-", "lxc.monitor",
                                         "lxc.pivot", "user-runtime-dir@"};
    const char *type = strrchr(component, '.');

    for (size_t i = 0; i < ARRAY_COUNT(starts); i++)
        if (*component == *starts[i] && text_after(component, starts[i]))
            return true;
    if (!type)
        return strcmp(component, "conmon") == 0;
    return strcmp(type, ".mount") == 0 || strcmp(type, ".socket") == 0 ||
           strcmp(type, ".swap") == 0 || is_connection(component) ||
           (text_after(component, "session-") && strcmp(type, ".scope") == 0);
}

struct path_kind path_kind_of(const char *path, const struct path_kind *parent)
{
    const char *component = strrchr(path, '/') + 1;
    struct path_kind found = {.kinds_above = parent->kinds_above | 1U << parent->kind};
    bool contained = found.kinds_above & ~(1U << KIND_NONE | 1U << KIND_POD);

    take_kind(&found, path, component);
    /* After a runtime's prefix comes the container's name, which may look like anything. */
    if (found.key_start == 0 && is_minor(component))
        return (struct path_kind){.kinds_above = found.kinds_above, .minor = true};
    if (parent->kind == KIND_POD && found.kind == KIND_DOCKER) {
        found.kind = KIND_K8S;
        found.rule = &member_rule;
    }
    if (found.kinds_above >> found.kind & 1)
        found.kind = KIND_NONE;
    /* A container that someone starts from a login session is worth its series. */
    found.minor = contained || (!found.kind &&
                                (parent->minor || is_one_run(path, component) ||
                                 (holds_random_id(component) && !is_nomad_task(path, component))));
    return found;
}

static unsigned path_user(const char *path)
{
    const char *slice = strstr(path, "/user.slice/user-");

    return slice ? (unsigned)strtoul(slice + strlen("/user.slice/user-"), NULL, 10) : 0;
}

struct container_query path_query(const char *path, const struct path_kind *kind)
{
    struct container_query query = {
        .path = path, .kind = kind->kind, .rule = kind->rule, .user = path_user(path)};
    bool is_kubernetes = kind->kind == KIND_POD || kind->kind == KIND_K8S;
    const char *uid = NULL;
    size_t length = 0;

    memcpy(query.key, strrchr(path, '/') + 1 + kind->key_start, kind->key_length);
    query.nested = is_kubernetes && kind->minor;
    for (const char *at = strstr(path, "kubepods") ? path : "";
         is_kubernetes && !uid && (at = strchr(at, '/'));)
        uid = find_uid(path, ++at, &length);
    snprintf(query.pod_uid, sizeof query.pod_uid, "%.*s", (int)length, uid ?: "");
    pod_uid_normalise(query.pod_uid);
    return query;
}

bool path_is_of_pod(const char *stray_path, const char *pod_path)
{
    const char *rest = text_after(strrchr(stray_path, '/'), strrchr(pod_path, '/'));

    return rest && *rest == ':' && path_user(stray_path) == path_user(pod_path);
}

void path_drop_allocations(char *path)
{
    for (char *slash = path; (slash = strchr(slash, '/'));)
        if (is_nomad_task(path, ++slash))
            memmove(slash, slash + UUID_LENGTH + 1, strlen(slash + UUID_LENGTH));
}
