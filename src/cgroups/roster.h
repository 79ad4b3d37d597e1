/* The files in which runtimes keep names. Anyone who can start a container has a say in them, so
 * they are read with limits and without waiting. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "config/node.h"

/* U+FFFF, which stands for a zero byte in the strings of a JSON file. */
#define ROSTER_ZERO "\xef\xbf\xbf"

/* Serves one pass over the tree, in which a file or folder that names many containers is read
 * once. Start with all zeros but the root. */
struct roster {
    const char *root;
    struct record *records;
    struct node document;
    bool starved; /* memory or descriptors ran out, so a name that was not found may yet exist */
};

void roster_clear(struct roster *roster);
#define AUTO_ROSTER __attribute__((cleanup(roster_clear)))

/* Paths in these calls are from the root. Each gives NULL for whatever is missing or broken. */

/* The result is valid until the roster's next call. */
const struct node *roster_parse(struct roster *roster, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each reads `source` at its first use, and gives what that has for `key`. A folder that is there
 * has the key "". */

/* From Podman's list of containers: the name for an id. */
const char *roster_podman(struct roster *roster, const char *source, const char *key);
/* From the kubelet's folder of pod logs: "NAMESPACE_POD" for a UID. */
const char *roster_pod_log(struct roster *roster, const char *source, const char *key);
/* From its folder of container logs: "POD_NAMESPACE_CONTAINER" for an id. */
const char *roster_container_log(struct roster *roster, const char *source, const char *key);
/* From libvirt's folder of running domains: the name for a number. */
const char *roster_domain(struct roster *roster, const char *source, const char *key);
/* From a password file: the home for a user id. */
const char *roster_home(struct roster *roster, const char *source, const char *key);

/* These take NULL too. The second gives NULL unless the member is a string. */
const struct node *roster_member(const struct node *object, const char *key);
const char *roster_string(const struct node *object, const char *key);
