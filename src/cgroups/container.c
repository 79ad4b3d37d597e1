#include "cgroups/container.h"

#include <stdio.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"

#define NAME_WAIT ((int64_t)(10 * SECOND))
/* The kubelet makes a pod's cgroup before it waits for volumes, and its files only after. */
#define EMPTY_POD_WAIT ((int64_t)(600 * SECOND))
#define SHORT_ID_LENGTH 12

#define CONTAINERD_TASKS "/containerd/io.containerd.runtime.v2.task/k8s.io"
#define STORAGE "/containers/storage/%s-containers"
#define POD_LOGS "/var/log/pods"
#define CONTAINER_LOGS "/var/log/containers"

/* Podman and CRI-O name their folder after the storage driver. */
static const char *const storage_drivers[] = {"overlay", "vfs", "btrfs", "zfs"};

/* A Kubernetes container's parts. A pod has the first two. */
enum {
    PART_NAMESPACE,
    PART_POD,
    PART_CONTAINER
};

/* Gives false, and leaves no parts, unless all are names. */
static bool set_parts(struct identity *identity, const char *const *parts, size_t count)
{
    identity->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!parts[i] || !*parts[i] || strlen(parts[i]) > NAME_MAX || strstr(parts[i], ROSTER_ZERO))
            return false;
        stpcpy(identity->parts[i], parts[i]);
    }
    identity->count = count;
    return true;
}

static bool set_name(struct identity *identity, const char *name)
{
    return set_parts(identity, &name, 1);
}

static void copy_key(char key[static NAME_MAX + 1], const struct tree_node *node)
{
    *(char *)mempcpy(key, tree_node_component(node) + node->shape.key_start,
                     node->shape.key_length) = '\0';
    /* A dash in the name of a slice would mean a level. */
    for (char *c = key; node->shape.key == KEY_POD_UID && (c = strchr(c, '_'));)
        *c = '-';
}

/* Where the user in whose slice a cgroup is keeps a rootless runtime's files, or NULL. */
static const char *home_of(struct roster *roster, const struct tree_node *node)
{
    const char *slice = text_after(node->path, "/user.slice/user-");
    char uid[16];

    if (!slice || sscanf(slice, "%15[0-9]", uid) != 1)
        return NULL;
    return roster_home(roster, "/etc/passwd", uid);
}

static const struct node *docker_config(struct roster *roster, const struct tree_node *node,
                                        const char *id)
{
#define DOCKER_CONFIG "/containers/%s/config.v2.json"
    const char *home = home_of(roster, node);
    const struct node *config = NULL;

    if (home)
        config = roster_parse(roster, "%s/.local/share/docker" DOCKER_CONFIG, home, id);
    if (!config)
        config = roster_parse(roster, "/var/lib/docker" DOCKER_CONFIG, id);
    if (!config)
        config = roster_parse(roster, "/var/snap/docker/common/var-lib-docker" DOCKER_CONFIG, id);
    if (config)
        return config;

    const struct node *daemon = roster_parse(roster, "/etc/docker/daemon.json");
    const char *folder = roster_string(daemon, "data-root");
    return folder ? roster_parse(roster, "/%s" DOCKER_CONFIG, folder, id) : NULL;
}

static bool find_docker(struct identity *identity, struct roster *roster,
                        const struct tree_node *node, const char *id)
{
    const struct node *config = docker_config(roster, node, id);
    const char *name = roster_string(config, "Name");

    return name && set_name(identity, name + (*name == '/'));
}

static bool find_in_store(struct identity *identity, struct roster *roster, const char *home,
                          const char *folder, const char *id)
{
    static const char *const lists[] = {"containers.json", "volatile-containers.json"};
    char source[PATH_MAX];

    for (size_t driver = 0; driver < ARRAY_COUNT(storage_drivers); driver++)
        for (size_t list = 0; list < ARRAY_COUNT(lists); list++)
            if (file_path(source, home, "%s" STORAGE "/%s", folder, storage_drivers[driver],
                          lists[list]) == 0 &&
                set_name(identity, roster_podman(roster, source, id)))
                return true;
    return false;
}

