/* The answers of `why` for programs. Each function gives NULL when out of memory. */
#pragma once

#include "cli/why/findings.h"

/* Who a cgroup is, and its causes. */
struct json_object *why_json_verdict(const struct verdict *verdict);

/* The same with its counts. */
struct json_object *why_json_answer(const struct why_subject *subject,
                                    const struct verdict *verdict);
struct json_object *why_json_gap(const struct frame_gap_words *gap);
