/* Estimates what ESrank would take, so that a hopeless request is refused before the work. */
#ifndef LR_RANK_FORECAST_H
#define LR_RANK_FORECAST_H

#include "rank/costs.h"

/* Fails, naming the limit, unless lr_esrank() seems able to meet `bits`. */
lr_status lr_forecast_check(const lr_costs *costs, double bits, lr_workspace *workspace);

/* The finest power of two that passes that check; infinite if none does. */
lr_status lr_forecast_finest_gap(const lr_costs *costs, lr_workspace *workspace, double *bits);

#endif