static bool find_podman(struct identity *identity, struct roster *roster,
                        const struct tree_node *node, const char *id)
{
    const char *home = home_of(roster, node);

    return (home && find_in_store(identity, roster, home, "/.local/share", id)) ||
           find_in_store(identity, roster, "", "/var/lib", id) ||
           find_in_store(identity, roster, "", "/run", id);
}

/* containerd has words of its own; CRI-O and cri-dockerd pass on the kubelet's labels. */
static bool take_labels(struct identity *identity, const struct node *labels)
{
    static const char *const vocabularies[][NAME_MAX_PARTS] = {
        {"io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name",
         "io.kubernetes.cri.container-name"},
        {"io.kubernetes.pod.namespace", "io.kubernetes.pod.name", "io.kubernetes.container.name"},
    };
    const char *type = roster_string(labels, "io.kubernetes.cri.container-type");

    for (size_t i = 0; i < ARRAY_COUNT(vocabularies); i++) {
        const char *parts[NAME_MAX_PARTS];

        for (size_t part = 0; part < NAME_MAX_PARTS; part++)
            parts[part] = roster_string(labels, vocabularies[i][part]);
        identity->sandbox = (type && strcmp(type, "sandbox") == 0) ||
                            (parts[PART_CONTAINER] && strcmp(parts[PART_CONTAINER], "POD") == 0);
        if (set_parts(identity, parts, identity->sandbox ? PART_CONTAINER : NAME_MAX_PARTS))
            return true;
    }
    return identity->sandbox;
}

static bool take_bundle(struct identity *identity, const struct node *config)
{
    return take_labels(identity, roster_member(config, "annotations"));
}

static bool find_in_runtime(struct identity *identity, struct roster *roster,
                            const struct tree_node *node, const char *id)
{
    static const char *const containerd[] = {"/run", "/run/k3s", "/run/k0s",
                                             "/var/snap/microk8s/common/run"};
    static const char *const crio[] = {"/run", "/var/lib"};

    for (size_t i = 0; i < ARRAY_COUNT(containerd); i++)
        if (take_bundle(identity, roster_parse(roster, "%s" CONTAINERD_TASKS "/%s/config.json",
                                               containerd[i], id)))
            return true;
    for (size_t driver = 0; driver < ARRAY_COUNT(storage_drivers); driver++)
        for (size_t i = 0; i < ARRAY_COUNT(crio); i++)
            if (take_bundle(identity, roster_parse(roster, "%s" STORAGE "/%s/userdata/config.json",
                                                   crio[i], storage_drivers[driver], id)))
                return true;
    const struct node *config = docker_config(roster, node, id);
    return take_labels(identity, roster_member(roster_member(config, "Config"), "Labels"));
}

/* Kubernetes allows no '_' in names, and so joins them with it. `order` says which comes when. */
static bool take_joined(struct identity *identity, const char *joined, const int *order,
                        size_t count)
{
    const char *parts[NAME_MAX_PARTS] = {0};
    char copy[NAME_MAX + 1], *rest = copy;

    if (!joined)
        return false;
    snprintf(copy, sizeof copy, "%s", joined);
    for (size_t i = 0; i < count; i++)
        parts[order[i]] = strsep(&rest, "_");
    return !rest && set_parts(identity, parts, count);
}

/* The logs come first: one listing names a whole node, where each runtime file must be parsed. */
static bool find_k8s(struct identity *identity, struct roster *roster, const struct tree_node *node,
                     const char *id)
{
    static const int order[] = {PART_POD, PART_NAMESPACE, PART_CONTAINER};

    return take_joined(identity, roster_container_log(roster, CONTAINER_LOGS, id), order,
                       ARRAY_COUNT(order)) ||
           find_in_runtime(identity, roster, node, id);
}

static bool find_pod(struct identity *identity, struct roster *roster, const struct tree_node *pod)
{
    static const int order[] = {PART_NAMESPACE, PART_POD};
    const struct tree_node *child;
    char key[NAME_MAX + 1];

    copy_key(key, pod);
    if (take_joined(identity, roster_pod_log(roster, POD_LOGS, key), order, ARRAY_COUNT(order)))
        return true;
    DL_FOREACH2 (pod->children, child, next_sibling) {
        copy_key(key, child);
        if (child->shape.kind == KIND_K8S && find_k8s(identity, roster, child, key) &&
            identity->count)
            break;
    }
    identity->sandbox = false;
    identity->count = child ? PART_CONTAINER : 0;
    return child;
}

