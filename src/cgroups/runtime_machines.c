/* Names of LXC's containers, libvirt's guests and systemd-machined's machines. */
#include <fcntl.h>

#include "cgroups/runtime.h"

/* Undoes systemd's "\x2d". */
static void unescape(char out[static NAME_MAX + 1], const char *text)
{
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

/* "NAME.xml", in which libvirt writes `<domain type='kvm' id='3'>`. */
static void take_domain(struct runtime_files *files, struct runtime_record *source, char *name)
{
    if (!text_ends_with(name, ".xml"))
        return;

    AUTO_FREE char *text = runtime_read(files, "%s/%s", source->key, name);
    char *tag = text ? strstr(text, "<domain ") : NULL;
    if (!tag)
        return;
    *strchrnul(tag, '>') = '\0';
    char *number = strstr(tag, " id='");
    if (!number)
        return;
    number += strlen(" id='");
    *strchrnul(number, '\'') = '\0';
    *strrchr(name, '.') = '\0';
    runtime_add(files, source, number, name);
}

/* The key is "NUMBER-NAME". It has the name cut short and stripped of some characters, or of all;
 * that is left as the name for when libvirt's own file is not found. */
static bool find_domain(struct inquiry *inquiry, const char *escaped)
{
    const char *folder = inquiry->kind == KIND_VM ? "/run/libvirt/qemu" : "/run/libvirt/lxc";
    char key[NAME_MAX + 1];

    unescape(key, escaped);
    char *name = key + strspn(key, "0123456789");
    if (name == key || (*name && *name != '-'))
        return inquiry_set_name(inquiry, key);
    if (*name)
        *name++ = '\0';
    else
        name = key;

    const struct runtime_record *domains = runtime_folder(inquiry->files, folder, take_domain);
    return inquiry_set_name(inquiry, runtime_value(domains, key)) ||
           (inquiry_set_name(inquiry, name) && !domains);
}

/* A unit may be registered with machined. */
static bool find_unit(struct inquiry *inquiry, const char *unit)
{
    char path[PATH_MAX], name[NAME_MAX + 2] = "";
    AUTO_CLOSE int folder = runtime_open(inquiry->files, "/run/systemd/machines", O_PATH);

    (void)unit;
    snprintf(path, sizeof path, "unit:%s", strrchr(inquiry->query->path, '/') + 1);
    return folder >= 0 && readlinkat(folder, path, name, sizeof name - 1) > 0 &&
           inquiry_set_name(inquiry, name);
}

static bool find_machine(struct inquiry *inquiry, const char *escaped)
{
    char name[NAME_MAX + 1];

    unescape(name, escaped);
    return find_unit(inquiry, name) || inquiry_set_name(inquiry, name);
}

const struct path_rule lxc_rules[] = {
    {"lxc.payload.", "", KEY_NAME, inquiry_set_name, NULL},
    {"", "", KEY_NAME, inquiry_set_name, "lxc.payload"},
    {"", "", KEY_NAME, inquiry_set_name, "/lxc"},
    {"machine-lxc\\x2d", ".scope", KEY_NAME, find_domain, NULL},
    {"lxc-", ".libvirt-lxc", KEY_NAME, find_domain, NULL},
    {0},
};

const struct path_rule vm_rules[] = {
    {"machine-qemu\\x2d", ".scope", KEY_NAME, find_domain, NULL},
    {"qemu-", ".libvirt-qemu", KEY_NAME, find_domain, NULL},
    {"machine-", ".scope", KEY_NAME, find_machine, NULL},
    {"systemd-nspawn@", ".service", KEY_NAME, find_machine, NULL},
    {"systemd-vmspawn@", ".service", KEY_NAME, find_machine, NULL},
    {"", ".service", KEY_NAME, find_unit, "machine.slice"},
    {"", ".scope", KEY_NAME, find_unit, "machine.slice"},
    {0},
};
