/* How many guesses a password withstands. */
#ifndef LR_PASSWORD_METER_H
#define LR_PASSWORD_METER_H

#include "password/phrase.h"

/* Sets the strength's estimate, score and rank, and the findings that explain them. */
lr_status lr_estimate(const lr_password_model *model, const lr_password_context *context,
                      const lr_phrase *phrase, lr_password_strength *strength, unsigned *found,
                      lr_error *error);

#endif
