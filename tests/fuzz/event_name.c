/* The input is an event's name. */
#include "names_rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolver *resolver;
    AUTO_FREE char *name = strndup((const char *)data, size);

    if (!resolver)
        resolver = rig_resolver(NULL);
    rig_check(resolver, name);
    return 0;
}
