/* The input's first line is a row of the mapfile, and the rest is a table file. */
#include "names_rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\n', size) ?: data;
    size_t row = (size_t)(end - data);

    /* A path in the mapfile must not lead out of the scratch folder. */
    if (memmem(data, row, "..", 2))
        return -1;
    rig_machine();
    rig_write("x86/mapfile.csv", data, row);
    rig_write("x86/model/events.json", end, size - row);

    AUTO(resolver_free) struct resolver *resolver = rig_resolver(NULL);
    const struct table_metric *metrics;
    size_t count;
    struct error error;
    assert(resolver_table_metrics(resolver, &metrics, &count, &error) == 0);
    for (size_t i = 0; i < count; i++)
        assert(*metrics[i].name && *metrics[i].expr && *metrics[i].file);
    rig_check_all(resolver);
    return 0;
}
