/* --report, for every command that has it: the account of the run, less its secrets. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "subject.h"

#include <leakrank/report.h>

enum { MOST_SETTINGS = 24 };

typedef struct {
    lr_status (*render)(const void *result, const lr_report_options *options, FILE *stream,
                        lr_error *error);
    const void *result;
    lr_sentence subject, doubt;
    const char *names[MOST_SETTINGS];
    lr_sentence values[MOST_SETTINGS];
    size_t setting_count;
} report_draft;

/* A row of the table of settings. Keeps `name`. */
__attribute__((format(printf, 3, 4))) void report_setting(report_draft *draft, const char *name,
                                                          const char *format, ...);

/* The rows of the traces and samples, and of their preprocessing. */
void report_traces(report_draft *draft, size_t used, const set_settings *set,
                   const lr_signal_facts *signal);

/* The rows of the target and the key. */
void report_target(report_draft *draft, const set_subject *subject);

/* Writes the file of --report. */
lr_status report_write(const invocation *call, report_draft *draft, lr_error *error);

#endif
