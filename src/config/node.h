/* JSON values that know their line. json-c keeps no positions, drops repeated keys and clamps
 * large integers, all without a word, so it only decodes the strings. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define NODE_MAX_DEPTH 32
#define NODE_MAX_COUNT 200000

enum node_kind {
    NODE_NULL,
    NODE_BOOLEAN,
    NODE_NUMBER,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT,
};

struct node {
    enum node_kind kind;
    unsigned line;
    char *key; /* of an object's member */
    unsigned key_line;
    char *text; /* a string, or a number as it was written */
    struct node *items;
    size_t count;
};

/* Fills a zeroed node, which needs clearing even after a failure. `text[size]` is 0. Takes
 * comments, trailing commas and single quotes too. Messages start with "SOURCE:LINE". */
int node_parse(struct node *node, const char *text, size_t size, const char *source,
               struct error *error);
/* The same, with another limit in place of NODE_MAX_COUNT. */
int node_parse_up_to(struct node *node, size_t max_count, const char *text, size_t size,
                     const char *source, struct error *error);
void node_clear(struct node *node);

/* An object's first member of exactly that key, or NULL. */
const struct node *node_member(const struct node *node, const char *key);

/* "a string", "an array" and so on. */
const char *node_kind_name(enum node_kind kind);
