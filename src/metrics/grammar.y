/* perf's expression language. */
%require "3.6"
%define api.prefix {grammar_}
%define api.pure full
%define api.value.type {int}
%define api.token.prefix {TOKEN_}
%define parse.error custom
%define parse.lac full
%param {struct parser *parser}

%code requires {
struct parser;
}

%code {
#include "metrics/parser.h"

/* The stack never grows, so parsing allocates only terms. */
#define YYINITDEPTH 2048
#define YYMAXDEPTH YYINITDEPTH

#define MAKE(result, term) if (((result) = (term)) < 0) YYABORT
#define BINARY(result, operation, left, right) \
    MAKE(result, parser_binary(parser, operation, left, right))
}

%token NUMBER LITERAL NAME IF ELSE MIN MAX D_RATIO HAS_EVENT SOURCE_COUNT CPUID

%left '|'
%left '^'
%left '&'
%left '<' '>'
%left '+' '-'
%left '*' '/' '%'
%precedence NEGATE

%%

choice:
    value
  | value IF value ELSE choice        { MAKE($$, parser_if(parser, $1, $3, $5)); }
  ;

value:
    NUMBER
  | LITERAL
  | NAME
  | '(' choice ')'                    { $$ = $2; }
  | '-' value %prec NEGATE            { MAKE($$, parser_negate(parser, $2)); }
  | value '|' value                   { BINARY($$, OP_OR, $1, $3); }
  | value '^' value                   { BINARY($$, OP_XOR, $1, $3); }
  | value '&' value                   { BINARY($$, OP_AND, $1, $3); }
  | value '<' value                   { BINARY($$, OP_LESS, $1, $3); }
  | value '>' value                   { BINARY($$, OP_GREATER, $1, $3); }
  | value '+' value                   { BINARY($$, OP_ADD, $1, $3); }
  | value '-' value                   { BINARY($$, OP_SUBTRACT, $1, $3); }
  | value '*' value                   { BINARY($$, OP_MULTIPLY, $1, $3); }
  | value '/' value                   { BINARY($$, OP_DIVIDE, $1, $3); }
  | value '%' value                   { BINARY($$, OP_MODULO, $1, $3); }
  | MIN '(' choice ',' choice ')'     { BINARY($$, OP_MIN, $3, $5); }
  | MAX '(' choice ',' choice ')'     { BINARY($$, OP_MAX, $3, $5); }
  | D_RATIO '(' choice ',' choice ')' { BINARY($$, OP_RATIO, $3, $5); }
  | HAS_EVENT '(' NAME ')'            { $$ = parser_call(parser, TERM_HAS_EVENT, $3); }
  | SOURCE_COUNT '(' NAME ')'         { $$ = parser_call(parser, TERM_SOURCE_COUNT, $3); }
  | CPUID '(' NAME ')'                { $$ = parser_call(parser, TERM_CPUID, $3); }
  ;

%%

/* Says what could have come, in words: a list of twenty tokens helps nobody. */
static int yyreport_syntax_error(const yypcontext_t *context, struct parser *parser)
{
    const struct {
        yysymbol_kind_t symbol;
        const char *words;
    } telling[] = {
        {YYSYMBOL_NUMBER, "a number, a name or \"(\""},
        {YYSYMBOL_NAME, "a name"},
        {YYSYMBOL_ELSE, "an operator or \"else\""},
        {YYTRANSLATE(','), "an operator or \",\""},
        {YYSYMBOL_YYEOF, "an operator"},
        {YYTRANSLATE('+'), "an operator or \")\""},
        {YYTRANSLATE(')'), "\")\""},
    };
    yysymbol_kind_t expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);

    for (size_t i = 0; i < sizeof telling / sizeof *telling; i++)
        for (int j = 0; j < count; j++)
            if (expected[j] == telling[i].symbol) {
                parser_reject(parser, telling[i].words);
                return 0;
            }
    parser_reject(parser, "\"(\"");
    return 0;
}
