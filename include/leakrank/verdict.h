/* What may be said of a result. The summary, the JSON and the report all take it from here. */
#ifndef LEAKRANK_VERDICT_H
#define LEAKRANK_VERDICT_H

#include <leakrank/attack.h>
#include <leakrank/compare.h>
#include <leakrank/detect.h>

LR_BEGIN_API

/* As lr_bins_parse() reads it. */
lr_phrase lr_format_bins(lr_bins bins);

/* As --samples takes them, such as "0:10,50:60". Of a long list, the start and the last. */
lr_phrase lr_format_windows(const lr_windows *windows);

typedef enum {
    LR_UNGRADED,   /* the job does not judge a device */
    LR_NO_VERDICT, /* there is no key, the set-up is in doubt, or luck may explain the result */
    LR_NOT_FOUND,  /* which is not to say safe */
    LR_LEAKS,
    LR_BROKEN, /* what was attacked is recovered, or within the reach of `enumerate` */
} lr_grade;

/* To be shown in this order. Any part but the headline may be empty. */
typedef struct {
    lr_sentence headline;
    lr_sentence detail;   /* lines, each with its newline */
    lr_sentence warning;  /* a reason to distrust it, with no capital or full stop */
    lr_sentence cautions; /* lines of the same kind, each about one attack alone */
    lr_sentence limits;   /* lines on what it does not show */
    lr_grade grade;
} lr_verdict;

/* Odds of 30 million to 1 over the runner-up, which noise does not give to a wrong guess. */
#define LR_DECISIVE_MARGIN_BITS 25

/* `suspects` is what may be wrong, and `places` where another guess leads decisively. */
lr_sentence lr_contradiction_warning(const char *suspects, const char *places);

/* A line for under a verdict that rests on ties, which would otherwise read as a successful attack.
 */
lr_sentence lr_tie_note(const lr_rank_bounds *rank);

typedef struct {
    size_t indices[LR_MAX_SUBKEYS];
    size_t count;
} lr_index_list;

/* Whether every true subkey is the best guess, and alone in that. */
bool lr_attack_recovered(const lr_attack_result *attack, const lr_distinguisher_result *result);

/* As `search.found`, which without a search takes half of a short key's bits for a leak. Luck gives
 * one subkey that much in one run of 16, and this does not count it. */
bool lr_attack_surely_leaks(const lr_attack_result *attack);

/* Whether the true subkey in this row comes first, and by more than luck. */
bool lr_subkey_is_found(const lr_attack_result *attack, const lr_distinguisher_result *result,
                        size_t row);
size_t lr_subkeys_found(const lr_attack_result *attack, const lr_distinguisher_result *result);

/* The subkeys for which the traces clearly favour another value than the key's. */
lr_index_list lr_attack_contradicted(const lr_attack_result *attack);

/* The subkeys that the verdict's result could not score, so that their bits are no security. */
lr_index_list lr_attack_unscorable(const lr_attack_result *attack);

/* Whether the key is known, the search found no leak, and no guess leads decisively. */
bool lr_attack_found_nothing(const lr_attack_result *attack);

/* The subkeys that are recovered, if all the others are at chance. */
lr_index_list lr_attack_fallen_alone(const lr_attack_result *attack);

/* Higher is stronger. Without a key, the margins have to tell. */
double lr_attack_strength(const lr_attack_result *attack, const lr_distinguisher_result *result);

/* As "3", or "3-5" in a tie. */
lr_phrase lr_format_subkey_rank(const lr_subkey_result *subkey);

/* As "12.5", or "3 tie". */
lr_phrase lr_format_margin(const lr_subkey_result *subkey);

/* What was dropped, aligned and paired, a line each; none if nothing was done. */
lr_sentence lr_signal_account(const lr_signal_facts *facts);

lr_verdict lr_attack_verdict(const lr_attack_result *attack);

/* The lowest order that leaks; 0 if none does. A pair of samples is of order 2. */
unsigned lr_ttest_leaking_order(const lr_ttest_result *result);

/* The headline's own words, with no capital or full stop. */
lr_sentence lr_ttest_finding(const lr_ttest_result *result);

/* It has a warning if a quiet result means nothing. */
lr_verdict lr_ttest_verdict(const lr_ttest_result *result);

/* "subkey", or "variable" for a column of labels. */
const char *lr_snr_noun(const lr_snr_result *result);

/* As "12", or "12 and 40" for a pair. */
lr_phrase lr_snr_place(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak);

lr_verdict lr_snr_verdict(const lr_snr_result *result);

/* Such as "mia, bins auto". */
lr_phrase lr_compare_label(const lr_compare_curve *curve);

lr_verdict lr_compare_verdict(const lr_comparison *result);

LR_END_API
#endif
