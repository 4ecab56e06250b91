/* The tree and the summary of a simulation. */
#include "jobs/shell.h"
#include "output/members.h"

static void fill(json_t **root, const void *result, const void *options)
{
    (void)options;
    const lr_simulated *made = result;
    LR_PUT(root, "traces", made->traces);
    LR_PUT(root, "samples", made->samples);
    LR_PUT(root, "dtype", lr_type_name(made->type));
    LR_PUT(root, "key", lr_key_node(made->key.bytes, made->key.size));
    LR_PUT(root, "target", made->attack.target);
    LR_PUT(root, "model", made->attack.model);
    LR_PUT(root, "bins", made->attack.bins ? made->attack.bins : "auto");
    LR_PUT(root, "order", made->attack.order);
    LR_PUT(root, "_subkeys", made->attack.subkeys);
}

static void print_attack(FILE *stream, const char *path, const lr_simulation_info *info)
{
    fprintf(stream, "Attack them with:\n  leakrank attack --target %s --model %s", info->target,
            info->model);
    if (info->bins) {
        fprintf(stream, " --bins %s", info->bins);
    }
    if (info->order > 1) {
        fprintf(stream, " --order %u", info->order);
    }
    if (info->subkeys < info->all_subkeys) {
        fprintf(stream, " --subkeys 0:%zu", info->subkeys);
    }
    fputs(*path == '-' ? " --" : "", stream);
    lr_shell_word(stream, path);
    fputc('\n', stream);
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_simulated *made = tree->result;
    fprintf(stream, "%s %zu trace%s of %zu %s sample%s%s%s, with the key %s.\n",
            made->path ? "Wrote" : "Simulated", made->traces, lr_plural(made->traces),
            made->samples, lr_type_name(made->type), lr_plural(made->samples),
            made->path ? " to " : "", made->path ? made->path : "",
            lr_node_text(tree->root, "key"));
    if (made->path) {
        print_attack(stream, made->path, &made->attack);
    }
}

lr_status lr_simulate_tree(const lr_simulated *result, lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"simulate", fill, summarise, NULL};
    return lr_tree_create(&job, result, NULL, tree, error);
}
