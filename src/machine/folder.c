#include "machine/folder.h"

#include <dirent.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"

DEFINE_AUTO(DIR, closedir)

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static int read_names(struct strings *names, DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return -errno;
        if (entry->d_name[0] != '.' && strings_add(names, entry->d_name) < 0)
            return -ENOMEM;
    }
}

int folder_list(struct strings *names, const char *root, const char *path)
{
    char full[PATH_MAX];
    int result = file_path(full, root, "%s", path);

    if (result < 0)
        return result;
    AUTO(closedir) DIR *folder = opendir(full);
    if (!folder)
        return -errno;
    result = read_names(names, folder);
    if (result < 0)
        strings_clear(names);
    else if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    return result;
}
