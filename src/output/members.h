/* The members that several jobs' trees share. */
#ifndef LR_OUTPUT_MEMBERS_H
#define LR_OUTPUT_MEMBERS_H

#include "output/tree.h"

json_t *lr_note_node(const lr_note *note);
json_t *lr_clock_node(lr_clock_facts clock);
json_t *lr_findings_node(const lr_findings *findings);
json_t *lr_bounds_node(const lr_rank_bounds *bounds);

/* In hex; null if `size` is 0. */
json_t *lr_key_node(const uint8_t *bytes, size_t size);

void lr_put_verdict(json_t **root, lr_verdict verdict);
void lr_put_notes(json_t **root, const lr_notes *notes);

/* `rule` is what the gate asks for, in lines. */
void lr_put_gate(json_t **root, const lr_gate *gate, const char *rule);

/* `search`, `_stages_tried`, and `_search_account`: a list of sentences, often empty. */
void lr_put_search(json_t **root, const lr_search_log *search);

/* `dropped` and its kin, and `_account`: the same in lines of words. */
void lr_put_signal(json_t **object, const lr_signal_facts *facts);

/* The part of that which needs no screen. */
void lr_put_stages(json_t **object, const lr_signal_facts *facts);

/* A row of the report's table of settings. */
__attribute__((format(printf, 3, 4))) void lr_put_setting(json_t **root, const char *name,
                                                          const char *format, ...);

/* Extends `_subject`, the line that says what was examined. */
__attribute__((format(printf, 2, 3))) void lr_add_to_subject(json_t **root, const char *format,
                                                             ...);

/* The settings of the traces and their preprocessing, and their part of the subject. */
void lr_put_trace_settings(json_t **root, size_t used, lr_range traces, lr_range samples,
                           const lr_signal_facts *facts);

/* `predictions`, with its setting and its part of the subject; nothing if there were none. */
void lr_put_predictions(json_t **root, const lr_prediction_finding *finding);

/* `target` and `model`, with their settings and their part of the subject. */
void lr_put_target(json_t **root, const lr_target_facts *target, size_t subkeys);

/* A table to save is a list of columns. Each has a name of our own, which needs no quoting, and
 * its values: a vector, a list of numbers, or a count that goes up by 1 in each row. */
__attribute__((format(printf, 3, 4))) void lr_push_column(json_t **table, json_t *values,
                                                          const char *format, ...);

/* A list of each object's member `name`, or else that of its member `inner` if this is not NULL. */
json_t *lr_gather(const json_t *objects, const char *inner, const char *name);

/* One sentence on the root's `gate`; empty if there is none. */
const char *lr_gate_outcome(const json_t *root);

#endif
