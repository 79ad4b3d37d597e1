#include "metrics/formula.h"

#include <string.h>

#include "base/array.h"
#include "metrics/grammar.h"
#include "metrics/parser.h"

void formula_unescape(char *name)
{
    char *to = name;

    for (const char *from = name; *from; from++) {
        if (*from == '\\' && from[1])
            *to++ = *++from;
        else
            *to++ = *from == '@' ? '/' : *from;
    }
    *to = '\0';
}

static int add_term(struct parser *parser, struct term term)
{
    struct formula *formula = parser->formula;
    struct term *added = ARRAY_APPEND(formula->terms, formula->count);

    if (!added) {
        free(term.name);
        error_oom(parser->lexer.error);
        return -1;
    }
    *added = term;
    return (int)formula->count - 1;
}

static int add_leaf(struct parser *parser, const struct token *token)
{
    struct term term = {
        .kind = token->kind == TOKEN_NUMBER    ? TERM_NUMBER
                : token->kind == TOKEN_LITERAL ? TERM_LITERAL
                                               : TERM_NAME,
        .position = token->position,
        .number = token->number,
        .literal = token->literal,
    };

    if (term.kind == TERM_NAME) {
        term.name = strndup(token->text, token->size);
        if (!term.name) {
            error_oom(parser->lexer.error);
            return -1;
        }
        formula_unescape(term.name);
    }
    return add_term(parser, term);
}

int grammar_lex(int *term, struct parser *parser)
{
    parser->token = lexer_next(&parser->lexer);

    int kind = parser->token.kind;
    bool is_leaf = kind == TOKEN_NUMBER || kind == TOKEN_LITERAL || kind == TOKEN_NAME;
    *term = is_leaf ? add_leaf(parser, &parser->token) : 0;
    return *term < 0 ? TOKEN_GRAMMAR_error : kind;
}

int parser_binary(struct parser *parser, enum operation operation, int left, int right)
{
    struct term *first = &parser->formula->terms[left];

    first->parent = (int)parser->formula->count;
    return add_term(parser, (struct term){.kind = TERM_BINARY,
                                          .position = first->position,
                                          .operation = operation,
                                          .left = left,
                                          .right = right});
}

int parser_negate(struct parser *parser, int operand)
{
    int sign = add_term(parser, (struct term){.kind = TERM_NUMBER, .number = -1});

    return sign < 0 ? sign : parser_binary(parser, OP_MULTIPLY, operand, sign);
}

int parser_if(struct parser *parser, int chosen, int condition, int otherwise)
{
    return add_term(parser, (struct term){.kind = TERM_IF,
                                          .position = parser->formula->terms[chosen].position,
                                          .left = chosen,
                                          .right = otherwise,
                                          .condition = condition});
}

int parser_call(struct parser *parser, enum term_kind kind, int name)
{
    parser->formula->terms[name].kind = kind;
    return name;
}

void parser_reject(struct parser *parser, const char *expected)
{
    const struct formula *formula = parser->formula;
    const struct term *last = formula->count ? &formula->terms[formula->count - 1] : NULL;

    if (parser->token.kind == '(' && parser->lexer.previous[1] == TOKEN_NAME && last && last->name)
        error_format(parser->lexer.error, EINVAL,
                     "unknown function \"%.80s\"; there are min, max, d_ratio, has_event, "
                     "source_count and strcmp_cpuid_str",
                     last->name);
    else
        lexer_expected(&parser->lexer, &parser->token, expected);
}

void grammar_error(struct parser *parser, const char *message)
{
    (void)message;
    error_format(parser->lexer.error, EINVAL, "this formula is nested too deeply");
}

int formula_parse(struct formula *formula, const struct formula_source *source,
                  struct position *mistake, struct error *error)
{
    struct parser parser = {.formula = formula};

    lexer_init(&parser.lexer, source, error);
    if (grammar_parse(&parser) == 0)
        return 0;
    formula_clear(formula);
    *mistake = parser.token.position;
    return error_result(error);
}

void formula_clear(struct formula *formula)
{
    for (size_t i = 0; i < formula->count; i++)
        free(formula->terms[i].name);
    free(formula->terms);
    *formula = (struct formula){0};
}
