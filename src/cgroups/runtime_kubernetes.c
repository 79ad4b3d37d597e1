/* Names of pods and their containers, from the kubelet's logs or the runtime's files. */
#include "cgroups/runtime.h"

#define K8S_TASKS CONTAINERD_TASKS "/k8s.io"
/* The fewest digits by which the kubelet itself tells a container from a log's name. */
#define MIN_CUT_ID_LENGTH 6

/* "NAMESPACE_POD_UID", where only the UID can have a '_' of its own. */
static void take_pod_log(struct runtime_files *files, struct runtime_record *source, char *name)
{
    char *pod = strchr(name, '_'), *uid = pod ? strchr(pod + 1, '_') : NULL;

    if (uid) {
        *uid++ = '\0';
        pod_uid_normalise(uid);
        runtime_add(files, source, uid, name);
    }
}

static const char *pod_log(struct inquiry *inquiry)
{
    return runtime_value(runtime_folder(inquiry->files, "/var/log/pods", take_pod_log),
                         inquiry->query->pod_uid);
}

/* "POD_NAMESPACE_CONTAINER-ID.log", with as much of the id as fits in a file's name. */
static void take_container_log(struct runtime_files *files, struct runtime_record *source,
                               char *name)
{
    char *id = strrchr(name, '-');

    if (!id || !text_ends_with(id, ".log"))
        return;
    size_t length = strlen(id) - strlen("-.log");
    if (length != CONTAINER_ID_LENGTH && strlen(name) != NAME_MAX)
        return;
    *id++ = '\0';
    id[length] = '\0';
    runtime_add(files, source, id, name);
}

static const struct runtime_record *container_logs(struct inquiry *inquiry)
{
    return runtime_folder(inquiry->files, "/var/log/containers", take_container_log);
}

/* containerd has words of its own; CRI-O and cri-dockerd pass on the kubelet's labels. */
static bool take_labels(struct inquiry *inquiry, const struct json_node *labels)
{
    static const char *const vocabularies[][PART_COUNT] = {
        {"io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name",
         "io.kubernetes.cri.container-name"},
        {"io.kubernetes.pod.namespace", "io.kubernetes.pod.name", "io.kubernetes.container.name"},
    };
    const char *type = runtime_string(labels, "io.kubernetes.cri.container-type");

    for (size_t i = 0; i < ARRAY_COUNT(vocabularies); i++) {
        const char *parts[PART_COUNT];

        for (size_t part = 0; part < PART_COUNT; part++)
            parts[part] = runtime_string(labels, vocabularies[i][part]);
        /* A sandbox only holds its pod's namespaces. */
        inquiry->minor = (type && strcmp(type, "sandbox") == 0) ||
                         (parts[PART_CONTAINER] && strcmp(parts[PART_CONTAINER], "POD") == 0);
        if (inquiry_set_parts(inquiry, parts, 0, inquiry->minor ? PART_CONTAINER : PART_COUNT))
            return true;
    }
    return inquiry->minor;
}

static bool read_bundle(struct inquiry *inquiry, const char *folder, const char *id,
                        const char *name)
{
    return take_labels(
        inquiry, runtime_member(runtime_config(inquiry->files, folder, id, name), "annotations"));
}

static bool read_crio(struct inquiry *inquiry, const char *folder, const char *id)
{
    return read_bundle(inquiry, folder, id, "userdata/config.json");
}

static bool find_in_runtime(struct inquiry *inquiry, const char *id)
{
    static const char *const containerd[] = {"/run" K8S_TASKS, "/run/k3s" K8S_TASKS,
                                             "/run/k0s" K8S_TASKS,
                                             "/var/snap/microk8s/common/run" K8S_TASKS};

    for (size_t i = 0; i < ARRAY_COUNT(containerd); i++)
        if (read_bundle(inquiry, containerd[i], id, "config.json"))
            return true;
    return find_in_stores(inquiry, id, read_crio) ||
           take_labels(inquiry, docker_labels(inquiry, id));
}

/* Kubernetes allows no '_' in names, and so joins them with it. `order` says which comes when. */
static bool take_joined(struct inquiry *inquiry, const char *joined, const int *order, size_t count)
{
    const char *parts[PART_COUNT] = {0};
    char copy[NAME_MAX + 1], *rest = copy;

    if (!joined)
        return false;
    snprintf(copy, sizeof copy, "%s", joined);
    for (size_t i = 0; i < count; i++)
        parts[order[i]] = strsep(&rest, "_");
    return !rest && inquiry_set_parts(inquiry, parts, 0, count);
}

/* The logs come first: one listing names a whole node, where each runtime file must be parsed. */
static bool find_member(struct inquiry *inquiry, const char *id)
{
    static const int order[] = {PART_POD, PART_NAMESPACE, PART_CONTAINER};
    const struct runtime_record *logs = container_logs(inquiry);
    const char *log = NULL;
    char start[CONTAINER_ID_LENGTH + 1];

    for (char *end = stpcpy(start, id); !log && end >= start + MIN_CUT_ID_LENGTH; *--end = '\0')
        log = runtime_value(logs, start);
    return take_joined(inquiry, log, order, ARRAY_COUNT(order)) || find_in_runtime(inquiry, id);
}

bool find_k8s(struct inquiry *inquiry, const char *id)
{
    if (find_member(inquiry, id))
        return true;
    /* Where only the kubelet's logs are in reach, a sandbox shows by having none in a pod that has
     * a folder for them. */
    inquiry->minor = *inquiry->query->pod_uid && pod_log(inquiry) && container_logs(inquiry);
    return false;
}

bool find_pod(struct inquiry *inquiry, const char *uid)
{
    static const int order[] = {PART_NAMESPACE, PART_POD};
    bool found = take_joined(inquiry, pod_log(inquiry), order, ARRAY_COUNT(order));

    (void)uid;
    for (size_t i = 0; !found && i < inquiry->query->member_count; i++)
        found = find_member(inquiry, inquiry->query->members[i]) && *inquiry->parts[PART_POD];
    inquiry->minor = false;
    *inquiry->parts[PART_CONTAINER] = '\0';
    return found;
}

/* path_kind.c knows pods, and containers that have no prefix of their own in one. */
const struct path_rule k8s_rules[] = {
    {"cri-containerd-", ".scope", KEY_ID, find_k8s, NULL},
    {"crio-", ".scope", KEY_ID, find_k8s, NULL},
    {"crio-", "", KEY_ID, find_k8s, NULL},
    {0},
};
