/* Every option of every job, in one table. The command line, its help, the man page, the shells'
 * completion and Python's keywords are all made from it, and messages name options as flags.
 *
 * A C program may set the members of lr_settings directly, or by name with lr_settings_set(). */
#ifndef LEAKRANK_OPTIONS_H
#define LEAKRANK_OPTIONS_H

#include <leakrank/convert.h>
#include <leakrank/formats.h>
#include <leakrank/info.h>
#include <leakrank/ranking.h>
#include <leakrank/simulate.h>
#include <leakrank/verdict.h>

LR_BEGIN_API

typedef enum {
    LR_JOB_ATTACK,
    LR_JOB_TTEST,
    LR_JOB_SNR,
    LR_JOB_COMPARE,
    LR_JOB_INFO,
    LR_JOB_CONVERT,
    LR_JOB_OPEN_SET, /* only opens a set, for the caller to read */
    LR_JOB_SIMULATE,
    LR_JOB_RANK,
    LR_JOB_ENUMERATE,
    LR_JOB_PASSWORD_CHECK,
    LR_JOB_PASSWORD_TRAIN,
    LR_JOB_COUNT,
} lr_job_id;

/* Such as "attack" or "password check". */
const char *lr_job_name(lr_job_id job);

/* An array as the user names it, or else one that is open already. Neither: it was not given. */
typedef struct {
    const char *text;
    lr_source *source; /* borrowed */
} lr_input;

/* A trace set, and the arrays that take the place of its own. */
typedef struct {
    const char *path;
    const lr_set *open; /* borrowed, in place of files */
    lr_input plaintexts, ciphertexts, masks, groups;
    lr_input key;      /* as for lr_key_read(); a source may have a row for each trace */
    bool wants_groups; /* as in lr_set_paths */
} lr_set_input;

typedef struct {
    lr_input name, model;  /* as in lr_target_options, or "table:FILE", or the table itself */
    lr_index_list subkeys; /* none: all */
    bool decrypts;
} lr_target_input;

#define LR_MAX_REPEATS 256

/* The values of an option that may be repeated. */
typedef struct {
    const char *texts[LR_MAX_REPEATS];
    size_t count;
} lr_text_list;

/* Where to save a result. A path that is NULL is skipped. */
typedef struct {
    const char *report; /* --report */
    bool report_key;
    const char *data;   /* --save-data: .npy or .csv */
    const char *curve;  /* --save-curve, of an attack: likewise */
    const char *scores; /* --save-scores, of an attack: .npy */
} lr_result_files;

/* What was examined, how and by whom, in the user's own words. Each may be NULL. */
typedef struct {
    const char *device, *setup, *operator_name;
} lr_evaluation;

/* Refuses a name that is not fit for `data` or `curve`. */
lr_status lr_data_path_check(const char *path, lr_error *error);

#define LR_MAX_OPTIONS 256

/* Start from lr_settings_init(). Everything that it points to is borrowed. */
typedef struct {
    lr_job_id job;
    const char *const *operands; /* the set's files; or tables, lists or a scenario's name */
    size_t operand_count;
    lr_resources resources;

    lr_read_options read; /* for the files of every set */
    lr_set_input set, profile, against;
    lr_target_input target;
    lr_score_kind score_kind;

    lr_attack_options attack;
    lr_ttest_options ttest;
    lr_snr_options snr;
    lr_compare_options compare;
    lr_info_options info;
    lr_convert_options convert; /* its path and inputs are taken from `output` and `operands` */
    lr_simulation simulation;   /* its scenario is NULL unless one is named */
    lr_rank_options rank;
    lr_enumerate_options enumerate;
    struct {
        const char *model, *banned, *notice;
        size_t min_length;
        unsigned min_score;
        bool show, blend;
        unsigned format; /* the index of its choice */
        lr_text_list context, words, dictionaries, languages, series, months;
    } password;

    const char *output;    /* of convert, simulate and password train */
    lr_result_files files; /* for lr_result_files_write() */
    lr_evaluation evaluation;
    bool json, quiet, help;

    const char *given[LR_MAX_OPTIONS]; /* read it with lr_settings_given() */
} lr_settings;

