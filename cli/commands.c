/* The table of commands. Their options are in the library's table. */
#include "command.h"

const cli_command commands[] = {
    {
        LR_JOB_ATTACK,
        run_job,
        "Score each subkey from traces, and bound the key's rank",
        "leakrank attack traces.npy --plaintexts textins.npy \\\n"
        "      --key 2b7e151628aed2a6abf7158809cf4f3c",
        .operand = "TRACES",
        .many_operands = true,
        .shared = true,
    },
    {
        LR_JOB_COMPARE,
        run_job,
        "Compare distinguishers' success rates, on a trace set or a scenario",
        "leakrank compare --scenario psi --noise 2 --with mia,cpa,ml \\\n"
        "      --bins auto,width:1,width:5 --at 20,40 --experiments 1000\n"
        "  leakrank compare set.npz --with cpa,mia --at 20,50,100",
        .many_operands = true,
    },
    {
        LR_JOB_CONVERT,
        run_job,
        "Write a set, or a part of it, as .npz or HDF5",
        "leakrank convert capture.trs --samples 1000:3000 -o part.npz",
        .operand = "TRACES",
        .many_operands = true,
        .summary_is_note = true,
    },
    {
        LR_JOB_ENUMERATE,
        run_job,
        "Search for an AES-128 key, the likeliest first, to confirm a break",
        "leakrank enumerate scores.npy --scores log --plaintext 00112233445566778899aabbccddeeff "
        "--ciphertext 69c4e0d86a7b0430d8cdb78070b4c55a",
        .operand = "TABLE",
    },
    {
        LR_JOB_INFO,
        run_job,
        "Describe a trace set, and point out the faults of its measurement",
        "leakrank info traces.npy --plaintexts textins.npy",
        .operand = "TRACES",
        .many_operands = true,
    },
    {
        LR_JOB_PASSWORD_CHECK,
        run_password_check,
        "Rate passwords: one a line on standard input, or at a prompt",
        "leakrank password check --context 'Ada Lovelace' --context ada@example.org",
        .hides_arguments = true,
    },
    {
        LR_JOB_PASSWORD_TRAIN,
        run_password_train,
        "Make a model for 'password check' from lists of passwords",
        "leakrank password train counted.txt --dictionary /usr/share/dict/words -o my.model",
        .operand = "LIST",
        .many_operands = true,
    },
    {
        LR_JOB_RANK,
        run_job,
        "Bound a key's rank from tables of scores, one row for each subkey",
        "leakrank rank scores.npy --scores log --key 2b7e151628aed2a6abf7158809cf4f3c",
        .operand = "TABLE",
        .many_operands = true,
    },
    {
        LR_JOB_SIMULATE,
        run_job,
        "Simulate hw, hardware, masked, two-level, bitslice, psi or psi-even",
        "leakrank simulate hw --traces 200 --noise 2 -o demo.npz",
        .operand = "SCENARIO",
        .summary_is_note = true,
    },
    {
        LR_JOB_SNR,
        run_job,
        "Show where each subkey leaks, as a signal-to-noise ratio",
        "leakrank snr traces.npy --plaintexts textins.npy \\\n"
        "      --key 2b7e151628aed2a6abf7158809cf4f3c",
        .operand = "TRACES",
        .many_operands = true,
        .shared = true,
    },
    {
        LR_JOB_TTEST,
        run_job,
        "Test whether two groups of traces differ, and where",
        "leakrank ttest traces.npy --groups groups.npy\n"
        "  leakrank ttest fixed.npy random.npy --order 2 --fail-on-leak",
        .operand = "TRACES",
        .many_operands = true,
        .shared = true,
    },
    {0},
};
