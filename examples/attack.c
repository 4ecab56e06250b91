/* Attacks AES's first round in a trace set, and bounds the key's rank if the set holds the key.
 *
 *     cc attack.c $(pkg-config --cflags --libs leakrank) -o attack
 *     leakrank simulate hw --traces 50 -o demo.npz && ./attack demo.npz */
#include <leakrank/attack.h>
#include <leakrank/formats.h>

#include <stdio.h>

static void print_result(const lr_attack_result *attack)
{
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        printf("%s: best key ", result->distinguisher);
        for (size_t byte = 0; byte < result->best_key_size; byte++) {
            printf("%02x", result->best_key[byte]);
        }
        if (attack->ranked) {
            printf(", rank 2^%f to 2^%f", result->rank.log2_lower, result->rank.log2_upper);
        }
        putchar('\n');
    }
    if (attack->ranked) {
        /* The best case counts ties in the attacker's favour, so it is the figure to report. */
        printf("%f of %u bits left\n", attack->results[attack->verdict].rank.log2_best_case,
               attack->key_bits);
    }
}

static lr_status attack_set(const lr_set *set, lr_error *error)
{
    lr_target *target;
    lr_target_options wanted = {.name = "aes-sbox", .model = "hw"};
    lr_status status = lr_target_create(&wanted, &target, error);
    if (status != LR_OK) {
        return status;
    }
    lr_attack_options options = lr_attack_defaults();
    lr_attack_result result;
    status = lr_attack(set, target, &options, NULL, &result, error);
    if (status == LR_OK) {
        print_result(&result);
        lr_attack_result_free(&result);
    }
    lr_target_free(target);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: attack SET\n", stderr);
        return 2;
    }
    const char *path = argv[1];
    lr_set_paths paths = {.traces = &path, .trace_file_count = 1};
    lr_set set;
    lr_error error;
    lr_status status = lr_set_open(&paths, NULL, &set, &error);
    if (status == LR_OK) {
        /* A wrong key would make the device look safe. */
        lr_set_cross_check(&set, NULL, (lr_range){0, LR_TO_END});
        for (size_t i = 0; i < set.notes.count; i++) {
            fprintf(stderr, "%s\n", set.notes.items[i].text);
        }
        status = attack_set(&set, &error);
        lr_set_close(&set);
    }
    if (status != LR_OK) {
        fprintf(stderr, "%s\n", error.message);
    }
    return status != LR_OK;
}
