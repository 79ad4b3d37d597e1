#include "cgroups/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "cgroups/watch.h"

/* A folder has a link from its parent, one from itself and one from each child. */
#define LEAF_LINKS 2
/* From this many children on, asking their parent about them costs less than a look at each. */
#define MANY_CHILDREN 6

struct folder_listing {
    struct dirent **entries;
    int count; /* or -1 */
};

#define AUTO_LISTING __attribute__((cleanup(listing_clear)))

struct tree_walk {
    struct cgroup_tree *tree;
    int64_t now;
    int64_t wall_time; /* at the start of the first scan; 0 in any later walk */
    uint64_t *folders; /* the ids of those to read, in order */
    size_t folder_count;
    int failure; /* the first; the walk goes on past it */
};

static void note(struct tree_walk *walk, int result)
{
    /* Cgroups vanish all the time, and their parent's folder tells of it. */
    bool harmless = result == -ENOENT || result == -ENODEV || result == -ENAMETOOLONG;

    if (result < 0 && !harmless && !walk->failure)
        walk->failure = result;
}

static void listing_clear(struct folder_listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

static int is_child(const struct dirent *entry)
{
    return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
           strcmp(entry->d_name, "..") != 0;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* Sorted, so that the same cgroups get past MaxCgroups on every run. Passes on a negative `fd`. */
static int list_children(struct folder_listing *listing, int fd)
{
    if (fd < 0)
        return fd;
    listing->count = scandirat(fd, ".", &listing->entries, is_child, compare_entries);
    return listing->count < 0 ? -errno : 0;
}

/* A look at a cgroup makes the kernel build its inode, which is most of a scan's cost. cgroup2
 * counts descendants, and that count can be trusted if the same children are there afterwards. */
static bool are_all_leaves(const struct cgroup_tree *tree, const struct tree_node *parent,
                           const struct folder_listing *children, int fd)
{
    AUTO_LISTING struct folder_listing again = {0};
    char text[1024];

    if (children->count < MANY_CHILDREN ||
        file_read_value(text, sizeof text, tree->mount.path, "%s/cgroup.stat", parent->path) < 0)
        return false;

    const char *count = text_after(text, "nr_descendants ");
    if (!count || strtol(count, NULL, 10) != children->count || list_children(&again, fd) < 0 ||
        again.count != children->count)
        return false;
    for (int i = 0; i < again.count; i++)
        if (again.entries[i]->d_ino != children->entries[i]->d_ino)
            return false;
    return true;
}

static bool is_at(const struct tree_node *node, const struct tree_node *parent,
                  const char *component)
{
    return node && tree_node_parent(node) == parent &&
           strcmp(tree_node_component(node), component) == 0;
}

/* A renamed cgroup is removed too, and found again under its new name. */
static void remove_missing(const struct tree_walk *walk, struct tree_node *parent,
                           const struct folder_listing *listing)
{
    struct cgroup_tree *tree = walk->tree;
    struct tree_node *child, *next;

    for (int i = 0; parent->children && i < listing->count; i++) {
        child = tree_node_find(tree, listing->entries[i]->d_ino);
        if (is_at(child, parent, listing->entries[i]->d_name))
            child->seen = true;
    }
    DL_FOREACH_SAFE2 (parent->children, child, next, next_sibling) {
        if (child->seen)
            child->seen = false;
        else
            tree_node_remove(tree, child, (uint64_t)walk->now);
    }
}

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * (int64_t)SECOND + time.tv_nsec;
}

/* The kernel stamps a cgroup's folder when it is first looked up, which for one in use is just
 * after its birth. A stamp from this scan says nothing. */
static int64_t birth_of(const struct tree_walk *walk, const struct stat *status)
{
    int64_t age = walk->wall_time - MIN(nanoseconds(status->st_atim), nanoseconds(status->st_mtim));

    return age > 0 ? walk->now - age : LONG_AGO;
}

static int queue_folder(struct tree_walk *walk, const struct tree_node *node)
{
    uint64_t *id = ARRAY_APPEND(walk->folders, walk->folder_count);

    if (!id)
        return -ENOMEM;
    *id = node->cgroup.id;
    return 0;
}

static bool is_within(const struct tree_node *node, const struct tree_node *ancestor)
{
    while (node && node != ancestor)
        node = tree_node_parent(node);
    return node;
}

static int place(struct tree_walk *walk, struct tree_node **node, struct tree_node *parent,
                 uint64_t id, const char *component)
{
    *node = tree_node_find(walk->tree, id);
    if (is_at(*node, parent, component))
        return 0;
    if (*node && is_within(parent, *node))
        return -ENOENT;
    if (*node)
        tree_node_remove(walk->tree, *node, (uint64_t)walk->now);
    return tree_node_add(walk->tree, node, id, parent, component, walk->now);
}

/* `path` leads to the child from `fd`; a `leaf` is known to have no children. The watch comes
 * before the look, so that nothing can be made between them unseen. */
static int visit(struct tree_walk *walk, struct tree_node *parent, uint64_t id, int fd,
                 const char *path, bool leaf)
{
    struct tree_node *node;
    struct stat status;
    int result = place(walk, &node, parent, id, basename(path));

    if (result < 0)
        return result;
    bool needs_age = walk->wall_time && (walk->tree->options->min_age > 0 || node->form.kind);
    if (leaf && !needs_age && !node->children)
        return 0;
    note(walk, watch_add(walk->tree, node));
    if (fstatat(fd, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
        return -errno;
    if (needs_age)
        node->born = birth_of(walk, &status);
    return status.st_nlink != LEAF_LINKS || node->children ? queue_folder(walk, node) : 0;
}

static int read_folder(struct tree_walk *walk, struct tree_node *node)
{
    AUTO_LISTING struct folder_listing listing = {0};
    AUTO_CLOSE int fd = cgroup_tree_open(walk->tree, &node->cgroup);
    int result = list_children(&listing, fd);

    tree_node_set_unlisted(walk->tree, node, result == -EACCES);
    if (result < 0)
        return result;
    remove_missing(walk, node, &listing);

    bool leaves = !watch_is_on(walk->tree) && are_all_leaves(walk->tree, node, &listing, fd);
    for (int i = 0; i < listing.count; i++)
        note(walk,
             visit(walk, node, listing.entries[i]->d_ino, fd, listing.entries[i]->d_name, leaves));
    return 0;
}

void scan_warn(struct cgroup_tree *tree, const char *path, int result)
{
    if (!tree->warned.walk)
        log_warning(tree->log,
                    "cannot list the cgroups under %s%.200s, which count only in their ancestors: "
                    "%s%s",
                    tree->mount.path, path, strerror(-result),
                    result == -EACCES ? "; that takes CAP_DAC_READ_SEARCH" : "");
    tree->warned.walk = true;
}

/* Level by level, so that shallower cgroups are found first. */
static int finish(struct tree_walk *walk)
{
    for (size_t i = 0; i < walk->folder_count; i++) {
        struct tree_node *node = tree_node_find(walk->tree, walk->folders[i]);
        int result = node ? read_folder(walk, node) : 0;

        /* A closed folder stays closed, and is no reason to scan again. */
        if (result == -EACCES)
            scan_warn(walk->tree, node->path, result);
        else
            note(walk, result);
    }
    free(walk->folders);
    return walk->failure == -EACCES ? 0 : walk->failure;
}

int scan_entry(struct cgroup_tree *tree, struct tree_node *parent, const char *path,
               struct tree_node *known, uint64_t now)
{
    struct tree_walk walk = {.tree = tree, .now = (int64_t)now};
    char full[PATH_MAX];
    struct stat status;

    tree_locate(tree, full, path);
    bool exists = lstat(full, &status) == 0;
    if (!exists && errno != ENOENT && errno != ENODEV)
        return -errno;
    if (known && exists && known->cgroup.id == status.st_ino)
        return 0;
    if (known)
        tree_node_remove(tree, known, now);
    if (exists)
        note(&walk, visit(&walk, parent, status.st_ino, AT_FDCWD, full, false));
    return finish(&walk);
}

int scan_child(struct cgroup_tree *tree, struct tree_node **node, uint64_t id,
               struct tree_node *parent, uint64_t now)
{
    AUTO_LISTING struct folder_listing listing = {0};
    AUTO_CLOSE int fd = cgroup_tree_open(tree, &parent->cgroup);
    int result = list_children(&listing, fd);

    for (int i = 0; result == 0 && i < listing.count; i++)
        if (listing.entries[i]->d_ino == id)
            return tree_node_add(tree, node, id, parent, listing.entries[i]->d_name, (int64_t)now);
    return result ?: -ENOENT;
}

int scan_all(struct cgroup_tree *tree, uint64_t now)
{
    struct tree_walk walk = {.tree = tree, .now = (int64_t)now};

    tree->stale = false;
    if (!tree->root) {
        /* The clock that stamps files. */
        walk.wall_time = (int64_t)clock_read(CLOCK_REALTIME_COARSE);
        note(&walk, tree_node_add(tree, &tree->root, tree->mount.root_id, NULL, "", LONG_AGO));
    }
    if (tree->root) {
        note(&walk, watch_add(tree, tree->root));
        note(&walk, queue_folder(&walk, tree->root));
    }
    return finish(&walk);
}
