/* The table of commands. Their options are in the library's table. */
#include "command.h"

const cli_command commands[] = {
    {
        .job = LR_JOB_ATTACK,
        .run = run_job,
        .summary = "Score each subkey from traces, and bound the key's rank",
        .example = "leakrank attack traces.npy --plaintexts textins.npy \\\n"
                   "      --key 2b7e151628aed2a6abf7158809cf4f3c",
        .operand = "TRACES",
        .many_operands = true,
        .shared = true,
    },
    {
        .job = LR_JOB_COMPARE,
        .run = run_job,
        .summary = "Compare distinguishers' success rates, on a trace set or a scenario",
        .example = "leakrank compare --scenario psi --noise 2 --with mia,cpa,ml \\\n"
                   "      --bins auto,width:1,width:5 --at 20,40 --experiments 1000\n"
                   "  leakrank compare set.npz --with cpa,mia --at 20,50,100",
        .many_operands = true,
    },
    {
        .job = LR_JOB_CONVERT,
        .run = run_job,
        .summary = "Write a set, or a part of it, as .npz or HDF5",
        .example = "leakrank convert capture.trs --samples 1000:3000 -o part.npz",
        .operand = "TRACES",
        .many_operands = true,
        .summary_is_note = true,
    },
    {
        .job = LR_JOB_ENUMERATE,
        .run = run_job,
        .summary = "Search for an AES-128 key, the likeliest first, to confirm a break",
        .example = "leakrank enumerate scores.npy --scores log --plaintext "
                   "00112233445566778899aabbccddeeff "
                   "--ciphertext 69c4e0d86a7b0430d8cdb78070b4c55a",
        .operand = "TABLE",
    },
    {
        .job = LR_JOB_INFO,
        .run = run_job,
        .summary = "Describe a trace set, and point out the faults of its measurement",
        .example = "leakrank info traces.npy --plaintexts textins.npy",
        .operand = "TRACES",
        .many_operands = true,
    },
    {
        .job = LR_JOB_PASSWORD_CHECK,
        .run = run_password_check,
        .summary = "Rate passwords: one a line on standard input, or at a prompt",
        .example = "leakrank password check --context 'Ada Lovelace' --context ada@example.org",
        .hides_arguments = true,
    },
    {
        .job = LR_JOB_PASSWORD_TRAIN,
        .run = run_password_train,
        .summary = "Make a model for 'password check' from lists of passwords",
        .example =
            "leakrank password train counted.txt --dictionary /usr/share/dict/words -o my.model",
        .operand = "LIST",
        .many_operands = true,
    },
    {
        .job = LR_JOB_RANK,
        .run = run_job,
        .summary = "Bound a key's rank from tables of scores, one row for each subkey",
        .example = "leakrank rank scores.npy --scores log --key 2b7e151628aed2a6abf7158809cf4f3c",
        .operand = "TABLE",
        .many_operands = true,
    },
    {
        .job = LR_JOB_SIMULATE,
        .run = run_job,
        .summary = "Simulate hw, hardware, masked, jitter, two-level, bitslice, psi or psi-even",
        .example = "leakrank simulate hw --traces 200 --noise 2 -o demo.npz",
        .operand = "SCENARIO",
        .summary_is_note = true,
    },
    {
        .job = LR_JOB_SNR,
        .run = run_job,
        .summary = "Show where each subkey leaks, as a signal-to-noise ratio",
        .example = "leakrank snr traces.npy --plaintexts textins.npy \\\n"
                   "      --key 2b7e151628aed2a6abf7158809cf4f3c",
        .operand = "TRACES",
        .many_operands = true,
        .shared = true,
    },
    {
        .job = LR_JOB_TTEST,
        .run = run_job,
        .summary = "Test whether two groups of traces differ, and where",
        .example = "leakrank ttest traces.npy --groups groups.npy\n"
                   "  leakrank ttest fixed.npy random.npy --order 2 --fail-on-leak",
        .operand = "TRACES",
        .many_operands = true,
        .shared = true,
    },
    {0},
};
