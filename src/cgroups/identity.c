#include "cgroups/identity.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static size_t list_parts(const struct identity *identity, const char *parts[static NAME_MAX_PARTS])
{
    const char *all[] = {identity->user, identity->namespace, identity->pod ?: identity->workload,
                         identity->container};
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_COUNT(all); i++)
        if (all[i])
            parts[count++] = all[i];
    return count;
}

static void derive_name(struct identity *identity)
{
    const char *parts[NAME_MAX_PARTS];
    size_t count = list_parts(identity, parts);

    if (identity->kind == KIND_NONE)
        name_from_path(identity->name, identity->path, identity->seed);
    else
        name_from_parts(identity->name, identity->kind, parts, count, identity->seed);
}

static void derive_title(const struct identity *identity, char title[static PATH_MAX])
{
    const char *parts[NAME_MAX_PARTS];
    size_t count = list_parts(identity, parts);

    if (identity->kind == KIND_NONE || identity->kind == KIND_NAMESPACE) {
        snprintf(title, PATH_MAX, "%s", identity->kind ? identity->name : identity->path);
    } else {
        char *end = stpcpy(title, name_of_kind(identity->kind));

        for (size_t i = 0; i < count; i++)
            end += sprintf(end, "/%.*s", NAME_MAX, parts[i]);
    }
    text_make_plain(title);
}

struct identity *identity_new(const struct identity *fields)
{
    struct identity draft = *fields;
    const char **texts[] = {&draft.path, &draft.user,      &draft.namespace, &draft.workload,
                            &draft.pod,  &draft.container, &draft.title};
    char title[PATH_MAX];
    size_t size = sizeof draft;

    if (!draft.title) {
        derive_name(&draft);
        derive_title(&draft, title);
        draft.title = title;
    }
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;

    struct identity *identity = malloc(size);
    if (!identity)
        return NULL;
    char *end = (char *)(identity + 1);
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        const char *text = *texts[i];

        if (text) {
            *texts[i] = end;
            end = stpcpy(end, text) + 1;
        }
    }
    draft.holders = 0;
    *identity = draft;
    return identity;
}

void identity_hold(struct identity *identity)
{
    if (identity)
        __atomic_add_fetch(&identity->holders, 1, __ATOMIC_RELAXED);
}

void identity_let_go(struct identity *identity)
{
    if (identity && __atomic_fetch_sub(&identity->holders, 1, __ATOMIC_ACQ_REL) == 0)
        free(identity);
}

bool identity_sum(const struct identity *identity, size_t index, struct identity *sum)
{
    *sum = (struct identity){.kind = index ? KIND_NAMESPACE : KIND_WORKLOAD,
                             .user = identity->user,
                             .namespace = identity->namespace,
                             .workload = index ? NULL : identity->workload};
    return identity->kind == KIND_POD && identity->namespace;
}

static bool same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool identity_equals(const struct identity *a, const struct identity *b)
{
    return a->kind == b->kind && (a->kind != KIND_NONE || same(a->path, b->path)) &&
           same(a->user, b->user) && same(a->namespace, b->namespace) &&
           same(a->pod ?: a->workload, b->pod ?: b->workload) && same(a->container, b->container);
}

void identity_rehash(struct identity *identity)
{
    identity->seed++;
    derive_name(identity);
}