/* Where only the kubelet's logs are in reach, a sandbox shows by having none in a pod that has a
 * folder for them. */
static bool lacks_its_log(struct roster *roster, const struct tree_node *node)
{
    char uid[NAME_MAX + 1];

    copy_key(uid, tree_node_parent(node));
    return tree_node_parent(node)->shape.kind == KIND_POD &&
           roster_pod_log(roster, POD_LOGS, uid) &&
           roster_container_log(roster, CONTAINER_LOGS, "");
}

/* Undoes systemd's "\x2d". */
static void unescape(char *text)
{
    char *out = text;

    while (*text) {
        char digits[3];

        if (text_after(text, "\\x") && strspn(text + 2, "0123456789abcdef") >= 2 &&
            !text_after(text, "\\x00")) {
            snprintf(digits, sizeof digits, "%.2s", text + 2);
            *out++ = (char)strtol(digits, NULL, 16);
            text += strlen("\\x00");
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

/* The cgroup has the name cut short and stripped of some characters, or of all; that is left in
 * `identity` for when libvirt's own file is not found. */
static bool find_domain(struct identity *identity, struct roster *roster,
                        const struct tree_node *node, char *key)
{
    const char *folder = node->shape.kind == KIND_VM ? "/run/libvirt/qemu" : "/run/libvirt/lxc";

    unescape(key);
    char *name = key + strspn(key, "0123456789");
    if (name == key || (*name && *name != '-'))
        return set_name(identity, key);
    if (*name)
        *name++ = '\0';
    else
        name = key;
    return set_name(identity, roster_domain(roster, folder, key)) ||
           (set_name(identity, name) && !roster_domain(roster, folder, ""));
}

static bool find_machine(struct identity *identity, struct roster *roster,
                         const struct tree_node *node)
{
    char path[PATH_MAX], name[NAME_MAX + 2] = "";

    return file_path(path, roster->root, "/run/systemd/machines/unit:%s",
                     tree_node_component(node)) == 0 &&
           readlink(path, name, sizeof name - 1) > 0 && set_name(identity, name);
}

static bool find(struct identity *identity, struct roster *roster, const struct tree_node *node,
                 char *key)
{
    switch ((enum key)node->shape.key) {
    case KEY_ID:
        if (node->shape.kind == KIND_K8S)
            return find_k8s(identity, roster, node, key);
        if (node->shape.kind == KIND_PODMAN)
            return find_podman(identity, roster, node, key);
        return find_docker(identity, roster, node, key);
    case KEY_BARE_ID:
        /* Docker writes its file before it makes the cgroup, so there is nothing to wait for. */
        return find_docker(identity, roster, node, key) || !roster->starved;
    case KEY_POD_UID:
        return find_pod(identity, roster, node);
    case KEY_DOMAIN:
        return find_domain(identity, roster, node, key);
    case KEY_UNIT:
        return find_machine(identity, roster, node);
    case KEY_MACHINE:
        unescape(key);
        return find_machine(identity, roster, node) || set_name(identity, key);
    case KEY_NAME:
        break;
    }
    return set_name(identity, key);
}

static int64_t deadline_of(const struct tree_node *node)
{
    if (node->shape.kind != KIND_POD)
        return node->born + NAME_WAIT;
    return node->children ? node->children->born + NAME_WAIT : node->born + EMPTY_POD_WAIT;
}

int container_identify(struct identity *identity, struct roster *roster,
                       const struct tree_node *node, uint64_t now)
{
    char key[NAME_MAX + 1];

    copy_key(key, node);
    bool found = find(identity, roster, node, key);
    if (!found && (int64_t)now < deadline_of(node))
        return -EAGAIN;
    if (!found && node->shape.kind == KIND_K8S)
        found = identity->sandbox = lacks_its_log(roster, node);
    if (roster->starved)
        return -EAGAIN;
    if (identity->sandbox)
        identity->count = 0;
    if (!found && (node->shape.key == KEY_ID || node->shape.key == KEY_POD_UID)) {
        key[node->shape.key == KEY_ID ? SHORT_ID_LENGTH : strlen("01234567")] = '\0';
        identity->by_id = set_name(identity, key);
    }
    return 0;
}
