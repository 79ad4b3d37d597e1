/* What the grammar's actions work with. */
#pragma once

#include "metrics/lexer.h"

struct parser {
    struct lexer lexer;
    struct token token; /* the latest */
    struct formula *formula;
};

/* Gives the next token's kind. For a number, literal or name, `*term` is a new term. */
int grammar_lex(int *term, struct parser *parser);

/* These give the new term, or -1 when out of memory. */
int parser_binary(struct parser *parser, enum operation operation, int left, int right);
int parser_negate(struct parser *parser, int operand);
int parser_if(struct parser *parser, int chosen, int condition, int otherwise);

/* Turns a name into a function's call on it. */
int parser_call(struct parser *parser, enum term_kind kind, int name);

/* Reports the latest token, given which of the grammar's terminals could have stood there. */
void parser_reject(struct parser *parser, const char *expected);

/* Bison calls this only when its stack is full. */
void grammar_error(struct parser *parser, const char *message);
