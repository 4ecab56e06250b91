/* A floor under the scores, or one decisive row, gives costs far above all the others. Keys then
 * lie in lumps, by how many such costs they have, and no bins can both span the lumps and resolve
 * one. */
#ifndef LR_RANK_LUMPS_H
#define LR_RANK_LUMPS_H

#include "rank/costs.h"

/* Moves the lumps together, if there are any. Every key stays on its side of `tied` and of
 * `likelier`, which move too. `tied` stays at 2^32 or above. */
void lr_close_up_lumps(lr_costs *costs);

#endif
