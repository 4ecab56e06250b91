#include "generate.h"

#include "output.h"

#include <stdio.h>
#include <string.h>

typedef void option_printer(const cli_command *command, const cli_option *option);

static const cli_option program_options[] = {
    {.name = "help", .help = HELP_HELP, .letter = 'h'},
    {.name = "version", .help = VERSION_HELP},
    {.name = "generate", .placeholder = "KIND", .help = GENERATE_HELP},
    {0},
};

static void print_list(const cli_command *command, const cli_option *options, option_printer *print)
{
    for (; options->name; options++) {
        print(command, options);
    }
}

static void print_options(const cli_command *command, option_printer *print)
{
    for (const option_group *group = command->groups; group->title; group++) {
        print_list(command, group->options, print);
    }
    if (command->reports) {
        print_list(command, report_options, print);
    }
    print_list(command, common_options, print);
}

/* By its placeholder: F, F.npy, SET or HEX|FILE. */
static bool takes_file(const cli_option *option)
{
    const char *value = option->placeholder;
    return value && (strcmp(value, "F") == 0 || strncmp(value, "F.", 2) == 0 ||
                     strcmp(value, "SET") == 0 || strstr(value, "FILE"));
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

static void print_man_option(const cli_command *command, const cli_option *option)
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
    print_roff(option->help);
    puts(option->required ? ". Required." : ".");
}

static void print_man_command(const cli_command *command)
{
    printf(".SS leakrank %s", command->name);
    if (command->operand) {
        printf(" %s%s", command->operand, command->many_operands ? "..." : "");
    }
    putchar('\n');
    print_roff(command->summary);
    puts(".");
    for (const option_group *group = command->groups; group->title; group++) {
        printf(".PP\n%s\n", group->title);
        print_list(command, group->options, print_man_option);
    }
    if (command->reports) {
        puts(".PP\nReport:");
        print_list(command, report_options, print_man_option);
    }
    fputs(".PP\nExample:\n.PP\n.EX\n  ", stdout);
    print_roff(command->example);
    puts("\n.EE");
}

static void print_man(const cli_command *const *commands)
{
    printf(".TH LEAKRANK 1 \"\" \"leakrank %s\"\n.nh\n.ad l\n", lr_version());
    puts(".SH NAME\nleakrank \\- " PROGRAM_SUMMARY "\n"
         ".SH SYNOPSIS\n.B leakrank\n.I COMMAND\n.RI [ OPTION ...]\n.SH OPTIONS");
    print_list(NULL, program_options, print_man_option);
    puts(".PP\nEvery command takes these:");
    print_list(NULL, common_options, print_man_option);
    puts(".SH COMMANDS");
    for (; *commands; commands++) {
        print_man_command(*commands);
    }
    puts(".SH EXIT STATUS\n" EXIT_STATUS_HELP "\n.SH ENVIRONMENT\n" ENVIRONMENT_HELP);
}

static void print_bash_option(const cli_command *command, const cli_option *option)
{
    (void)command;
    printf(" --%s", option->name);
}

/* Where no word matches, bash offers file names. */
static void print_bash(const cli_command *const *commands)
{
    fputs("_leakrank() {\n"
          "    local words=\n"
          "    if ((COMP_CWORD == 1)); then\n"
          "        words='",
          stdout);
    print_list(NULL, program_options, print_bash_option);
    for (const cli_command *const *command = commands; *command; command++) {
        printf(" %.*s", command_first_length(*command), (*command)->name);
    }
    puts("'\n    elif ((COMP_CWORD == 2)) && [[ $2 != -* ]]; then");
    for (const cli_command *const *command = commands; *command; command++) {
        if (command_second_word(*command)) {
            printf("        [[ ${COMP_WORDS[1]} != %.*s ]] || words+=' %s'\n",
                   command_first_length(*command), (*command)->name, command_second_word(*command));
        }
    }
    puts("    elif [[ $2 == -* ]]; then\n        case ${COMP_WORDS[*]:1} in");
    for (; *commands; commands++) {
        printf("        '%s '*) words='", (*commands)->name);
        print_options(*commands, print_bash_option);
        puts("' ;;");
    }
    puts("        esac\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
         "}\n"
         "complete -o default -F _leakrank leakrank");
}

static void print_zsh_option(const cli_command *command, const cli_option *option)
{
    (void)command;
    const char *equals = option->placeholder ? "=" : "";
    if (option->letter) {
        printf(" \\\n        {-%c,--%s%s}\"[", option->letter, option->name, equals);
    } else {
        printf(" \\\n        \"%s--%s%s[", option->repeatable ? "*" : "", option->name, equals);
    }
    print_escaped(option->help, "\"$`\\[]");
    putchar(']');
    if (option->placeholder) {
        putchar(':');
        print_escaped(option->placeholder, ":");
        printf(":%s", takes_file(option) ? "_files" : " ");
    }
    putchar('"');
}

static void print_zsh(const cli_command *const *commands)
{
    puts("#compdef leakrank\nif ((CURRENT == 2)); then\n    local -a subcommands=(");
    for (const cli_command *const *command = commands; *command; command++) {
        printf("        \"%.*s:", command_first_length(*command), (*command)->name);
        print_escaped((*command)->summary, "\"$`\\");
        puts("\"");
    }
    fputs("    )\n    _arguments '1: :{_describe command subcommands}'", stdout);
    print_list(NULL, program_options, print_zsh_option);
    puts("\n    return\nfi\nshift words\n((CURRENT--))");
    for (const cli_command *const *command = commands; *command; command++) {
        if (command_second_word(*command)) {
            printf("[[ $CURRENT$words[1] == 2%.*s ]] && compadd %s\n",
                   command_first_length(*command), (*command)->name, command_second_word(*command));
        }
    }
    puts("case \"$words \" in");
    for (; *commands; commands++) {
        printf("'%s '*)\n    _arguments '*:file:_files'", (*commands)->name);
        print_options(*commands, print_zsh_option);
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

static void print_fish_option(const cli_command *command, const cli_option *option)
{
    const char *second = command ? command_second_word(command) : NULL;
    printf("complete -c leakrank -n '%s%s' -l %s",
           command ? "__fish_seen_subcommand_from " : "__fish_use_subcommand",
           second    ? second
           : command ? command->name
                     : "",
           option->name);
    if (option->letter) {
        printf(" -s %c", option->letter);
    }
    if (option->placeholder) {
        fputs(takes_file(option) ? " -r" : " -x", stdout);
    }
    print_fish_description(option->help);
}

static void print_fish(const cli_command *const *commands)
{
    print_list(NULL, program_options, print_fish_option);
    for (; *commands; commands++) {
        int length = command_first_length(*commands);
        const char *name = (*commands)->name, *second = command_second_word(*commands);
        printf("complete -c leakrank -n __fish_use_subcommand -f -a %.*s", length, name);
        if (second) {
            printf("\ncomplete -c leakrank -n 'string match -q %.*s -- (commandline -opc)[-1]' -f "
                   "-a %s",
                   length, name, second);
        }
        print_fish_description((*commands)->summary);
        print_options(*commands, print_fish_option);
    }
}

lr_status generate(const char *kind, const cli_command *const *commands, lr_error *error)
{
    static const struct {
        const char *kind;
        void (*print)(const cli_command *const *commands);
    } printers[] = {
        {"man", print_man}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < sizeof printers / sizeof *printers; i++) {
        if (strcmp(kind, printers[i].kind) == 0) {
            printers[i].print(commands);
            return LR_OK;
        }
    }
    return FAIL(error, LR_BAD_ARGUMENT, "--generate takes one of man, bash, zsh and fish");
}
