/* Results as HTML with inline SVG, which needs no script and no network. These functions show what
 * a result holds, and compute no statistic. All text may be any bytes, and stays text. */
#ifndef LEAKRANK_REPORT_H
#define LEAKRANK_REPORT_H

#include <leakrank/verdict.h>

#include <stdio.h>

LR_BEGIN_API

typedef struct {
    const char *name, *value;
} lr_report_setting;

typedef struct {
    const char *path;
    size_t bytes;
    const char *sha256; /* in hex, or why there is none */
} lr_report_input;

/* What is needed to repeat a run. It is shown as it is given, so leave the key out of it. */
typedef struct {
    const char *command;
    const lr_report_setting *settings;
    size_t setting_count;
    const lr_report_input *inputs; /* of a very long list, only the ends are shown */
    size_t input_count;
    const char *inputs_sha256; /* of the files' own, sorted, a line each; may be NULL */
} lr_report_run;

/* All zeros are the defaults. */
typedef struct {
    /* With a run, the report is a whole page. With NULL it is one <div>, whose styles touch nothing
     * else, for a notebook or a page of your own. */
    const lr_report_run *run;
    const char *subject;   /* a line under the title; may be NULL */
    const lr_notes *notes; /* of the inputs, whose warnings join the verdict; may be NULL */
    const char *doubt;     /* as for lr_attack_verdict() */
    bool show_key;         /* else neither the key nor any guess at it is written */
} lr_report_options;

/* The caller checks `stream` for errors, and discards what it holds after a failure. An attack's
 * plots need its options `curve_points` and `keep_timelines`. */
lr_status lr_attack_report(const lr_attack_result *result, const lr_report_options *options,
                           FILE *stream, lr_error *error);
lr_status lr_ttest_report(const lr_ttest_result *result, const lr_report_options *options,
                          FILE *stream, lr_error *error);
lr_status lr_snr_report(const lr_snr_result *result, const lr_report_options *options, FILE *stream,
                        lr_error *error);
lr_status lr_compare_report(const lr_comparison *result, const lr_report_options *options,
                            FILE *stream, lr_error *error);

LR_END_API
#endif
