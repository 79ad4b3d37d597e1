/* perf's -e and -M arguments, in place of a document. */
#pragma once

#include "config/document.h"

/* Adds the groups of "EVENT,{A,B}:MODIFIERS,..." to the core section. */
int lists_add_events(struct document *document, const char *text, struct error *error);

/* Adds the names of "METRIC,...". */
int lists_add_metrics(struct document *document, const char *text, struct error *error);
