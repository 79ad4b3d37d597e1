#include "machine/device.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void device_name(char *name, size_t size, const char *root, const char *number)
{
    char path[PATH_MAX], target[PATH_MAX] = "";
    bool found = file_path(path, root, "/sys/dev/block/%s", number) == 0 &&
                 readlink(path, target, sizeof target - 1) > 0;

    snprintf(name, size, "%.*s", (int)size - 1, found ? basename(target) : number);
    text_make_plain(name);
}
