#include "events/libpfm.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "events/tables.h"

#define WORDS_SIZE 128

DEFINE_AUTO(struct libpfm, libpfm_free)

/* It is never unloaded or terminated: its state is the process's, and other plugins may use it. */
static bool open_library(struct libpfm *libpfm, bool for_mock)
{
    void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_NODELETE);

    if (!library)
        return false;
    __typeof__(pfm_initialize) *initialize = dlsym(library, "pfm_initialize");
    libpfm->library = library;
    libpfm->encode = dlsym(library, "pfm_get_os_event_encoding");
    libpfm->pmu_info = dlsym(library, "pfm_get_pmu_info");
    libpfm->event_info = dlsym(library, "pfm_get_event_info");
    libpfm->attr_info = dlsym(library, "pfm_get_event_attr_info");
    libpfm->event_next = dlsym(library, "pfm_get_event_next");
    libpfm->describe = dlsym(library, "pfm_strerror");
    /* The only way to have it encode for a CPU other than the running one. */
    if (for_mock)
        setenv("LIBPFM_ENCODE_INACTIVE", "1", 0);
    return initialize() == PFM_SUCCESS;
}

/* "Intel Skylake X" becomes "intelskylakex". */
static void squeeze(const char *text, char words[static WORDS_SIZE])
{
    size_t length = 0;

    for (; *text && length < WORDS_SIZE - 1; text++)
        if (isalnum((unsigned char)*text))
            words[length++] = (char)tolower((unsigned char)*text);
    /* libpfm4 has one "SapphireRapid". */
    words[length - (length && words[length - 1] == 's')] = '\0';
}

static bool is_of_model(const pfm_pmu_info_t *pmu, const char *model)
{
    char words[WORDS_SIZE];

    /* Intel's checkout names its folders as libpfm4 names its PMUs. */
    const char *rest = text_after(pmu->name, model);
    if (rest && strchr("_", *rest))
        return true;
    squeeze(pmu->desc, words);
    model = text_after(model, "amd") ?: model;
    return pmu->type == PFM_PMU_TYPE_CORE ? text_ends_with(words, model) : !!strstr(words, model);
}

/* All boxes of a kind have the same events, so box 0 stands for them. */
static bool is_further_box(const pfm_pmu_info_t *pmu)
{
    const char *number = pmu->name + strlen(pmu->name);

    while (number > pmu->name && isdigit((unsigned char)number[-1]))
        number--;
    return strstr(pmu->name, "_unc_") && *number && *number != '0';
}

static int choose_pmus(struct libpfm *libpfm, struct resolver *resolver, struct error *error)
{
    char model[WORDS_SIZE] = "";
    const struct tables *tables;

    if (!libpfm->detected && tables_get(resolver, &tables, error) < 0)
        return -ENOMEM;
    if (!libpfm->detected && tables->event_count)
        squeeze(basename(tables->events[0].architecture), model);
    /* The installed library may know more PMUs than the header did. */
    for (int id = PFM_PMU_NONE; id < 4 * PFM_PMU_MAX; id++) {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (libpfm->pmu_info(id, &info) != PFM_SUCCESS || info.type == PFM_PMU_TYPE_OS_GENERIC ||
            is_further_box(&info) ||
            !(libpfm->detected ? info.is_present : *model && is_of_model(&info, model)))
            continue;
        pfm_pmu_info_t *kept = ARRAY_APPEND(libpfm->pmus, libpfm->pmu_count);
        if (!kept)
            return error_oom(error);
        *kept = info;
    }
    return 0;
}

int libpfm_get(struct resolver *resolver, const struct libpfm **libpfm, struct error *error)
{
    if (!resolver->libpfm) {
        AUTO(libpfm_free) struct libpfm *loaded = calloc(1, sizeof *loaded);

        if (!loaded)
            return error_oom(error);
        loaded->detected = resolver->machine->live || getenv("LIBPFM_FORCE_PMU");
        if (!open_library(loaded, !resolver->machine->live))
            loaded->library = NULL;
        else if (choose_pmus(loaded, resolver, error) < 0)
            return -ENOMEM;
        resolver->libpfm = TAKE(loaded);
    }
    *libpfm = resolver->libpfm;
    return 0;
}

void libpfm_free(struct libpfm *libpfm)
{
    if (libpfm)
        free(libpfm->pmus);
    free(libpfm);
}

static int list_event(struct listing *listing, const pfm_pmu_info_t *pmu, int index)
{
    const struct libpfm *libpfm = listing->resolver->libpfm;
    pfm_event_info_t event = {.size = sizeof event};
    char text[512];
    struct event_name name = {.name = text, .architecture = pmu->desc};
    bool has_masks = false;

    if (libpfm->event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return 0;
    size_t prefix = (size_t)snprintf(text, sizeof text / 2, "%.100s::", pmu->name);
    name.alias = text + prefix;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};

        if (libpfm->attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        snprintf(text + prefix, sizeof text - prefix, "%s:%s", event.name, mask.name);
        name.description = mask.desc;
        if (listing_offer(listing, name) < 0)
            return error_result(listing->error);
    }
    snprintf(text + prefix, sizeof text - prefix, "%s", event.name);
    name.description = event.desc;
    return has_masks ? 0 : listing_offer(listing, name);
}

int libpfm_list(struct listing *listing)
{
    const struct libpfm *libpfm;

    if (libpfm_get(listing->resolver, &libpfm, listing->error) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < libpfm->pmu_count; i++) {
        const pfm_pmu_info_t *pmu = &libpfm->pmus[i];

        for (int event = pmu->first_event; event >= 0; event = libpfm->event_next(event))
            if (list_event(listing, pmu, event) < 0)
                return error_result(listing->error);
    }
    return 0;
}
