/* The options. To add one, give it a member in a struct of lr_settings and a row here, and run
 * scripts/update-keywords for Python's type checkers.
 *
 * A row is the name, the placeholder, the type (see types.h), the help, and then where each job
 * keeps the value. In the help, %s stands for the words that the type knows. */
#include "jobs/options/table.h"

#include "base/sizes.h"
#include "jobs/options/types.h"

enum {
    ATTACK = 1 << LR_JOB_ATTACK,
    TTEST = 1 << LR_JOB_TTEST,
    SNR = 1 << LR_JOB_SNR,
    COMPARE = 1 << LR_JOB_COMPARE,
    INFO = 1 << LR_JOB_INFO,
    CONVERT = 1 << LR_JOB_CONVERT,
    OPEN_SET = 1 << LR_JOB_OPEN_SET,
    SIMULATE = 1 << LR_JOB_SIMULATE,
    RANK = 1 << LR_JOB_RANK,
    ENUMERATE = 1 << LR_JOB_ENUMERATE,
    CHECK = 1 << LR_JOB_PASSWORD_CHECK,
    TRAIN = 1 << LR_JOB_PASSWORD_TRAIN,

    TARGETED = ATTACK | SNR | COMPARE,
    REPORTED = TARGETED | TTEST,
    ON_SETS = REPORTED | INFO | CONVERT | OPEN_SET,
    ALL = (1 << LR_JOB_COUNT) - 1,
};

// clang-format off
#define PLACE(jobs, member) {jobs, offsetof(lr_settings, member), sizeof(((lr_settings *)0)->member)}
#define AT(jobs, member) .places = {PLACE(jobs, member)}

/* A member of that name in each job's own options. */
#define SEARCHES(member) PLACE(ATTACK, attack.member), PLACE(TTEST, ttest.member), \
                         PLACE(SNR, snr.member), PLACE(COMPARE, compare.member)
#define IN_SEARCHES(member) .places = {SEARCHES(member)}
#define IN_SET_JOBS(member) .places = {SEARCHES(member), PLACE(INFO, info.member), \
                                       PLACE(CONVERT, convert.member)}
#define IN_ATTACKS(member) .places = {PLACE(ATTACK, attack.member), PLACE(COMPARE, compare.member)}

