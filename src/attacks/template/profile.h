/* The profile's traces, labelled by their own keys and summed by label. */
#ifndef LR_ATTACKS_TEMPLATE_PROFILE_H
#define LR_ATTACKS_TEMPLATE_PROFILE_H

#include "attacks/template/classes.h"
#include "attacks/template/stream.h"

/* A variance below this counts as none, so that its inverse is finite. */
#define LR_LEAST_VARIANCE 1e-280

enum { LR_TEXT_BITS = 8, LR_FUNCTION_STRIDE = (LR_MOST_FUNCTIONS + 3) / 4 * 4 };
_Static_assert(LR_MAX_INPUTS <= 1 << LR_TEXT_BITS && LR_MAX_INPUTS <= +LR_CLASSES &&
                   LR_MAX_GUESSES <= +LR_CLASSES,
               "an input or a guess can stand in a class's place");

/* Under a fixed key the text may determine the class. Leakage of the text itself then looks like
 * leakage of the class, and would make the profile's key win on any device. So such a subkey's
 * traces are summed by text (`by_text`), and the text's bits are regressed out. Otherwise they are
 * summed by class, as they are where the texts outnumber the classes. */
typedef struct {
    lr_design design;
    bool by_text;
    double counts[LR_CLASSES];
    uint8_t class_of[LR_CLASSES];
    /* The text's bits add effects[i] * (probes[i] . sums) to the classes' sums. */
    size_t text_bits;
    double probes[LR_TEXT_BITS][LR_CLASSES], effects[LR_TEXT_BITS][LR_CLASSES];
    double inflations[LR_MOST_FUNCTIONS]; /* of each function's noise variance, by removing that */
    /* The probes and the design's functions, transposed for the kernel multiply_panels. */
    double probes_by_text[LR_CLASSES][LR_TEXT_BITS];
    double functions_by_class[LR_CLASSES][LR_FUNCTION_STRIDE];
} lr_labelling;

typedef struct {
    lr_source labels; /* a column for each subkey */
    lr_selection selection;
    lr_source *keys;
    size_t subkeys;
    lr_classes classes;
    lr_labelling of[];
} lr_profile;

/* Reads the texts and keys. Release it with free(), even if this fails. */
lr_status lr_profile_create(lr_selection selection, lr_source *keys, const lr_target *target,
                            const lr_resources *resources, lr_profile **profile, lr_error *error);

/* Runs a stream over the profile, whose texts are then the labels. */
lr_status lr_profile_stream(lr_profile *profile, lr_stream stream, const lr_resources *resources,
                            lr_error *error);

#endif
