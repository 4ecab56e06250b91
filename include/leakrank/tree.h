/* A job's result as a tree of named values. The JSON, the saved data, the report's facts and the
 * Python package all read this tree, so they cannot disagree.
 *
 * The nodes are Jansson's. The members are those of the command's --json, and others whose names
 * start with `_`, which the JSON leaves out:
 *
 *   _verdict       headline, detail, warning, cautions, limits and grade, as in lr_verdict
 *   _notes         a list of {is_warning, text}, about the inputs
 *   _gate_failure  if a gate failed: its option and its reasons, as one line
 *   _settings      each setting's name, and its value in words
 *   _run           after lr_tree_add_run(): the command, the date and the input files
 *
 * An object with the member `_json` is written as that value. So an infinity, which Jansson cannot
 * hold, is {"_json": null, "_number": "inf"}. Text may be any bytes, as a file's name may. */
#ifndef LEAKRANK_TREE_H
#define LEAKRANK_TREE_H

#include <leakrank/job.h>

#include <stdio.h>

LR_BEGIN_API

struct json_t;

typedef struct lr_tree lr_tree;

/* A tree keeps `result`, which must outlive it. `options` are those that the job was given. */
lr_status lr_attack_tree(const lr_attack_result *result, const lr_attack_options *options,
                         lr_tree **tree, lr_error *error);
lr_status lr_ttest_tree(const lr_ttest_result *result, const lr_ttest_options *options,
                        lr_tree **tree, lr_error *error);
lr_status lr_snr_tree(const lr_snr_result *result, const lr_snr_options *options, lr_tree **tree,
                      lr_error *error);
lr_status lr_compare_tree(const lr_comparison *result, const lr_compare_options *options,
                          lr_tree **tree, lr_error *error);
lr_status lr_enumerate_tree(const lr_enumeration *result, const lr_enumerate_options *options,
                            lr_tree **tree, lr_error *error);
lr_status lr_rank_tree(const lr_ranking *result, lr_tree **tree, lr_error *error);
lr_status lr_info_tree(const lr_set_info *result, lr_tree **tree, lr_error *error);
lr_status lr_convert_tree(const lr_conversion *result, lr_tree **tree, lr_error *error);
lr_status lr_simulate_tree(const lr_simulated *result, lr_tree **tree, lr_error *error);

/* Whichever of those fits the result of lr_job_run(). */
lr_status lr_job_tree(const lr_settings *settings, const lr_job_result *result, lr_tree **tree,
                      lr_error *error);

/* Adds the members `device`, `setup` and `operator`, each if it is given. The report shows them.
 * lr_job_tree() adds those of its settings. */
lr_status lr_tree_add_evaluation(lr_tree *tree, const lr_evaluation *evaluation, lr_error *error);

/* Adds those of the notes that the tree does not have yet. */
lr_status lr_tree_add_notes(lr_tree *tree, const lr_notes *notes, lr_error *error);

/* The command's two outputs, whatever the locale. The caller checks `stream` for errors. The JSON
 * is one line. The summary has the verdict's warning, but neither its cautions nor the notes. */
lr_status lr_tree_write_json(const lr_tree *tree, FILE *stream, lr_error *error);
lr_status lr_tree_write_summary(const lr_tree *tree, FILE *stream, lr_error *error);

void lr_tree_free(lr_tree *tree);

/* An object, which the tree owns. It is only to be read. */
struct json_t *lr_tree_root(const lr_tree *tree);

/* An object's member; "" if `object` is NULL or has no such text. */
const char *lr_node_text(const struct json_t *object, const char *name);

/* Whether the node is a number, finite or not. */
bool lr_node_number(const struct json_t *node, double *number);

#define LR_NODE_DIMENSIONS 3

/* In C order, without gaps. It points into the job's result. */
typedef struct {
    const void *data;
    lr_type type;
    size_t shape[LR_NODE_DIMENSIONS], dimensions;
} lr_array_view;

/* Whether the node is one of the result's arrays, such as `_scores`. */
bool lr_node_array(const struct json_t *node, lr_array_view *array);

LR_END_API
#endif
