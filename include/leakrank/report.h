/* The files that a result gives: an HTML report, and the numbers behind its plots. They show what
 * the result holds, and compute no statistic. docs/report.md describes them. */
#ifndef LEAKRANK_REPORT_H
#define LEAKRANK_REPORT_H

#include <leakrank/tree.h>

LR_BEGIN_API

/* The files that a job opened. Start from NULL. */
typedef struct lr_input_log lr_input_log;

/* To be called from the `input` callback of lr_resources. Each file is listed once. */
lr_status lr_input_log_add(lr_input_log **log, const char *path, int descriptor, lr_error *error);

void lr_input_log_free(lr_input_log *log);

/* What is needed to repeat a run. All zeros give the date alone. */
typedef struct {
    const char *const *words; /* of the command, after `leakrank JOB` and up to a NULL; or NULL */
    const char *const *keys;  /* those of its values that are a key or a key's file, as typed */
    size_t key_count;
    const lr_input_log *inputs; /* may be NULL */
} lr_run;

/* Adds the member `_run`. Every input is read once more, for its SHA-256. */
lr_status lr_tree_add_run(lr_tree *tree, const lr_run *run, const lr_resources *resources,
                          lr_error *error);

/* All zeros are the defaults. */
typedef struct {
    /* A page ends with the settings and the run. Otherwise the report is one <div>, whose styles
     * touch nothing else, for a notebook or a page of your own. */
    bool whole_page;
    bool show_key; /* else neither the key nor any guess at it is written */
} lr_report_options;

/* For attack, ttest, snr, compare and info. The HTML needs no script and no network, and all text
 * stays text. The caller checks `stream` for errors, and discards what it holds after a failure. */
lr_status lr_report_write(const lr_tree *tree, const lr_report_options *options, FILE *stream,
                          lr_error *error);

/* Before an attack: asks it for the timelines and the curve that these files need. */
void lr_result_files_prepare(const lr_result_files *files, const lr_set *set,
                             lr_attack_options *options);

/* Each file is replaced only by a complete one. `run` is added to the tree if there is a report,
 * and may be NULL. A warning is added to the notes if the data lacks its statistics. */
lr_status lr_result_files_write(const lr_result_files *files, lr_tree *tree, const lr_run *run,
                                const lr_resources *resources, lr_error *error);

LR_END_API
#endif
