#include "cli/why/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/nearest.h"
#include "cgroups/mount.h"

#define SHORTEST_ID 8 /* no PID has as many digits */

bool why_name_is_id(const char *text)
{
    return strlen(text) >= SHORTEST_ID && !text[strspn(text, "0123456789abcdef")];
}

static bool is_cgroup_folder(const char *folder)
{
    struct statfs system;

    return statfs(folder, &system) == 0 &&
           (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

/* What is left of a folder below its mount, in any hierarchy. */
static char *path_of_folder(const char *root, const char *text)
{
    char given[PATH_MAX], folder[PATH_MAX];

    if (file_path(given, root, "%s", text) < 0 || !realpath(given, folder) ||
        !is_cgroup_folder(folder))
        return NULL;
    for (char *end = folder + 1; (end = strchr(end, '/')); end++) {
        snprintf(given, sizeof given, "%.*s", (int)(end - folder), folder);
        if (is_cgroup_folder(given))
            return strdup(end);
    }
    return strdup("/");
}

struct why_name why_name_read(char *text, const char *root)
{
    uint64_t pid;

    for (size_t length = strlen(text); length > 1 && text[length - 1] == '/';)
        text[--length] = '\0';

    struct why_name name = {text, .is_number = text_to_u64(text, &pid) == 0};
    if (name.is_number)
        name.path = cgroup_of_task(pid, "perf_event") ?: cgroup_of_task(pid, "");
    else if (*text == '/' || *text == '.')
        name.path = path_of_folder("", text) ?: path_of_folder(root, text);
    return name;
}

int why_name_select(const struct why_name *name, struct strings *patterns)
{
    const char *text = name->text;

    if (!*text)
        return 0;
    if ((name->path && strings_add(patterns, name->path) < 0) ||
        (why_name_is_id(text) && !strings_adopt(patterns, text_format("/**/*%s*", text))) ||
        (*text != '/' && !strings_adopt(patterns, text_format("*/%s", text))))
        return -ENOMEM;
    return text_after(text, "/sys/fs/cgroup") ? 0 : strings_add(patterns, text);
}

/* The ways to read a name. The first that fits any cgroup counts. */
enum name_reading {
    READ_EXACTLY,
    READ_AS_GLOB,
    READ_AS_LAST_PART,
    READ_AS_CONTAINER_ID,
    READ_AS_ANY_ID,
    READ_AS_PLACE,
    READINGS,
};

static bool has_id(const char *path, const char *id)
{
    const char *found = strstr(strrchr(path, '/'), id);

    return found && !isalnum((unsigned char)found[-1]);
}

static bool is_called(const struct frame_node *node, const struct why_name *name,
                      enum name_reading reading)
{
    const struct identity *identity = node->who.identity;
    const char *path = node->who.path;
    const char *texts[] = {identity->title, identity->name, path ?: identity->title};

    if (reading == READ_AS_PLACE)
        return path && name->path && strcmp(path, name->path) == 0;
    if (reading >= READ_AS_CONTAINER_ID)
        return path && why_name_is_id(name->text) &&
               (identity->container || reading == READ_AS_ANY_ID) && has_id(path, name->text);
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        for (const char *text = texts[i]; text;) {
            if (!strcmp(name->text, text) ||
                (reading != READ_EXACTLY && !fnmatch(name->text, text, FNM_PATHNAME)))
                return true;
            const char *slash = reading == READ_AS_LAST_PART ? strchr(text, '/') : NULL;
            text = slash ? slash + 1 : NULL;
        }
    }
    return false;
}

/* A process stands for its container, wherever in that it is. */
static const struct frame_node *container_of(const struct frame_node *node)
{
    for (const struct frame_node *each = node; each; each = each->parent)
        if (each->who.identity->container)
            return each;
    return node;
}

int why_name_find(const struct why_name *name, const struct frame *frame, bool *marks,
                  struct error *error)
{
    struct nearest nearest = {.wanted = name->text};
    bool found = false;

    for (enum name_reading reading = 0; *name->text && !found && reading < READINGS; reading++) {
        for (size_t i = 0; i < frame->node_count; i++) {
            const struct frame_node *node = frame->nodes[i];

            if (!is_called(node, name, reading))
                continue;
            if (reading == READ_AS_PLACE && name->is_number)
                node = container_of(node);
            found = marks[node->index] = true;
        }
    }
    if (found)
        return 0;
    for (size_t i = 0; i < frame->node_count; i++)
        nearest_offer(&nearest, frame->nodes[i]->who.identity->title);
    return error_set(error, ENOENT, "no %scgroup that is watched is called \"%.300s\"%s",
                     name->is_number ? "process, and no " : "", name->text,
                     *nearest_hint(&nearest) ? nearest.hint
                                             : "; \"collectd-perf top\" shows their names");
}
