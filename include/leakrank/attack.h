/* The main job: from a trace set to each distinguisher's scores, best key and bounded rank. */
#ifndef LEAKRANK_ATTACK_H
#define LEAKRANK_ATTACK_H

#include <leakrank/accumulator.h>
#include <leakrank/rank.h>
#include <leakrank/search.h>

LR_BEGIN_API

#define LR_MAX_CURVE_POINTS 256

/* Start from lr_attack_defaults(). */
typedef struct {
    const char *distinguishers; /* such as "cpa,mia"; NULL for all that apply */
    lr_range traces, samples;
    lr_signal_options signal; /* for the profile too. An order of 0, the default, is searched */
    lr_bins bins;
    unsigned lra_degree;
    unsigned window; /* samples in the window regression */
    lr_search_effort search;
    /* The master key. It ranks the scores and so picks among the search's candidates, but enters
     * no score. If its size is 0, the set's key is taken, if all the traces in use share it. */
    lr_key key;
    double bits; /* the widest gap allowed between the rank bounds */
    /* Other traces of the same length, for `template`; or NULL. `samples` applies to it too. It is
     * refused if its traces in use overlap the attacked ones. */
    const lr_set *profile;
    lr_range profile_traces;
    lr_key profile_key; /* if its size is 0 the profile's is taken, which may vary */
    /* A row for each of the profile's traces, and a column for each attacked subkey or one for all.
     * If it is NULL, the profile's own masks are taken where they fit. */
    lr_source *profile_masks;
    size_t poi; /* points of interest for each subkey, up to LR_MAX_POI; 0 suits the profile */
    /* Also rank at this many evenly spaced numbers of traces, which needs a key. */
    size_t curve_points;
    /* Keep the mean trace, the overlay and, as far as half the memory allows, the scores'
     * timelines. */
    bool keep_timelines;
    double require_bits; /* the gate: so many bits must be left; negative for no gate */
    bool allow_no_leak; /* let it pass where no leak is found, as the set-up is known to be right */
    lr_prediction_kind predictions; /* the traces are a model's output; nothing is then searched */
    /* The curve only illustrates the result, so it brings in no further distinguishers. */
    bool curve_is_implied;
} lr_attack_options;

typedef struct {
    size_t traces;
    lr_rank_bounds rank; /* as from a separate attack on that many */
} lr_curve_point;

typedef struct {
    size_t index;         /* in the round key */
    size_t best;          /* the likeliest guess; the lowest of them, if they tie */
    size_t tied;          /* how many guesses share the best score; 1 is no tie */
    double score;         /* the best guess's statistic */
    size_t sample;        /* where the best guess peaks, counted in the whole trace */
    size_t second_sample; /* at second order, the later of the pair; else the same */
    double margin; /* the best guess's lead over the next, as log2 of their likelihood ratio */
    double lead;   /* the same in standard deviations of the subkey's scores */
    bool decisive; /* neither noise nor a leaking text gives a wrong guess such a lead */
    /* With a key: */
    size_t truth;
    size_t rank;           /* guesses at least as likely as the true one */
    size_t best_case_rank; /* 1 + those strictly likelier */
    bool unscorable;       /* the true guess predicts a constant, and did not come first */
} lr_subkey_result;

typedef struct {
    const char *distinguisher;
    const char *statistic; /* what `score` is: "rho", "MI", "R^2" */
    lr_scores scores;
    lr_subkey_result subkeys[LR_MAX_SUBKEYS]; /* scores.subkeys of them */
    /* Beyond 256 guesses a subkey takes two bytes, the high one first. */
    uint8_t best_key[2 * LR_MAX_SUBKEYS];
    size_t best_key_size;
    bool best_key_is_master; /* else it is the subkeys, a byte each */
    bool all_tie;            /* in every subkey, so that the scores say nothing */
    lr_rank_bounds rank;     /* with a key */
    lr_curve_point *curve;   /* curve_count of them */
    size_t disclosure;       /* the traces at the point from which on the rank is 1; 0 if none */
} lr_distinguisher_result;

#define LR_MAX_LATER_ROUNDS 5

/* The attack on a further round, with those before it peeled off the texts. */
typedef struct {
    uint8_t subkeys[16]; /* the best guesses, as many as in the first round */
    bool found;          /* they are recovered or, without a key, probably right */
    bool decisive;       /* each of them */
    bool contradicted;   /* most are the key's, but another leads decisively */
    lr_rank_bounds rank; /* with a key. It never counts in the verdict */
} lr_later_round;

typedef struct {
    lr_gate gate;
    lr_search_log search;
    /* The sets' own notes, and a warning if the key, plaintexts and ciphertexts disagree. */
    lr_notes notes;
    lr_sentence table_warning; /* if the target's table seems to be misread */

    /* The rest describes the candidate that the search chose. */
    lr_target_facts target;
    size_t traces, samples; /* that were used */
    unsigned key_bits;      /* that the rank covers */
    unsigned all_key_bits;  /* of the cipher's key */
    lr_key_origin key_origin;
    bool ranked; /* there was a key */
    lr_distinguisher_result *results;
    size_t result_count;
    lr_signal_facts signal, profile_signal;
    /* If ranked: the lowest best case; one with `all_tie` only if all have it. Else the result
     * whose best key is the likeliest to be right. */
    size_t verdict;
    bool best_key_verified; /* not ranked, and that key turns a plaintext into its ciphertext */
    size_t curve_count;
    /* With keep_timelines; at second order, it and the timelines count products, not samples. */
    double *mean_trace;
    size_t first_sample, mean_length;
    /* What was done for the rest of the key, once the verdict's subkeys were found. */
    lr_later_round later_rounds[LR_MAX_LATER_ROUNDS];
    size_t later_round_count;
    bool completed_by_texts;   /* a pair of them gave the best key's last bits */
    lr_range recorded_samples; /* from the first in use to the last, before any stage */
} lr_attack_result;

lr_attack_options lr_attack_defaults(void);

/* A gate that fails is no error: see `result->gate`. */
lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error);

void lr_attack_result_free(lr_attack_result *result);

LR_END_API
#endif
