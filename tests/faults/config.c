/* Reads a configuration again and again, failing each allocation or system call in turn. It must
 * be refused or come out whole. Usage: faults-config allocations|calls COLLECTD_CONF [EVENTS] */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "cli/collectd_conf/reader.h"
#include "config/document.h"
#include "inject.h"

#define SKIPPED 77

static size_t length_of(const struct strings *strings)
{
    size_t length = 0;

    for (size_t i = 0; i < strings->count; i++)
        length += strlen(strings->items[i]);
    return length;
}

/* The length of the texts that were read, or 0 for a refusal. */
static size_t load(const char *path, const char *events)
{
    __attribute__((cleanup(options_clear))) struct options options;
    __attribute__((cleanup(outline_clear))) struct outline outline = {0};
    AUTO(document_free) struct document *document = NULL;
    struct error error;

    options_init(&options);
    if (events && (strings_add(&options.event_lists, events) < 0 ||
                   strings_add(&options.metric_lists, "a,b") < 0))
        return 0;
    if (collectd_conf_read(&options, &outline, path, &silent_log, &error) < 0 ||
        document_load(&document, &options, &silent_log, &error) < 0)
        return 0;

    size_t length = length_of(&options.cgroups);
    for (size_t i = 0; i < document->core.group_count; i++)
        length += length_of(&document->core.groups[i].events);
    for (size_t i = 0; i < document->metric_count; i++)
        length += strlen(document->metrics[i].expr ?: document->metrics[i].name);
    return length;
}

static void *run_all(void *arguments)
{
    char **argv = arguments;

    if (!inject_setup(strcmp(argv[1], "calls") == 0 ? FAULT_SYSTEM_CALL : FAULT_ALLOCATION))
        errx(SKIPPED, "this kernel cannot hand system calls over");

    size_t whole = load(argv[2], argv[3]);
    unsigned refused = 0;
    for (unsigned number = 1;; number++) {
        long blocks = inject_live_blocks();

        inject_plan(number);
        inject_enable(true);
        size_t length = load(argv[2], argv[3]);
        inject_enable(false);
        if (!inject_victim())
            break;
        if (length && length != whole)
            errx(1, "failure %u, of %s, cut the configuration short", number, inject_victim());
        if (inject_live_blocks() > blocks)
            errx(1, "failure %u, of %s, left a leak", number, inject_victim());
        refused += !length;
    }
    printf("%zu %u\n", whole, refused);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "wrong usage");
    return inject_run(run_all, argv);
}
