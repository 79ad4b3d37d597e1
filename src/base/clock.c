#include "base/clock.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

int64_t clock_namespace_offset(void)
{
    char text[128], *end;

    if (file_read_value(text, sizeof text, "", "/proc/self/timens_offsets") < 0)
        return 0;

    int64_t seconds = strtoll(text_after(text, "monotonic") ?: "", &end, 10);
    return seconds * (int64_t)SECOND + strtoll(end, NULL, 10);
}
