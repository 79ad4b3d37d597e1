#include "events/sysfs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "machine/folder.h"

static const char *const folder_names[] = {[SYSFS_FORMATS] = "format", [SYSFS_ALIASES] = "events"};

struct folder {
    bool listed;
    struct strings files;
    struct index index;
};

/* One for each of the machine's PMUs. */
struct sysfs {
    struct folder folders[ARRAY_COUNT(folder_names)];
    struct format *formats; /* by file; the mask is 0 until it is read */
};

static void folder_clear(struct folder *folder)
{
    strings_clear(&folder->files);
    index_clear(&folder->index);
}

static bool is_attribute(const char *file)
{
    return text_ends_with(file, ".scale") || text_ends_with(file, ".unit") ||
           text_ends_with(file, ".snapshot") || text_ends_with(file, ".per-pkg");
}

static int folder_load(struct folder *folder, const char *root, const char *path)
{
    int result = folder_list(&folder->files, root, path);

    if (result < 0 && result != -ENOENT)
        return result;
    for (size_t i = 0; i < folder->files.count; i++) {
        const char *file = folder->files.items[i];

        if (!is_attribute(file) && index_add(&folder->index, file, i) < 0) {
            folder_clear(folder);
            return -ENOMEM;
        }
    }
    index_sort(&folder->index);
    folder->listed = true;
    return 0;
}

static int fail_to_read(const struct pmu *pmu, const char *file, int result, struct error *error)
{
    if (result == -ENOMEM)
        return error_oom(error);
    return error_set(error, EIO, "cannot read %s of " PMU_FOLDER "/%s: %s", file, pmu->name,
                     strerror(-result));
}

static struct sysfs *sysfs_of(const struct resolver *resolver, const struct pmu *pmu)
{
    return &resolver->sysfs[pmu - resolver->machine->pmus];
}

int sysfs_names(struct resolver *resolver, const struct pmu *pmu, enum sysfs_folder folder,
                const struct index **names, struct error *error)
{
    if (!resolver->sysfs)
        resolver->sysfs = calloc(resolver->machine->pmu_count, sizeof *resolver->sysfs);
    if (!resolver->sysfs)
        return error_oom(error);

    struct folder *known = &sysfs_of(resolver, pmu)->folders[folder];
    *names = &known->index;
    if (!known->listed) {
        char path[PATH_MAX];

        snprintf(path, sizeof path, PMU_FOLDER "/%s/%s", pmu->name, folder_names[folder]);
        int result = folder_load(known, resolver->machine->root, path);
        if (result < 0)
            return fail_to_read(pmu, folder_names[folder], result, error);
    }
    return 0;
}

int sysfs_format(struct resolver *resolver, const struct pmu *pmu, const char *name,
                 struct format *format, struct error *error)
{
    const struct index *names;
    char text[256];

    if (!strchr(name, ':') && format_parse(format, name))
        return 1;
    if (sysfs_names(resolver, pmu, SYSFS_FORMATS, &names, error) < 0)
        return error_result(error);
    const struct index_entry *entry = index_find(names, name);
    if (!entry)
        return 0;

    struct sysfs *sysfs = sysfs_of(resolver, pmu);
    if (!sysfs->formats)
        sysfs->formats = calloc(sysfs->folders[SYSFS_FORMATS].files.count, sizeof *sysfs->formats);
    if (!sysfs->formats)
        return error_oom(error);
    *format = sysfs->formats[entry->item];
    if (format->mask)
        return 1;

    int result = file_read_value(text, sizeof text, resolver->machine->root,
                                 PMU_FOLDER "/%s/format/%s", pmu->name, entry->name);
    if (result < 0 || !format_parse(format, text))
        return fail_to_read(pmu, entry->name, result < 0 ? result : -EBADMSG, error);
    sysfs->formats[entry->item] = *format;
    return 1;
}

static int read_alias(const char *root, const struct pmu *pmu, const char *name,
                      struct definition *definition)
{
    char scale[64] = "1", snapshot[8] = "";
    const struct {
        const char *suffix;
        char *value;
        size_t size;
    } files[] = {
        {"", definition->terms, sizeof definition->terms},
        {".scale", scale, sizeof scale},
        {".unit", definition->unit, sizeof definition->unit},
        {".snapshot", snapshot, sizeof snapshot},
    };

    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        int result =
            file_read_value(files[i].value, files[i].size, root, PMU_FOLDER "/%s/events/%s%s",
                            pmu->name, name, files[i].suffix);

        if (result < 0 && (i == 0 || result != -ENOENT))
            return result;
    }
    definition->scale = text_to_double(scale, NULL);
    definition->snapshot = *snapshot && strcmp(snapshot, "0") != 0;
    return isnormal(definition->scale) ? 0 : -EBADMSG;
}

int sysfs_alias(struct resolver *resolver, const struct pmu *pmu, const char *name,
                struct definition *definition, struct error *error)
{
    const struct index *names;

    if (sysfs_names(resolver, pmu, SYSFS_ALIASES, &names, error) < 0)
        return error_result(error);
    const struct index_entry *entry = index_find(names, name);
    if (!entry)
        return 0;
    int result = read_alias(resolver->machine->root, pmu, entry->name, definition);
    return result < 0 ? fail_to_read(pmu, entry->name, result, error) : 1;
}

void sysfs_free(struct sysfs *sysfs, const struct machine *machine)
{
    for (size_t i = 0; sysfs && i < machine->pmu_count; i++) {
        folder_clear(&sysfs[i].folders[SYSFS_FORMATS]);
        folder_clear(&sysfs[i].folders[SYSFS_ALIASES]);
        free(sysfs[i].formats);
    }
    free(sysfs);
}
