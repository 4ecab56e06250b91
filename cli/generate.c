#include "generate.h"

#include "output.h"

#include <stdio.h>
#include <string.h>

typedef void option_printer(const cli_command *command, const lr_option *option);

static const lr_option program_options[] = {
    {.name = "help", .help = HELP_HELP, .letter = 'h'},
    {.name = "version", .help = VERSION_HELP},
    {.name = "generate", .placeholder = "KIND", .help = GENERATE_HELP},
    {0},
};

/* With NULL, the program's own. */
static void print_options(const cli_command *command, option_printer *print)
{
    const lr_option *option = command ? command_next_option(command, NULL) : program_options;
    while (option && option->name) {
        print(command, option);
        option = command ? command_next_option(command, option) : option + 1;
    }
}

static bool takes_file(const lr_option *option)
{
    lr_option_form form = option->type ? option->type->form : LR_FORM_WORD;
    return form == LR_FORM_PATH || form == LR_FORM_ARRAY || form == LR_FORM_KEY ||
           form == LR_FORM_SET;
}

/* The words that its value may be, between spaces; empty if none are known. */
static lr_sentence known_values(const lr_option *option)
{
    lr_sentence words = {""};
    for (size_t i = 0; option->type && option->type->name && option->type->name(i); i++) {
        lr_sentence_append(&words, "%s%s", i ? " " : "", option->type->name(i));
    }
    return words;
}

/* Whether every command takes it. */
static bool is_common(const lr_option *option)
{
    return option->places[0].jobs == (1U << LR_JOB_COUNT) - 1;
}

static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++) {
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

/* Each line starts with a zero-width character, so that none is taken for a request. */
static void print_roff(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '^'  ? "\\(ha"
                             : *text == '\n' ? "\n\\&"
                                             : (char[]){*text, 0};
        fputs(escape, stdout);
    }
}

static void print_man_option(const cli_command *command, const lr_option *option)
{
    (void)command;
    fputs(".TP\n\\fB", stdout);
    if (option->letter) {
        printf("\\-%c, ", option->letter);
    }
    fputs("\\-\\-", stdout);
    print_roff(option->name);
    if (option->placeholder) {
        fputs(" \\fI", stdout);
        print_roff(option->placeholder);
    }
    puts("\\fR");
    print_roff(lr_option_help(option).text);
    puts(option->required ? ". Required." : ".");
}

static void print_man_command(const cli_command *command)
{
    printf(".SS leakrank %s", command_name(command));
    if (command->operand) {
        printf(" %s%s", command->operand, command->many_operands ? "..." : "");
    }
    putchar('\n');
    print_roff(command->summary);
    puts(".");
    const char *heading = NULL;
    for (const lr_option *option = NULL; (option = command_next_option(command, option));) {
        if (is_common(option)) {
            continue;
        }
        if (heading != lr_option_heading(option)) {
            heading = lr_option_heading(option);
            printf(".PP\n%s:\n", heading);
        }
        print_man_option(command, option);
    }
    fputs(".PP\nExample:\n.PP\n.EX\n  ", stdout);
    print_roff(command->example);
    puts("\n.EE");
}

static void print_man(void)
{
    printf(".TH LEAKRANK 1 \"\" \"leakrank %s\"\n.nh\n.ad l\n", lr_version());
    puts(".SH NAME\nleakrank \\- " PROGRAM_SUMMARY "\n"
         ".SH SYNOPSIS\n.B leakrank\n.I COMMAND\n.RI [ OPTION ...]\n.SH OPTIONS");
    print_options(NULL, print_man_option);
    puts(".PP\nEvery command takes these:");
    for (const lr_option *option = NULL; (option = command_next_option(commands, option));) {
        if (is_common(option)) {
            print_man_option(NULL, option);
        }
    }
    puts(".SH COMMANDS");
    for (const cli_command *command = commands; command->run; command++) {
        print_man_command(command);
    }
    puts(".SH EXIT STATUS\n" EXIT_STATUS_HELP "\n.SH ENVIRONMENT\n" ENVIRONMENT_HELP);
}

static void print_bash_option(const cli_command *command, const lr_option *option)
{
    (void)command;
    printf(" --%s", option->name);
}

static void print_bash_values(const cli_command *command, const lr_option *option)
{
    lr_sentence values = known_values(option);
    if (*values.text) {
        printf("        '%s '*'--%s') words='%s' ;;\n", command_name(command), option->name,
               values.text);
    }
}

