/* The files in which runtimes keep names. Anyone who can start a container has a say in them, so
 * they are read with limits and without waiting. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "config/node.h"

/* Serves one pass over the tree, in which a file or folder that names many containers is read
 * once. Start with all zeros but the root. */
struct catalog {
    const char *root;
    struct record *records;
    struct node document;
    bool starved; /* memory or descriptors ran out, so a name that was not found may yet exist */
};

void catalog_clear(struct catalog *catalog);
#define AUTO_CATALOG __attribute__((cleanup(catalog_clear)))

/* Paths in these calls are from the root. Each gives NULL for whatever is missing or broken. */

char *catalog_read(struct catalog *catalog, const char *format, ...) PRINTF_LIKE(2, 3);
/* The result is valid until the catalog's next call. */
const struct node *catalog_parse(struct catalog *catalog, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Each reads `source` at its first use, and gives what that has for `key`. A folder that is there
 * has the key "". */

/* From Podman's list of containers: the name for an id. */
const char *catalog_podman(struct catalog *catalog, const char *source, const char *key);
/* From the kubelet's folder of pod logs: "NAMESPACE_POD" for a UID. */
const char *catalog_pod_log(struct catalog *catalog, const char *source, const char *key);
/* From its folder of container logs: "POD_NAMESPACE_CONTAINER" for an id. */
const char *catalog_container_log(struct catalog *catalog, const char *source, const char *key);
/* From libvirt's folder of running domains: the name for a number. */
const char *catalog_domain(struct catalog *catalog, const char *source, const char *key);
/* From a password file: the home for a user id. */
const char *catalog_home(struct catalog *catalog, const char *source, const char *key);

/* These take NULL too. The second gives NULL unless the member is a string. */
const struct node *catalog_member(const struct node *object, const char *key);
const char *catalog_string(const struct node *object, const char *key);
