/* The attack that fits an inspected set. */
#include <leakrank/formats.h>
#include <leakrank/info.h>

#include "base/error.h"
#include "base/sizes.h"
#include "jobs/cross_check.h"
#include "jobs/info/spectrum.h"
#include "jobs/shell.h"
#include "stages/overlay.h"
#include "stages/windows.h"
#include "targets/cipher.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *remark;
    bool has_its_texts;
} fitting_target;

/* A built-in target is never named: that would keep the attack from searching the others. */
static fitting_target target_for(const lr_inspection *found)
{
    bool has_plaintexts = found->plaintexts.present;
    const lr_text_facts *texts = has_plaintexts ? &found->plaintexts : &found->ciphertexts;
    if (!texts->present || *texts->problem.message) {
        return (fitting_target){.has_its_texts = has_plaintexts};
    }
    for (size_t i = 0; lr_cipher_at(i); i++) {
        if (lr_cipher_at(i)->block_bytes == texts->bytes) {
            return (fitting_target){.has_its_texts = true};
        }
    }
    return (fitting_target){"table:FILE", "no built-in target has texts of this size", true};
}

static bool gives(const char *word, const char *option)
{
    return strncmp(word, option, strlen(option)) == 0;
}

static void write_command(FILE *stream, const char *const *words, const lr_inspection *found,
                          fitting_target target)
{
    /* A NaN stops the attack, whereas it drops dead traces by itself. So leave out traces or
     * samples. A sample may hold the leak, so they go only if that keeps twice as much. */
    const lr_windows *finite = &found->finite_samples;
    size_t by_traces = lr_range_length(found->sound) * lr_range_length(found->samples);
    size_t by_samples = lr_windows_length(finite) * lr_range_length(found->rows);
    bool narrows = found->non_finite.count > 0 && by_traces + by_samples > 0;
    bool keeps_traces = by_samples > 2 * by_traces;
    const char *option = keeps_traces ? "--samples" : "--traces";
    fputs("leakrank attack", stream);
    for (const char *const *word = words; word && *word; word++) {
        if (strcmp(*word, "--json") == 0 || strcmp(*word, "--report-key") == 0) {
            continue;
        }
        /* With the same --report, the attack would replace the set's page. */
        if (gives(*word, "--report") || (narrows && gives(*word, option))) {
            word += !strchr(*word, '=') && word[1];
        } else {
            lr_shell_word(stream, *word);
        }
    }
    for (size_t i = 0; narrows && keeps_traces && i < finite->count; i++) {
        fprintf(stream, "%s%zu:%zu", i ? "," : " --samples ", finite->items[i].begin,
                finite->items[i].end);
    }
    if (narrows && !keeps_traces) {
        fprintf(stream, " --traces %zu:%zu", found->sound.begin, found->sound.end);
    }
    if (target.name) {
        fprintf(stream, " --target %s", target.name);
    }
    if (!target.has_its_texts) {
        fputs(" --plaintexts FILE", stream);
    }
    if (!found->keys.present || *found->keys.problem.message) {
        fputs(" --key HEX", stream);
    }
}

static lr_status add_plots(const lr_set *set, const lr_resources *resources, lr_set_info *result,
                           lr_error *error)
{
    const lr_view recorded = {*set, result->found.rows, .samples = result->found.samples};
    LR_TRY(lr_view_overlay(&recorded, &result->overlay, error));
    return lr_measure_spectrum(set->traces, recorded.traces, recorded.samples, resources,
                               &result->spectrum, error);
}

lr_status lr_info(const lr_set *set, const lr_info_options *options, const lr_resources *resources,
                  lr_set_info *result, lr_error *error)
{
    lr_set checked = *set;
    lr_set_cross_check(&checked, NULL, options->traces);
    *result = (lr_set_info){.type = set->traces->type, .notes = checked.notes};
    LR_TRY(lr_inspect(set, options->traces, options->samples, resources, &result->found, error));
    fitting_target target = target_for(&result->found);
    result->target = target.name;
    result->remark = target.remark;
    size_t size;
    FILE *stream = open_memstream(&result->command, &size);
    if (stream) {
        write_command(stream, options->words, &result->found, target);
    }
    lr_status status = stream && fclose(stream) == 0 ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && options->keep_plots) {
        status = add_plots(set, resources, result, error);
    }
    if (status != LR_OK) {
        lr_set_info_free(result);
    }
    return status;
}

void lr_set_info_free(lr_set_info *result)
{
    if (result) {
        free(result->command);
        free(result->overlay);
        free(result->spectrum);
        *result = (lr_set_info){0};
    }
}