/* What a value looks like to a caller that has more than text to offer. */
typedef enum {
    LR_FORM_FLAG, /* no value, or "true" or "false" */
    LR_FORM_WHOLE,
    LR_FORM_REAL,
    LR_FORM_WORD,
    LR_FORM_CHOICE, /* one of the type's names, and nothing else */
    LR_FORM_RULE,   /* a word or a whole number */
    LR_FORM_WHOLES, /* between commas */
    LR_FORM_RULES,  /* likewise */
    LR_FORM_RANGE,  /* A:B */
    LR_FORM_BYTES,  /* in hex */
    LR_FORM_DTYPE,  /* as lr_type_name() gives */
    LR_FORM_PATH,   /* of a file */
    LR_FORM_ARRAY,  /* the member is an lr_input, as for the next two */
    LR_FORM_KEY,    /* a secret, unless it names a file */
    LR_FORM_TABLE,  /* a name, or a table */
    LR_FORM_SET,    /* the member is an lr_set_input */
    LR_FORM_RANGES, /* A:B,C:D */
} lr_option_form;

typedef struct lr_option_type lr_option_type;
struct lr_option_type {
    lr_option_form form;
    size_t size; /* of the member */
    /* The whole text must be a value, and in range. The member may keep it. */
    lr_status (*parse)(const lr_option_type *type, const char *text, void *member, lr_error *error);
    uint64_t least, most;              /* of a whole number, or of a choice's enumerator */
    const char *(*name)(size_t index); /* NULL, or the words that it knows, up to a NULL */
    bool repeatable;
};

#define LR_MAX_PLACES 6

typedef struct {
    unsigned jobs;       /* a bit for each lr_job_id */
    size_t offset, size; /* of the member of lr_settings */
} lr_option_place;

typedef struct {
    const char *name;        /* without the dashes */
    const char *placeholder; /* for the value, in the help; NULL for a flag */
    const lr_option_type *type;
    const char *help; /* read it with lr_option_help() */
    lr_option_place places[LR_MAX_PLACES];

    const char *keyword;  /* Python's, unless that is the name with _ for - */
    const char *needs;    /* an option without which it would do nothing */
    const char *replaces; /* an option that must not be given too */
    char letter;
    bool required;
    bool is_output; /* it names a file to write, which then replaces no input or other output */
    bool command_only, python_only;
    bool zero_is_default; /* Python may write the default as 0, as C does */
    bool needs_set;       /* of a heading: its options do not apply to a scenario */
} lr_option;

/* The job's options in the order of its help. Start from NULL; NULL comes after the last. */
const lr_option *lr_option_next(lr_job_id job, const lr_option *option);

/* NULL if the job has none of that name. */
const lr_option *lr_option_find(lr_job_id job, const char *name);

/* What it stands under in the help. Options of one heading give the same pointer. */
const char *lr_option_heading(const lr_option *option);

/* One sentence, without its full stop. */
lr_sentence lr_option_help(const lr_option *option);

void lr_settings_init(lr_settings *settings, lr_job_id job);

/* `option` is one of the job's, and `text` is NULL for a plain flag. The settings keep `text`. */
lr_status lr_settings_set(lr_settings *settings, const lr_option *option, const char *text,
                          lr_error *error);

/* For an array or a set that is open already: counts the option as given, and returns its member
 * for the caller to fill. */
void *lr_settings_give(lr_settings *settings, const lr_option *option);

/* Its last text; "" for a flag, or for what is open already; NULL if it was not given. */
const char *lr_settings_given(const lr_settings *settings, const lr_option *option);

/* The options that were given, such as "--key KEY --order 2", without the outputs. It holds no
 * key. */
lr_sentence lr_settings_describe(const lr_settings *settings);

/* Refuses options that do not go together, or that would do nothing: the user would believe that
 * they had. It sees only those that were given through the calls above. */
lr_status lr_settings_check(const lr_settings *settings, lr_error *error);

LR_END_API
#endif
