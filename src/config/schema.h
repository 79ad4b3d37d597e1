/* The keys and values of the JSON document. */
#pragma once

#include "config/document.h"

/* Adds to `document` what `text` holds; `text[size]` is 0. `source` names it in messages. */
int schema_read(struct document *document, const char *text, size_t size, const char *source,
                const struct log *log, struct error *error);

/* As Go's strconv.ParseUint(text, 0, 64). Returns 0, -EINVAL or -ERANGE. */
int schema_parse_number(const char *text, uint64_t *value);
