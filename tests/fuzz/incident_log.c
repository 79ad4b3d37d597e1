/* The input is an incident log. */
#include <assert.h>
#include <json.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/why/past_words.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_incident(const struct logged_incident *incident)
{
    AUTO_FREE char *name = incident_log_text(incident->name);
    AUTO_FREE char *words = NULL;
    size_t size;
    FILE *stream = open_memstream(&words, &size);
    struct json_tokener *tokener = json_tokener_new_ex(64);

    /* --json prints the line as it is. */
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *line = json_tokener_parse_ex(tokener, incident->line, -1);
    assert(line && name && incident->start <= incident->end);
    json_object_put(line);
    json_tokener_free(tokener);

    past_write_incident(stream, incident);
    fclose(stream);
    for (const char *at = words; *at; at++)
        assert(*at == '\n' || (unsigned char)*at >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = memcpy(calloc(size + 1, 1), data, size);
    AUTO_FREE char *thinned = NULL;
    AUTO_INCIDENT_LOG struct incident_log log = {0};
    AUTO_INCIDENT_LOG struct incident_log again = {0};
    FILE *stream = open_memstream(&thinned, &(size_t){0});

    incident_log_parse(&log, text, size);
    for (size_t i = 0; i < log.count; i++)
        check_incident(&log.incidents[i]);
    incident_log_thin(&log, 2048, stream);
    fclose(stream);
    assert(strlen(thinned) <= 2048);
    incident_log_parse(&again, thinned, strlen(thinned));
    assert(again.count == log.count && !again.damaged);
    return 0;
}
