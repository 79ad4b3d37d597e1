#include "cgroups/shape.h"

#include <limits.h>
#include <string.h>

#include "base/array.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"

struct form {
    const char *prefix, *suffix;
    enum key key;
    enum kind kind;
    const char *parent; /* the name or the whole path of the cgroup that it must be in, or NULL */
};

/* The first that fits counts. */
static const struct form forms[] = {
    {"docker-", ".scope", KEY_ID, KIND_DOCKER, NULL},
    {"cri-containerd-", ".scope", KEY_ID, KIND_K8S, NULL},
    {"crio-", ".scope", KEY_ID, KIND_K8S, NULL},
    {"crio-", "", KEY_ID, KIND_K8S, NULL},
    {"libpod-", ".scope", KEY_ID, KIND_PODMAN, NULL},
    {"libpod-", "", KEY_ID, KIND_PODMAN, NULL},
    {"libpod-payload-", "", KEY_ID, KIND_PODMAN, NULL},
    {"", "", KEY_ID, KIND_DOCKER, "docker"},
    {"", "", KEY_BARE_ID, KIND_DOCKER, NULL},
    {"lxc.payload.", "", KEY_NAME, KIND_LXC, NULL},
    {"", "", KEY_NAME, KIND_LXC, "lxc.payload"},
    {"", "", KEY_NAME, KIND_LXC, "/lxc"},
    {"machine-qemu\\x2d", ".scope", KEY_DOMAIN, KIND_VM, NULL},
    {"machine-lxc\\x2d", ".scope", KEY_DOMAIN, KIND_LXC, NULL},
    {"qemu-", ".libvirt-qemu", KEY_DOMAIN, KIND_VM, NULL},
    {"lxc-", ".libvirt-lxc", KEY_DOMAIN, KIND_LXC, NULL},
    {"machine-", ".scope", KEY_MACHINE, KIND_VM, NULL},
    {"systemd-nspawn@", ".service", KEY_MACHINE, KIND_VM, NULL},
    {"systemd-vmspawn@", ".service", KEY_MACHINE, KIND_VM, NULL},
    {"", ".service", KEY_UNIT, KIND_VM, "machine.slice"},
    {"", ".scope", KEY_UNIT, KIND_VM, "machine.slice"},
};

static bool is_inside(const char *path, const char *component, const char *parent)
{
    size_t length = strlen(parent);

    if ((size_t)(component - path) <= length || memcmp(component - length - 1, parent, length) != 0)
        return false;

    const char *start = component - length - 1;
    return *parent == '/' ? start == path : start[-1] == '/';
}

/* Sets the kind and key if `component` has this form from `start` on. */
static bool take_form(struct shape *shape, const char *component, const char *start,
                      const struct form *form)
{
    const char *key = start && (!*form->prefix || *start == *form->prefix)
                          ? text_after(start, form->prefix)
                          : NULL;

    if (!key || !text_ends_with(key, form->suffix))
        return false;
    size_t length = strlen(key) - strlen(form->suffix);
    bool is_id = form->key == KEY_ID || form->key == KEY_BARE_ID;
    if (!length || (is_id && (length != CONTAINER_ID_LENGTH || strspn(key, HEX) != length)))
        return false;
    if (form->key == KEY_POD_UID && (length < 32 || length > 36 || strspn(key, HEX "-_") != length))
        return false;
    shape->kind = form->kind;
    shape->key = form->key;
    shape->key_start = (uint8_t)(key - component);
    shape->key_length = (uint8_t)length;
    return true;
}

/* The kubelet's root can be anywhere, and its slices repeat the names of those above. */
static bool take_kubernetes(struct shape *shape, const char *path, const char *component)
{
    static const struct form pod = {"pod", "", KEY_POD_UID, KIND_POD, NULL},
                             slice = {"-pod", ".slice", KEY_POD_UID, KIND_POD, NULL},
                             unexpanded = {":cri-containerd:", "", KEY_ID, KIND_K8S, NULL};

    return strstr(path, "kubepods") &&
           (take_form(shape, component, component, &pod) ||
            take_form(shape, component, strrchr(component, '-'), &slice) ||
            take_form(shape, component, strchr(component, ':'), &unexpanded));
}

static void take_kind(struct shape *shape, const char *path, const char *component)
{
    if (strlen(component) > NAME_MAX || take_kubernetes(shape, path, component))
        return;
    for (const struct form *form = forms; form < forms + ARRAY_COUNT(forms); form++)
        if ((!form->parent || is_inside(path, component, form->parent)) &&
            take_form(shape, component, component, form))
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

struct shape shape_of(const char *path, const struct shape *parent)
{
    const char *component = strrchr(path, '/') + 1;
    struct shape shape = {.kinds_above = parent->kinds_above | 1U << parent->kind};
    bool contained = shape.kinds_above & ~(1U << KIND_NONE | 1U << KIND_POD);

    take_kind(&shape, path, component);
    /* After a runtime's prefix comes the container's name, which may look like anything. */
    if (shape.key_start == 0 && is_minor(component))
        return (struct shape){.kinds_above = shape.kinds_above, .minor = true};
    if (parent->kind == KIND_POD && shape.kind == KIND_DOCKER) {
        shape.kind = KIND_K8S;
        shape.key = KEY_ID;
    }
    if (shape.kinds_above >> shape.kind & 1)
        shape.kind = KIND_NONE;
    /* A container that someone starts from a login session is worth its series. */
    shape.minor = contained || (parent->minor && !shape.kind);
    return shape;
}