/* Where no word matches, bash offers file names. */
static void print_bash(void)
{
    fputs("_leakrank() {\n"
          "    local words=\n"
          "    if ((COMP_CWORD == 1)); then\n"
          "        words='",
          stdout);
    print_options(NULL, print_bash_option);
    for (const cli_command *command = commands; command->run; command++) {
        printf(" %.*s", command_first_length(command), command_name(command));
    }
    puts("'\n    elif ((COMP_CWORD == 2)) && [[ $2 != -* ]]; then");
    for (const cli_command *command = commands; command->run; command++) {
        if (command_second_word(command)) {
            printf("        [[ ${COMP_WORDS[1]} != %.*s ]] || words+=' %s'\n",
                   command_first_length(command), command_name(command),
                   command_second_word(command));
        }
    }
    puts("    elif [[ $2 == -* ]]; then\n        case ${COMP_WORDS[*]:1} in");
    for (const cli_command *command = commands; command->run; command++) {
        printf("        '%s '*) words='", command_name(command));
        print_options(command, print_bash_option);
        puts("' ;;");
    }
    puts("        esac\n    else\n        case ${COMP_WORDS[*]:1:COMP_CWORD-1} in");
    for (const cli_command *command = commands; command->run; command++) {
        print_options(command, print_bash_values);
    }
    puts("        esac\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
         "}\n"
         "complete -o default -F _leakrank leakrank");
}

static void print_zsh_option(const cli_command *command, const lr_option *option)
{
    (void)command;
    const char *equals = option->placeholder ? "=" : "";
    if (option->letter) {
        printf(" \\\n        {-%c,--%s%s}\"[", option->letter, option->name, equals);
    } else {
        printf(" \\\n        \"%s--%s%s[", option->type && option->type->repeatable ? "*" : "",
               option->name, equals);
    }
    print_escaped(lr_option_help(option).text, "\"$`\\[]");
    putchar(']');
    if (option->placeholder) {
        putchar(':');
        print_escaped(option->placeholder, ":");
        lr_sentence values = known_values(option);
        if (*values.text) {
            printf(":(%s)", values.text);
        } else {
            printf(":%s", takes_file(option) ? "_files" : " ");
        }
    }
    putchar('"');
}

static void print_zsh(void)
{
    puts("#compdef leakrank\nif ((CURRENT == 2)); then\n    local -a subcommands=(");
    for (const cli_command *command = commands; command->run; command++) {
        printf("        \"%.*s:", command_first_length(command), command_name(command));
        print_escaped(command->summary, "\"$`\\");
        puts("\"");
    }
    fputs("    )\n    _arguments '1: :{_describe command subcommands}'", stdout);
    print_options(NULL, print_zsh_option);
    puts("\n    return\nfi\nshift words\n((CURRENT--))");
    for (const cli_command *command = commands; command->run; command++) {
        if (command_second_word(command)) {
            printf("[[ $CURRENT$words[1] == 2%.*s ]] && compadd %s\n",
                   command_first_length(command), command_name(command),
                   command_second_word(command));
        }
    }
    puts("case \"$words \" in");
    for (const cli_command *command = commands; command->run; command++) {
        printf("'%s '*)\n    _arguments '*:file:_files'", command_name(command));
        print_options(command, print_zsh_option);
        puts(" ;;");
    }
    puts("esac");
}

static void print_fish_description(const char *text)
{
    fputs(" -d '", stdout);
    print_escaped(text, "'\\");
    puts("'");
}

static void print_fish_option(const cli_command *command, const lr_option *option)
{
    const char *second = command ? command_second_word(command) : NULL;
    printf("complete -c leakrank -n '%s%s' -l %s",
           command ? "__fish_seen_subcommand_from " : "__fish_use_subcommand",
           second    ? second
           : command ? command_name(command)
                     : "",
           option->name);
    if (option->letter) {
        printf(" -s %c", option->letter);
    }
    if (option->placeholder) {
        fputs(takes_file(option) ? " -r" : " -x", stdout);
    }
    lr_sentence values = known_values(option);
    if (*values.text) {
        printf(" -a '%s'", values.text);
    }
    print_fish_description(lr_option_help(option).text);
}

static void print_fish(void)
{
    print_options(NULL, print_fish_option);
    for (const cli_command *command = commands; command->run; command++) {
        int length = command_first_length(command);
        const char *name = command_name(command), *second = command_second_word(command);
        printf("complete -c leakrank -n __fish_use_subcommand -f -a %.*s", length, name);
        if (second) {
            printf("\ncomplete -c leakrank -n 'string match -q %.*s -- (commandline -opc)[-1]' -f "
                   "-a %s",
                   length, name, second);
        }
        print_fish_description(command->summary);
        print_options(command, print_fish_option);
    }
}

lr_status generate(const char *kind, lr_error *error)
{
    static const struct {
        const char *kind;
        void (*print)(void);
    } printers[] = {
        {"man", print_man}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < sizeof printers / sizeof *printers; i++) {
        if (strcmp(kind, printers[i].kind) == 0) {
            printers[i].print();
            return LR_OK;
        }
    }
    return FAIL(error, LR_BAD_ARGUMENT, "--generate takes one of man, bash, zsh and fish");
}
