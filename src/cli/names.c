#include "cli/names.h"

int names_open(struct names *names, const struct invocation *call, struct error *error)
{
    const struct options *options = &call->options;

    if (machine_load(&names->machine, options_root(options), error) < 0)
        return error_result(error);
    if ((options->config_file || options->config) &&
        document_load(&names->document, options, &call->log, error) < 0)
        return error_result(error);
    return resolver_new(&names->resolver, names->machine, options, names->document, &call->log,
                        error);
}

void names_close(struct names *names)
{
    resolver_free(names->resolver);
    if (names->document)
        document_free(names->document);
    machine_free(names->machine);
}
