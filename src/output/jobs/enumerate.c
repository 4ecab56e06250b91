/* The tree and the summary of an enumeration. */
#include "output/members.h"

#include <inttypes.h>
#include <math.h>

static void fill(json_t **root, const void *searched, const void *given)
{
    const lr_enumeration *result = searched;
    const lr_enumerate_options *options = given;
    LR_PUT(root, "found", result->found);
    LR_PUT(root, "key", lr_key_node(result->key, result->found ? sizeof result->key : 0));
    LR_PUT(root, "tried", result->tried);
    LR_PUT(root, "_last_round", options->last_round);
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_enumeration *result = tree->result;
    bool last_round = json_is_true(json_object_get(tree->root, "_last_round"));
    if (result->found) {
        fprintf(stream, "Found the master key: %s\n",
                lr_format_hex(result->key, sizeof result->key).text);
    } else {
        fputs("Not found.\n", stream);
    }
    fprintf(stream, "Tried %" PRIu64 " key%s (2^%s), the likeliest first.\n", result->tried,
            lr_plural(result->tried), lr_format_down(log2((double)result->tried)).text);
    if (!result->found) {
        fprintf(
            stream,
            "This proves nothing more: the very next key may be right. Raise --limit-bits, and\n"
            "check --scores, the two texts, and that the table is for the %s.\n",
            last_round ? "last round key" : "master key (else --last-round)");
    }
}

lr_status lr_enumerate_tree(const lr_enumeration *result, const lr_enumerate_options *options,
                            lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"enumerate", fill, summarise, NULL};
    return lr_tree_create(&job, result, options, tree, error);
}