const lr_option lr_options[] = {
{.help = "Output"},
{"output", "F.npz|F.h5", &lr_as_path, "Where to write the traces, texts, key and groups",
    AT(CONVERT, output), .letter = 'o', .required = true, .is_output = true},
{"output", "F.npz", &lr_as_path, "Where to write the traces, texts and key",
    AT(SIMULATE, output), .letter = 'o', .required = true, .is_output = true, .command_only = true},
{"output", "F", &lr_as_path, "The model to write",
    AT(TRAIN, output), .letter = 'o', .required = true, .is_output = true},
{"key", "HEX|FILE", &lr_as_key, "The key to write (default: the set's, if it has one)",
    AT(CONVERT, set.key)},
{"skip-unusable", NULL, &lr_as_flag, "Leave out texts, a key or groups that cannot be used",
    AT(CONVERT, convert.skip_unusable)},

{.help = "Comparison"},
{"at", "LIST", &lr_as_points, "The numbers of traces, such as 20,40,100",
    AT(COMPARE, compare), .required = true},
{"with", "LIST", &lr_as_distinguishers,
    "Distinguishers: attack's, and ml on one subkey of a scenario (default: all that apply)",
    AT(COMPARE, compare.distinguishers), .keyword = "distinguishers"},
{"bins", "LIST", &lr_as_bins_list, "MIA's bins, each auto (default), distinct, a count, or width:W",
    AT(COMPARE, compare)},
{"lra-degree", "LIST", &lr_as_degree_list, "LRA's degrees, each from 1 (default) to 4",
    AT(COMPARE, compare)},
{"experiments", "N", &lr_as_count, "How many (default: 1000 on one subkey, else 10 to 100)",
    AT(COMPARE, compare.experiments), .zero_is_default = true},
{"seed", "K", &lr_as_seed, "Chooses the simulated traces, or the resampled subsets (default: 1)",
    AT(COMPARE, compare.seed)},

{.help = "Simulation"},
{"scenario", "NAME", &lr_as_word,
    "In place of a set: hw, hardware, masked, two-level, bitslice, psi or psi-even",
    AT(COMPARE, simulation.scenario)},
{"traces", "N", &lr_as_large_count, "How many traces (default: 1000)",
    AT(SIMULATE, simulation.traces)},
{"samples", "S", &lr_as_count, "Samples in a trace (default: the scenario's own number)",
    AT(SIMULATE, simulation.samples), .zero_is_default = true},
{"noise", "X", &lr_as_non_negative, "The noise's scale; if Gaussian, its deviation (default: 2)",
    AT(SIMULATE | COMPARE, simulation.noise), .needs = "scenario"},
{"seed", "K", &lr_as_seed, "Chooses the key, the texts and the noise (default: 1)",
    AT(SIMULATE, simulation.seed)},

{.help = "Trace set", .needs_set = true},
{"plaintexts", "F", &lr_as_array, "The plaintexts, if the set does not hold them",
    AT(ON_SETS, set.plaintexts)},
{"ciphertexts", "F", &lr_as_array, "The ciphertexts, if the set does not hold them",
    AT(ON_SETS, set.ciphertexts)},
{"traces", "A:B", &lr_as_range, "Use traces A to B-1 only",
    IN_SET_JOBS(traces), .keyword = "rows"},
{"samples", "A:B", &lr_as_range, "Use samples A to B-1 only",
    IN_SET_JOBS(samples)},
{"raw", "TYPE", &lr_as_raw, "Headerless files: %s",
    AT(ON_SETS, read)},
{"length", "N", &lr_as_count, "Samples in a raw trace (default: a file is one trace)",
    AT(ON_SETS, read.raw_length), .needs = "raw", .zero_is_default = true},
{"signed", NULL, &lr_as_signed, "8-bit .trs samples are -128 to 127, or --raw is rightly signed",
    AT(ON_SETS, read.sign)},
{"unsigned", NULL, &lr_as_unsigned, "8-bit .trs samples are 0 to 255, or --raw is rightly unsigned",
    AT(ON_SETS, read.sign), .replaces = "signed", .command_only = true},
{"in-order", NULL, &lr_as_flag,
    "The texts follow the sorted files, although those are no unbroken series",
    AT(ON_SETS, read.in_order)},

{.help = "Target", .needs_set = true},
{"key", "HEX|FILE", &lr_as_key, "The true master key (default: the set's, if it has one)",
    AT(TARGETED, set.key)},
{"target", "NAME", &lr_as_target,
    "The value that leaks: %s; or table:FILE, with a row for each guess and a column for each text "
    "(default: aes-sbox)",
    AT(TARGETED, target.name)},
{"model", "NAME", &lr_as_model, "How it leaks: hw (default), bit:N, value or table:FILE",
    AT(TARGETED, target.model)},
{"subkeys", "LIST", &lr_as_indices, "Which subkeys, such as 0,2,8:12 (default: all)",
    AT(TARGETED, target.subkeys)},

{.help = "Test"},
{"groups", "F", &lr_as_array, "Each trace's group, 0 or 1 (default: the set's, or one set each)",
    AT(TTEST | OPEN_SET, set.groups)},
{"against", "SET", &lr_as_set, "A second set, as the other group",
    AT(TTEST, against), .replaces = "groups", .python_only = true},
{"order", "N", &lr_as_small_count, "Test the moments up to N: 1 (default), 2 or 3",
    AT(TTEST, ttest.order)},
{"threshold", "X", &lr_as_positive,
    "A greater |t| is a leak (default: 4.5, or more for many samples)",
    AT(TTEST, ttest.threshold)},

{.help = "Attack"},
{"with", "LIST", &lr_as_distinguishers, "Distinguishers between commas, each %s; or all (default: cpa, and unless it breaks the key all that apply)",
    AT(ATTACK, attack.distinguishers), .keyword = "distinguishers"},
{"bins", "RULE", &lr_as_bins, "MIA's bins: auto (default), distinct, a count, or width:W",
    AT(ATTACK, attack.bins)},
{"lra-degree", "D", &lr_as_small_count, "LRA fits products of up to D bits: 1 (default) to 4",
    AT(ATTACK, attack.lra_degree)},
{"window", "W", &lr_as_small_count, "The samples in a window: 2 to 16 (default: 4)",
    AT(ATTACK, attack.window)},
{"curve", "N", &lr_as_count, "Also rank at N growing numbers of traces",
    AT(ATTACK, attack.curve_points), .zero_is_default = true},
{"plots", NULL, &lr_as_flag, "Keep what the plots over time need (default: only in Jupyter)",
    AT(ATTACK, attack.keep_timelines), .python_only = true},

{.help = "Tables"},
{"scores", "KIND", &lr_as_score_kind, "What a table holds: %s (where lower is likelier)",
    AT(RANK | ENUMERATE, score_kind), .required = true},
{"key", "HEX|I,J,K|FILE", &lr_as_key, "The true guess of each row: a byte of hex, or an index",
    AT(RANK, set.key), .required = true, .command_only = true},

{.help = "Rank"},
{"bits", "X", &lr_as_positive, "The widest gap between the rank's bounds (default: 1)",
    .places = {PLACE(ATTACK, attack.bits), PLACE(RANK, rank.bits)}},
{"method", "NAME", &lr_as_rank_method, "How to bound it: %s (default: auto)",
    AT(RANK, rank.method)},
{"gamma", "G", &lr_as_positive, "ESrank's sampling ratio, above 1, instead of --bits",
    AT(RANK, rank.gamma), .replaces = "bits", .zero_is_default = true},
{"bins", "B", &lr_as_count, "The histogram's bins, instead of --bits",
    AT(RANK, rank.bins), .replaces = "bits", .zero_is_default = true},

{.help = "Search"},
{"search", "EFFORT", &lr_as_effort,
    "What else to try, in case a leak is hidden: %s (default: quick, but full under a gate)",
    IN_SEARCHES(search)},
{"plaintext", "HEX", &lr_as_block, "One block that the device encrypted",
    AT(ENUMERATE, enumerate.plaintext), .required = true},
{"ciphertext", "HEX", &lr_as_block, "What the device made of it",
    AT(ENUMERATE, enumerate.ciphertext), .required = true},
{"last-round", NULL, &lr_as_flag, "The table scores the last round key, not the master key",
    AT(ENUMERATE, enumerate.last_round)},
{"limit-bits", "X", &lr_as_non_negative, "Try at most 2^X keys (default: 32)",
    AT(ENUMERATE, enumerate.limit_bits)},

{.help = "Gate, which gives exit status 3 if it fails"},
{"require-bits", "X", &lr_as_non_negative, "Fail unless every attack leaves at least X bits",
    AT(ATTACK, attack.require_bits)},
{"allow-no-leak", NULL, &lr_as_flag,
    "Let the gate pass where nothing leaks: the set-up is known to be right",
    AT(ATTACK, attack.allow_no_leak)},
{"fail-on-leak", NULL, &lr_as_flag, "Fail if any order leaks",
    AT(TTEST, ttest.fail_on_leak)},

{.help = "Preprocessing"},
{"align", "A:B", &lr_as_range, "Align every trace on these samples of the first",
    IN_SEARCHES(signal.align)},
{"max-shift", "N", &lr_as_count, "The greatest shift, either way (default: as the traces need)",
    IN_SEARCHES(signal.max_shift)},
{"order", "N", &lr_as_small_count, "1 (default), or 2 for centred products of pairs of samples",
    AT(ATTACK, attack.signal.order)},
{"order", "N", &lr_as_small_count,
    "1, or 2 for centred products of pairs of samples (default: 1, or the scenario's own)",
    AT(COMPARE, compare.signal.order), .zero_is_default = true},
{"pair-distance", "N", &lr_as_distance, "Pair samples at most N apart (default: by trace length)",
    IN_ATTACKS(signal.pair_distance)},

{.help = "Templates"},
{"profile", "SET", &lr_as_set, "Other traces with known keys, for template to learn from",
    AT(ATTACK, profile)},
{"profile-key", "HEX|FILE", &lr_as_key, "Their key (default: the profile's own, which may vary)",
    AT(ATTACK, profile.key), .needs = "profile"},
{"profile-plaintexts", "F", &lr_as_array, "Their plaintexts, if the profile does not hold them",
    AT(ATTACK, profile.plaintexts), .needs = "profile"},
{"profile-ciphertexts", "F", &lr_as_array, "Their ciphertexts, likewise",
    AT(ATTACK, profile.ciphertexts), .needs = "profile"},
{"profile-traces", "A:B", &lr_as_range, "Learn from traces A to B-1 only",
    AT(ATTACK, attack.profile_traces), .needs = "profile", .keyword = "profile_rows"},
{"poi", "N", &lr_as_count, "Points of interest for each subkey (default: to suit the profile)",
    AT(ATTACK, attack.poi), .needs = "profile", .zero_is_default = true},

{.help = "Passwords"},
{"model", "F", &lr_as_path, "A model from 'password train' (default: the installed one)",
    AT(CHECK, password.model)},
{"context", "WORD", &lr_as_words, "The user's name, e-mail address or the site; may be repeated",
    AT(CHECK, password.context)},
{"show", NULL, &lr_as_flag, "Put each password in the output",
    AT(CHECK, password.show), .command_only = true},

{.help = "Lists"},
{"format", "KIND", &lr_as_list_format,
    "Of each LIST: auto (default), plain, count-first (as uniq -c), count-last, or ranked (the "
    "most popular first, without counts)",
    AT(TRAIN, password.format)},
{"words", "F", &lr_as_paths, "Words or names, the commonest first; may be repeated",
    AT(TRAIN, password.words)},
{"dictionary", "F", &lr_as_paths, "Words in any order; may be repeated",
    AT(TRAIN, password.dictionaries)},
{"language", "F", &lr_as_paths,
    "A language's words, the commonest first, each with those that follow it in sentences on its "
    "line; may be repeated",
    AT(TRAIN, password.languages)},

{.help = "Files to write"},
{"report", "F.html", &lr_as_path, "Write a report, as one page that needs no network",
    AT(REPORTED, files.report), .is_output = true, .command_only = true},
{"report-key", NULL, &lr_as_flag, "Let the report show the key, which it otherwise withholds",
    AT(REPORTED, files.report_key), .needs = "report", .command_only = true},
{"save-data", "F", &lr_as_data_path, "Save the numbers behind the plots, as .npy or .csv",
    AT(REPORTED, files.data), .is_output = true, .command_only = true},
{"save-curve", "F", &lr_as_data_path, "Save the rank at each number of traces, likewise",
    AT(ATTACK, files.curve), .is_output = true, .command_only = true},
{"save-scores", "F.npy", &lr_as_path,
    "Save the log-likelihoods: (distinguishers, subkeys, guesses)",
    AT(ATTACK, files.scores), .is_output = true, .command_only = true},

{.help = "Common options"},
{"json", NULL, &lr_as_flag, "Print JSON instead of the summary",
    AT(ALL, json), .command_only = true},
{"threads", "N", &lr_as_small_count, "Threads to use (default: one for each CPU)",
    AT(ALL, resources.threads), .zero_is_default = true},
{"memory", "SIZE", &lr_as_size, "Memory to work in, in bytes or such as 512M (default: 1G)",
    AT(ALL, resources.memory), .zero_is_default = true},
{"quiet", NULL, &lr_as_flag, "Show no progress or notes, only results, warnings and errors",
    AT(ALL, quiet), .command_only = true},
{"help", NULL, &lr_as_flag, "Show this help",
    AT(ALL, help), .letter = 'h', .command_only = true},
};
// clang-format on

const size_t lr_option_count = LR_COUNT_OF(lr_options);
_Static_assert(LR_COUNT_OF(lr_options) <= LR_MAX_OPTIONS, "lr_settings notes each given option");
