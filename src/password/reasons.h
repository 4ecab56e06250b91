/* The wording of the findings. */
#ifndef LR_PASSWORD_REASONS_H
#define LR_PASSWORD_REASONS_H

#include <leakrank/password.h>

/* Gives the strength a reason for each bit of `found`. */
void lr_give_reasons(unsigned found, lr_password_strength *strength);

#endif
