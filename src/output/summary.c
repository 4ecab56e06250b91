#include "output/summary.h"

#include "output/members.h"

#include <string.h>

void lr_summary_verdict(const lr_tree *tree, FILE *stream)
{
    const json_t *verdict = json_object_get(tree->root, "_verdict");
    fprintf(stream, "%s\n%s", lr_node_text(verdict, "headline"), lr_node_text(verdict, "detail"));
    if (*lr_node_text(verdict, "warning")) {
        fprintf(stream, "WARNING: %s.\n", lr_node_text(verdict, "warning"));
    }
    fputs(lr_node_text(verdict, "limits"), stream);
    if (*lr_gate_outcome(tree->root)) {
        fprintf(stream, "%s\n", lr_gate_outcome(tree->root));
    }
}

void lr_summary_accounts(const lr_tree *tree, FILE *stream)
{
    const json_t *lines = json_object_get(tree->root, "_search_account");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        fprintf(stream, "%s\n", json_string_value(json_array_get(lines, i)));
    }
    fputs(lr_node_text(tree->root, "_account"), stream);
}

void lr_summary_table_reading(const lr_target_facts *target, FILE *stream)
{
    if (!*target->table_name) {
        return;
    }
    fprintf(stream, "%s is read as %zu guesses (rows) by %zu texts (columns), on the %s.\n",
            target->table_name, target->guesses, target->texts,
            target->uses_ciphertexts ? "ciphertexts" : "plaintexts");
    if (strcmp(target->model, "value") == 0) {
        fputs("Its values are taken as the leakage itself.\n", stream);
    } else {
        fprintf(
            stream,
            "The model %s is applied to its values; if they are leakages, give --model value.\n",
            target->model);
    }
}

lr_phrase lr_describe_rank(const lr_rank_bounds *rank)
{
    lr_phrase lower = lr_format_down(rank->log2_lower);
    lr_phrase best_case = lr_format_down(rank->log2_best_case);
    lr_phrase result;
    int length = snprintf(result.text, sizeof result.text, "rank 2^%.20s to 2^%.20s", lower.text,
                          lr_format_up(rank->log2_upper).text);
    if (strcmp(best_case.text, lower.text) != 0) {
        snprintf(result.text + length, sizeof result.text - (size_t)length,
                 "; 2^%.20s if ties fall the attacker's way", best_case.text);
    }
    return result;
}
