/* time_password MODEL LIST ours|libzxcvbn [CONTEXT...]: the seconds of a check of each line.
 * time_password MODEL: the seconds of opening the model, and the bytes then mapped in. */
#include "harness.h"

#include <leakrank/password.h>

#include <zxcvbn.h>

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { PASSES = 5 };

static long resident_bytes(void)
{
    char text[128], *rest;
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(text, sizeof text, file) ? LR_OK : LR_IO_ERROR);
    fclose(file);
    (void)strtol(text, &rest, 10);
    return strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE);
}

typedef struct {
    char *text;
    size_t size;
    double seconds;
} timed_line;

static timed_line *read_lines(const char *path, size_t *count)
{
    enum { MOST_LINES = 100000 };
    timed_line *lines = calloc(MOST_LINES, sizeof *lines);
    FILE *file = fopen(path, "r");
    if (!lines || !file) {
        err(EXIT_FAILURE, "%s", path);
    }
    for (*count = 0; *count < MOST_LINES; ++*count) {
        char *text = NULL;
        size_t room = 0;
        if (getline(&text, &room, file) < 0) {
            free(text);
            break;
        }
        text[strcspn(text, "\n")] = '\0';
        lines[*count] = (timed_line){text, strlen(text), INFINITY};
    }
    fclose(file);
    return lines;
}

/* Each pass takes the whole list, so that no line finds the caches warm from itself. Its least time
 * is one at which the process was not preempted. Without a model, libzxcvbn is timed. */
static void time_lines(const lr_password_model *model, const lr_password_context *context,
                       const char *path)
{
    size_t count;
    timed_line *lines = read_lines(path, &count);
    for (size_t i = 0; i < PASSES * count; i++) {
        timed_line *line = &lines[i % count];
        lr_password_strength strength;
        double start = now();
        if (model) {
            require(lr_password_check(model, context, line->text, line->size, &strength, &error));
        } else {
            ZxcvbnMatch(line->text, NULL, NULL);
        }
        line->seconds = fmin(line->seconds, now() - start);
    }
    for (size_t i = 0; i < count; i++) {
        printf("%g\n", lines[i].seconds);
        free(lines[i].text);
    }
    free(lines);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc < 4) {
        errx(EXIT_FAILURE, "usage: time_password MODEL [LIST ours|libzxcvbn [CONTEXT...]]");
    }
    lr_password_model *model;
    lr_password_context *context = NULL;
    long before = resident_bytes();
    double start = now();
    require(lr_password_model_open(argv[1], &model, &error));
    double seconds = now() - start;
    if (argc > 4) {
        require(lr_password_context_create((const char *const *)argv + 4, (size_t)argc - 4,
                                           &context, &error));
    }
    if (argc == 2) {
        printf("%g %ld\n", seconds, resident_bytes() - before);
    } else {
        time_lines(strcmp(argv[3], "ours") == 0 ? model : NULL, context, argv[2]);
    }
    lr_password_context_free(context);
    lr_password_model_close(model);
    return 0;
}
