/* Weighs a high signal-to-noise ratio against the tails that its sample really has.
 *
 * Fisher's F takes each class's mean for normal. Where the noise is coarse or spiky and a class is
 * small, one odd value is enough to make that mean look very rare. Chernoff's bound needs no such
 * assumption: the mean of n of the sample's values reaches m with a chance of at most e^(-n I(m)),
 * where I is the rate function of those values. For normal noise, 2 n I(m) is the class's usual
 * z^2. */
#ifndef LR_STATS_TAILS_H
#define LR_STATS_TAILS_H

#include "stats/selection.h"

typedef struct {
    size_t sample, partition; /* a column of the traces, and one of the labels */
    double mean, deviation;   /* of the sample; the second is above 0 */
    double evidence;          /* the result, in bits, as if no other test had been made */
} lr_suspect;

/* By how much odd values can at most inflate the sum of squares between the classes, if the
 * smallest class has this share of the traces. A ratio that stands out even so needs no weighing.
 */
double lr_worst_inflation(double share);

/* Reads the suspects' samples once more, so they should rise. The selection's texts are the labels,
 * below `classes`: a byte for each partition, or two beyond 256 classes. All members of a team get
 * the same result. */
lr_status lr_weigh_suspects(lr_selection selection, size_t classes, lr_suspect *suspects,
                            size_t count, const lr_resources *resources, lr_error *error);

#endif
