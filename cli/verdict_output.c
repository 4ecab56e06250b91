#include "verdict_output.h"

#include "output.h"

#include <stdio.h>
#include <string.h>

void print_warning(const lr_sentence *warning, bool json)
{
    if (!*warning->text) {
        return;
    }
    if (json) {
        print_diagnostic("warning: %s", warning->text);
    } else {
        printf("WARNING: %s.\n", warning->text);
    }
}

void verdict_print(const lr_verdict *verdict)
{
    printf("%s\n%s", verdict->headline.text, verdict->detail.text);
    print_warning(&verdict->warning, false);
    fputs(verdict->limits.text, stdout);
}

void print_cautions(lr_sentence lines)
{
    for (char *rest = lines.text; rest && *rest;) {
        print_diagnostic("warning: %s", strsep(&rest, "\n"));
    }
}
