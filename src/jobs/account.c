/* Numbers, lists and preprocessing in words. */
#include <leakrank/verdict.h>

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

lr_phrase lr_format_bins(lr_bins bins)
{
    lr_phrase out;
    if (bins.rule == LR_BINS_COUNT) {
        snprintf(out.text, sizeof out.text, "%zu", bins.count);
    } else if (bins.rule == LR_BINS_WIDTH) {
        snprintf(out.text, sizeof out.text, "width:%.15g", bins.width);
    } else {
        snprintf(out.text, sizeof out.text, "%s", bins.rule == LR_BINS_AUTO ? "auto" : "distinct");
    }
    return out;
}

lr_phrase lr_format_windows(const lr_windows *windows)
{
    enum { START = 80 }; /* leaves room for two more windows of any trace that a file can hold */
    lr_sentence list = {""};
    for (size_t i = 0; i < windows->count; i++) {
        if (i + 1 < windows->count && strlen(list.text) > START) {
            lr_sentence_append(&list, ",...");
            i = windows->count - 1;
        }
        lr_sentence_append(&list, "%s%zu:%zu", i ? "," : "", windows->items[i].begin,
                           windows->items[i].end);
    }
    lr_phrase out;
    snprintf(out.text, sizeof out.text, "%.*s", (int)sizeof out.text - 1, list.text);
    return out;
}

static void add_traces(lr_sentence *lines, const char *action, const lr_findings *traces,
                       const char *reason)
{
    enum { SHOWN = 8 };
    size_t named = traces->count < SHOWN ? traces->count : SHOWN;
    if (named) {
        lr_sentence_append(lines, "%s %zu trace%s %s: %s%s.\n", action, traces->count,
                           lr_plural(traces->count), reason,
                           lr_name_indices("trace", traces->first, named).text,
                           named < traces->count ? " and others" : "");
    }
}

lr_sentence lr_signal_account(const lr_signal_facts *facts)
{
    lr_sentence lines = {""};
    const lr_signal_options *options = &facts->options;
    add_traces(&lines, "Dropped", &facts->dead, "as dead, with one value at every sample");
    add_traces(&lines, "Dropped", &facts->wild, "as wild, far from the typical trace");
    add_traces(&lines, "Warning: kept", &facts->outlying,
               "far from the typical trace, which may be sound but can hide a leak");
    if (facts->inliers) {
        lr_sentence_append(&lines,
                           "Dropped the other %zu trace%s, as the outliers alone leak more.\n",
                           facts->inliers, lr_plural(facts->inliers));
    }
    if (facts->repeated) {
        lr_sentence_append(&lines, "Dropped %zu trace%s with the same text as an earlier one.\n",
                           facts->repeated, lr_plural(facts->repeated));
    }
    add_traces(&lines, "Kept", &facts->constant,
               "with one value at every sample, which may be sound");
    if (facts->saturated.count) {
        lr_sentence_append(&lines,
                           "Warning: most traces are saturated at %zu sample%s, from %zu on, which "
                           "hides any leak there.\n",
                           facts->saturated.count, lr_plural(facts->saturated.count),
                           facts->saturated.first[0]);
    }
    if (facts->clock.cycles) {
        lr_sentence_append(&lines,
                           "Recovered the clock: cycles of %.2f samples, give or take %.2f.\n",
                           facts->clock.period, facts->clock.jitter);
    }
    if (facts->align_block) {
        lr_sentence_append(&lines,
                           "Aligned with trace %zu in blocks of %zu samples, by shifts of %td to "
                           "%td; the median match is %.3f.\n",
                           facts->reference, facts->align_block, facts->least_shift,
                           facts->greatest_shift, facts->match);
    }
    if (options->align.end) {
        lr_sentence_append(
            &lines,
            "Aligned on samples %zu:%zu by shifts of %td to %td; the median match is %.3f.\n",
            options->align.begin, options->align.end, facts->least_shift, facts->greatest_shift,
            facts->match);
    }
    if (facts->alignment_unconfirmed) {
        lr_sentence_append(&lines, "Warning: %s.\n", LR_UNCONFIRMED_ALIGNMENT);
    }
    if (facts->alignment_undone) {
        lr_sentence_append(&lines, "Undid the alignment, as the traces leak more without it.\n");
    }
    add_traces(&lines, "Dropped", &facts->unmatched, "that did not match the reference");
    if (facts->replaced.count) {
        lr_sentence_append(&lines,
                           "Replaced the stray values of %zu sample%s, from %zu on, as they hid a "
                           "leak.\n",
                           facts->replaced.count, lr_plural(facts->replaced.count),
                           facts->replaced.first[0]);
    }
    if (facts->components) {
        lr_sentence_append(&lines,
                           "Denoised: shrank up to %zu component%s that many samples share, such "
                           "as an offset or a tone.\n",
                           facts->components, lr_plural(facts->components));
    } else if (options->denoise) {
        lr_sentence_append(&lines, "Not denoised, as no component stands out from the noise.\n");
    }
    if (options->smooth > 1) {
        lr_sentence_append(&lines, "Smoothed: each sample is the mean of the %zu around it.\n",
                           options->smooth);
    }
    if (facts->shares) {
        lr_sentence_append(
            &lines, "Second order: %zu pair%s of windows, which a scan with the key found.\n",
            facts->shares, lr_plural(facts->shares));
    } else if (facts->pairs) {
        lr_sentence_append(&lines, "Second order: %zu pair%s of samples at most %zu apart.\n",
                           facts->pairs, lr_plural(facts->pairs), options->pair_distance);
    }
    return lines;
}
