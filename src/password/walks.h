/* Shapes on a keyboard: strokes of keys in a line, which turn, or start again nearby. */
#ifndef LR_PASSWORD_WALKS_H
#define LR_PASSWORD_WALKS_H

#include "password/findings.h"
#include "password/phrase.h"

enum { LR_LAYOUTS = 14 };

/* A bit for each key that has the character, without Shift and at all. */
typedef struct {
    uint64_t plain, any;
} lr_keys;

typedef struct {
    lr_keys ascii[128][LR_LAYOUTS];
} lr_keyboards;

void lr_keyboards_index(lr_keyboards *keyboards);

/* Offers each walk that starts at `begin` to cased[its end]. Its cost includes the use of Shift. */
void lr_find_walks(const lr_keyboards *keyboards, const lr_phrase *phrase, size_t begin,
                   lr_route *cased);

#endif
