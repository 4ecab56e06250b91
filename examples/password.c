/* Rates the first line of standard input, with the model that is named. */
#include <leakrank/password.h>

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    char password[LR_MAX_PASSWORD_BYTES + 2];
    if (argc != 2 || !fgets(password, sizeof password, stdin)) {
        fputs("usage: password MODEL < FILE\n", stderr);
        return 2;
    }
    lr_error error;
    lr_password_model *model = NULL;
    lr_password_strength strength;
    lr_status status = lr_password_model_open(argv[1], &model, &error);
    if (status == LR_OK) {
        status =
            lr_password_check(model, NULL, password, strcspn(password, "\r\n"), &strength, &error);
    }
    lr_password_model_close(model);
    if (status != LR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("score %u of 4\n", strength.score);
    for (size_t i = 0; i < strength.reason_count; i++) {
        puts(strength.reasons[i]);
    }
    return 0;
}
