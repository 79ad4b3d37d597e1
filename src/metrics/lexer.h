/* Splits formulas and metrics files into tokens. */
#pragma once

#include "metrics/formula.h"

struct lexer {
    const struct formula_source *source;
    const char *at, *end;
    struct position position; /* of `at` */
    int previous[2];          /* the last two tokens, the latest first */
    unsigned tokens, nesting;
    struct error *error;
};

/* `kind` is a character or one of the grammar's tokens: 0 at the end, and TOKEN_GRAMMAR_error once
 * the lexer's error is set. */
struct token {
    int kind;
    const char *text;
    size_t size;
    struct position position;
    double number;
    enum literal literal;
};

void lexer_init(struct lexer *lexer, const struct formula_source *source, struct error *error);

struct token lexer_next(struct lexer *lexer);

/* The same where a statement starts: a word is the name of a metric, with all its hyphens, and
 * the limits apply afresh. */
struct token lexer_next_statement(struct lexer *lexer);

/* Sets the error "expected WHAT, not TOKEN", unless the token is itself an error. */
int lexer_expected(const struct lexer *lexer, const struct token *token, const char *what);
