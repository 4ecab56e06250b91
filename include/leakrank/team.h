/* Several processes that share one job. The library has no transport of its own: the caller gives
 * it a way to pass bytes, in `lr_resources.team`.
 *
 * lr_attack(), lr_ttest(), lr_snr() and lr_signal_*() use the team. Every member must make the same
 * calls, on the same data, with the same options and memory; threads and CPUs may differ. Each
 * reads a share of the traces or of the samples, and all get the whole result.
 *
 * A member whose call fails leaves the others waiting for it, so the caller must then end them. */
#ifndef LEAKRANK_TEAM_H
#define LEAKRANK_TEAM_H

#include <leakrank/base.h>

LR_BEGIN_API

/* Each send is met by one receive of the same size, which may be 0 or beyond 2^32. Either may wait
 * for the other. Both run only on the calling thread. */
typedef struct lr_team {
    unsigned member, size; /* member < size */
    lr_status (*send)(void *user, unsigned to, const void *bytes, size_t size, lr_error *error);
    lr_status (*receive)(void *user, unsigned from, void *bytes, size_t size, lr_error *error);
    void *user;
} lr_team;

LR_END_API
#endif
