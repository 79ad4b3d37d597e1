/* The floor for any plugin: it dispatches constants, and does nothing else.
 * The file named by BENCH_SERIES has a line "PLUGIN INSTANCE TYPE NAME" for each. */
#include <collectd/core/daemon/plugin.h>

struct constant {
    char plugin[32], instance[DATA_MAX_NAME_LEN], type[16], name[DATA_MAX_NAME_LEN];
};

static struct constant *constants;
static size_t count;

static int load_constants(void)
{
    const char *path = getenv("BENCH_SERIES");
    FILE *file = path ? fopen(path, "re") : NULL;
    struct constant next;

    if (!file)
        return -1;
    while (fscanf(file, "%31s %127s %15s %127s", next.plugin, next.instance, next.type,
                  next.name) == 4) {
        struct constant *more = reallocarray(constants, count + 1, sizeof next);

        if (!more)
            break;
        constants = more;
        constants[count++] = next;
    }
    return fclose(file);
}

static int send_constants(void)
{
    value_list_t list = {.values = &(value_t){0}, .values_len = 1, .time = cdtime()};

    for (size_t i = 0; i < count; i++) {
        stpcpy(list.plugin, constants[i].plugin);
        stpcpy(list.plugin_instance, constants[i].instance);
        stpcpy(list.type, constants[i].type);
        stpcpy(list.type_instance, constants[i].name);
        plugin_dispatch_values(&list);
    }
    return 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
    plugin_register_init("constants", load_constants);
    plugin_register_read("constants", send_constants);
}
