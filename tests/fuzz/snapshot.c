/* The input is a snapshot. */
#include "names_rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];

    rig_machine();
    rig_write("snapshot.json", data, size);
    snprintf(path, sizeof path, "%s/snapshot.json", rig_folder);

    AUTO(resolver_free) struct resolver *resolver = rig_resolver(path);
    if (resolver) {
        rig_check_all(resolver);
        rig_check(resolver, "*:*:u");
    }
    return 0;
}
