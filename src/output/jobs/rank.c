/* The tree and the summary of a ranking. */
#include "output/members.h"
#include "output/summary.h"

/* The JSON is a list, unless the input was one table that is no batch. */
static void fill(json_t **root, const void *result, const void *options)
{
    (void)options;
    const lr_ranking *ranking = result;
    json_t *list = json_array();
    for (size_t i = 0; i < ranking->count; i++) {
        const lr_rank_bounds *bounds = &ranking->tables[i].bounds;
        json_t *node = lr_bounds_node(bounds);
        LR_PUT(&node, "method", lr_rank_method_name(bounds->method));
        LR_PUSH(&list, node);
    }
    bool is_list = ranking->count > 1 || ranking->tables->in_batch;
    LR_PUT(root, "_json", json_incref(is_list ? list : json_array_get(list, 0)));
    json_decref(list);
    lr_put_verdict(root, lr_ranking_verdict(ranking));
}

/* The size shows whether a text file was read as its author meant. */
static void print_size(FILE *stream, const lr_ranked_table *table)
{
    fprintf(stream, "\n%s: %zu row%s of %zu", table->name, table->rows, lr_plural(table->rows),
            table->shortest_row);
    if (table->longest_row > table->shortest_row) {
        fprintf(stream, " to %zu", table->longest_row);
    }
    fprintf(stream, " score%s", lr_plural(table->longest_row));
    if (table->first_line > 1) {
        fprintf(stream, ", from line %zu", table->first_line);
    }
    fputc('\n', stream);
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_ranking *ranking = tree->result;
    lr_summary_verdict(tree, stream);
    for (size_t i = 0; i < ranking->count; i++) {
        const lr_ranked_table *table = &ranking->tables[i];
        if (table->index == 0) {
            print_size(stream, table);
        }
        if (table->in_batch) {
            fprintf(stream, "  table %zu:", table->index);
        }
        fprintf(stream, "  %s (%s)\n", lr_describe_rank(&table->bounds).text,
                lr_rank_method_name(table->bounds.method));
    }
}

lr_status lr_rank_tree(const lr_ranking *result, lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"rank", fill, summarise, NULL};
    return lr_tree_create(&job, result, NULL, tree, error);
}
