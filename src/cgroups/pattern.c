#include "cgroups/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "cgroups/tree_node.h"

/* The places that a match can have reached in a pattern are the bits of one word. */
#define MAX_COMPONENTS 63

static int split(struct pattern *pattern, const char *option, struct error *error)
{
    AUTO_FREE char *copy = strdup(pattern->text);
    char *rest = copy;

    if (!copy)
        return error_oom(error);
    for (char *component; (component = strsep(&rest, "/"));) {
        if (!*component)
            continue;
        if (pattern->components.count == MAX_COMPONENTS)
            return error_set(error, EINVAL, "%s: a pattern has more than %d components", option,
                             MAX_COMPONENTS);
        if (strings_add(&pattern->components, component) < 0)
            return error_oom(error);
    }
    return 0;
}

static bool includes_mount(const char *text)
{
    return text_after(text, "/sys/fs/cgroup") != NULL;
}

/* Whether a glob spells out a character that no series name has. */
static bool is_for_titles(const char *glob)
{
    for (const char *at = glob; *at; at++) {
        const char *close = *at == '[' && at[1] ? strchr(at + 2, ']') : NULL;

        if (close)
            at = close;
        else if (!text_is_name_character(*at) && !strchr("*?]", *at))
            return true;
    }
    return false;
}

int patterns_add(struct patterns *patterns, const char *option, const char *text,
                 const struct log *log, struct error *error)
{
    if (!*text)
        return error_set(error, EINVAL, "%s: the pattern is empty; the root cgroup is \"/\"",
                         option);
    struct pattern *pattern = ARRAY_APPEND(patterns->items, patterns->count);
    if (!pattern)
        return error_oom(error);
    pattern->text = text;
    if (includes_mount(text))
        log_warning(log, "%s \"%s\": paths start at the cgroup mount, so leave that part out",
                    option, text);
    if (*text == '/')
        return split(pattern, option, error);
    pattern->for_titles = is_for_titles(text);
    patterns->has_names = true;
    return 0;
}

void patterns_warn_of_unmatched(const struct patterns *patterns, const char *option,
                                const struct log *log)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const struct pattern *each = &patterns->items[i];

        if (!each->matched && !includes_mount(each->text))
            log_warning(log, "%s \"%s\" matches nothing %snow; %s", option, each->text,
                        patterns->sparing ? "" : "that is selected ",
                        *each->text == '/' ? "\"*\" stays within one folder, and \"/**\" goes below"
                        : each->for_titles
                            ? "it is tried on the titles that top shows, and on their last parts"
                            : "it is tried on whole series names, so put \"*/\" before the last "
                              "part of a title");
    }
}

void patterns_clear(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        strings_clear(&patterns->items[i].components);
    free(patterns->items);
}

/* systemd writes "\x2d" in its names, so a backslash stands for itself. A name with
 * brackets in it can be typed as it is. */
static bool glob_matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_NOESCAPE) == 0 || strcmp(glob, text) == 0;
}

static bool is_deep(const struct strings *globs, size_t place)
{
    return place < globs->count && strcmp(globs->items[place], "**") == 0;
}

/* A place, and those after it that follow when "**" matches nothing. */
static uint64_t arrive(const struct strings *globs, size_t place)
{
    return UINT64_C(1) << place | (is_deep(globs, place) ? arrive(globs, place + 1) : 0);
}

/* The places that the path of `node` leads to. */
static uint64_t follow(const struct strings *globs, const struct tree_node *node, bool sparing)
{
    if (!tree_node_parent(node))
        return arrive(globs, 0);

    uint64_t places = follow(globs, tree_node_parent(node), sparing), next = 0;
    for (size_t place = 0; place < globs->count; place++) {
        if (!(places >> place & 1))
            continue;
        if (is_deep(globs, place))
            next |= sparing && node->form.minor ? UINT64_C(1) << place : arrive(globs, place);
        else if (glob_matches(globs->items[place], tree_node_component(node)))
            next |= arrive(globs, place + 1);
    }
    return next;
}

static bool matches_path(const struct pattern *pattern, const struct tree_node *node, bool sparing)
{
    char title[PATH_MAX];

    if (follow(&pattern->components, node, sparing) >> pattern->components.count & 1)
        return true;
    /* What is displayed for a path can lack an id, or have "?" for each byte of a character. */
    snprintf(title, sizeof title, "%s", node->path);
    path_drop_allocations(title);
    text_make_plain(title);
    return strcmp(pattern->text, title) == 0;
}

static bool matches_identity(const struct pattern *pattern, const struct identity *identity)
{
    for (const char *tail = identity->title; pattern->for_titles && tail;
         tail = strchr(tail, '/')) {
        tail += *tail == '/';
        if (glob_matches(pattern->text, tail))
            return true;
    }
    return glob_matches(pattern->text, identity->name);
}

/* Tries the patterns over paths on `node`, or else the others on `identity`. */
static bool match(struct patterns *patterns, const struct tree_node *node,
                  const struct identity *identity)
{
    bool any = false;

    for (size_t i = 0; i < patterns->count; i++) {
        struct pattern *pattern = &patterns->items[i];

        if ((any && pattern->matched) || (*pattern->text == '/') != (node != NULL))
            continue;
        if (node ? matches_path(pattern, node, patterns->sparing)
                 : matches_identity(pattern, identity))
            any = pattern->matched = true;
    }
    return any;
}

bool patterns_match_path(struct patterns *patterns, const struct tree_node *node)
{
    return match(patterns, node, NULL);
}

bool patterns_match_identity(struct patterns *patterns, const struct identity *identity)
{
    return match(patterns, NULL, identity);
}

/* A glob over titles may be one over their last parts, unless it starts with a kind. */
static bool may_match_kind(const struct pattern *pattern, enum kind kind)
{
    char start[SERIES_NAME_SIZE];

    for (enum kind each = KIND_POD; pattern->for_titles && each < KIND_COUNT; each++) {
        const char *rest = text_after(pattern->text, name_of_kind(each));

        if (rest && (*rest == '/' || text_after(rest, "__")))
            return each == kind;
    }
    size_t length = (size_t)snprintf(start, sizeof start, "%s__", name_of_kind(kind));
    if (text_is_glob(pattern->text))
        length = MIN(length, strcspn(pattern->text, "*?["));
    return pattern->for_titles || strncmp(pattern->text, start, length) == 0;
}

bool patterns_may_match_kind(const struct patterns *patterns, enum kind kind)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (*patterns->items[i].text != '/' && may_match_kind(&patterns->items[i], kind))
            return true;
    return false;
}
