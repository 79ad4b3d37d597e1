#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "cli/flags.h"
#include "cli/output/print.h"

/* In the order of the help. commands/NAME.c defines command_NAME. */
#define COMMANDS(X) X(list) X(resolve) X(explain) X(check) X(stat) X(top) X(why) X(capture)

#define DECLARE(name) extern const struct command command_##name;
#define ADDRESS(name) &command_##name,
COMMANDS(DECLARE)
static const struct command *const commands[] = {COMMANDS(ADDRESS) NULL};

static void write_log(void *context, enum log_level level, const char *message)
{
    static const struct {
        const char *word;
        enum style style;
    } levels[] = {
        [LOG_LEVEL_ERROR] = {"error", STYLE_ERROR},
        [LOG_LEVEL_WARNING] = {"warning", STYLE_WARNING},
        [LOG_LEVEL_INFO] = {"note", STYLE_BOLD},
    };
    struct invocation *call = context;

    call->warnings += level != LOG_LEVEL_INFO;
    if (level == LOG_LEVEL_INFO && !call->verbose)
        return;
    fflush(stdout);
    fprintf(stderr, "collectd-perf: %s%s:%s %s\n", output_style(stderr, levels[level].style),
            levels[level].word, output_style(stderr, STYLE_PLAIN), message);
}

static void print_help(FILE *stream)
{
    fputs("Usage: collectd-perf COMMAND [FLAG...]\n\n"
          "Finds perf events and tries configurations for collectd's perf plugin.\n\n"
          "Commands:\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nFlags:\n"
          "  -h, --help     print this help, or after a command its own\n"
          "  -V, --version  print the version\n\n"
          "The manual is in collectd-perf(1) and collectd-perf(5).\n",
          stream);
}

static int run(struct invocation *call, int argc, char **argv, struct error *error)
{
    struct nearest nearest = {.wanted = argv[0]};

    if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
        puts("collectd-perf " COLLECTD_PERF_VERSION);
        return STATUS_OK;
    }
    if (argv[0][0] == '-')
        return command_misuse(call, "the command comes first, before %s", argv[0]);
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(argv[0], (*command)->name) == 0) {
            call->command = *command;
            int status = flags_parse(call, argc, argv, error);
            return status == FLAGS_PARSED ? call->command->run(call, error) : status;
        }
        nearest_offer(&nearest, (*command)->name);
    }
    return command_misuse(call, "unknown command \"%s\"%s", argv[0], nearest_hint(&nearest));
}

static void do_nothing(int number)
{
    (void)number;
}

/* A command that stat runs inherits none of this. */
static void prepare_process(void)
{
    /* The next file that is opened must not become a closed stream. Using one still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    /* A reader that leaves early does not change the exit status. */
    if (signal(SIGPIPE, do_nothing) == SIG_IGN)
        signal(SIGPIPE, SIG_IGN);
    /* Names are UTF-8 in any locale, and their letter case follows no language's rules. */
    setlocale(LC_CTYPE, "C.UTF-8");
}

int main(int argc, char **argv)
{
    struct invocation call = {.log = {write_log, &call}};
    char help_flag[] = "--help";
    struct error error;

    prepare_process();
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (argc == 3 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = help_flag;
    }
    options_init(&call.options);
    int status = run(&call, argc - 1, argv + 1, &error);
    if (status < 0)
        log_error(&call.log, "%s", error.message);
    options_clear(&call.options);
    outline_clear(&call.outline);
    int failure = output_flush();
    if (failure && failure != EPIPE) {
        log_error(&call.log, "cannot write the output: %s", strerror(failure));
        return STATUS_FAILED;
    }
    return status < 0 ? STATUS_FAILED : status;
}
