/* What the path of a cgroup says about it, by the conventions of systemd and the runtimes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cgroups/name.h"

#define CONTAINER_ID_LENGTH 64

/* Which part of the last component identifies it, and so where its name is found. */
enum key {
    KEY_ID,      /* 64 hex digits */
    KEY_BARE_ID, /* the same, but nothing says that the runtime is the one we guess */
    KEY_POD_UID,
    KEY_NAME,    /* the name itself */
    KEY_MACHINE, /* the name, as systemd escapes it */
    KEY_DOMAIN,  /* libvirt's "NUMBER-NAME", perhaps escaped and cut */
    KEY_UNIT,    /* a unit that may be registered with machined */
};

struct shape {
    uint8_t kind;        /* enum kind; never that of an ancestor, so that a kind can be summed */
    uint8_t kinds_above; /* one bit for each */
    uint8_t key;         /* enum key */
    uint8_t key_start, key_length;
    bool minor; /* only adds series, so "**" passes over it */
};

/* `path` is "/a/b". The root's shape is all zeros. */
struct shape shape_of(const char *path, const struct shape *parent);
