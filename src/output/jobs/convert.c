/* The tree and the summary of a conversion. */
#include "output/members.h"
#include "output/summary.h"

static void fill(json_t **root, const void *result, const void *options)
{
    (void)options;
    const lr_conversion *written = result;
    LR_PUT(root, "traces", written->traces);
    LR_PUT(root, "samples", written->samples);
    LR_PUT(root, "dtype", lr_type_name(written->type));
    /* The traces are not screened, so a count of 0 dead or wild ones would mislead. */
    lr_put_stages(root, &written->signal);
    lr_put_notes(root, &written->notes);
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_conversion *written = tree->result;
    lr_summary_accounts(tree, stream);
    fprintf(stream, "Wrote traces (%zu x %zu, %s)%s%s%s%s%s%s to %s.\n", written->traces,
            written->samples, lr_type_name(written->type),
            written->plaintexts ? ", plaintexts" : "", written->ciphertexts ? ", ciphertexts" : "",
            written->key ? ", key" : "", written->masks ? ", masks" : "",
            written->groups ? ", groups" : "", written->labels ? ", labels" : "", written->path);
}

lr_status lr_convert_tree(const lr_conversion *result, lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"convert", fill, summarise, NULL};
    return lr_tree_create(&job, result, NULL, tree, error);
}
