#ifndef LR_OUTPUT_HTML_ATTACK_MAP_H
#define LR_OUTPUT_HTML_ATTACK_MAP_H

#include <leakrank/attack.h>

#include <stdio.h>

/* The map of an attack's leaks: its subkeys, and the other values in which the search saw one.
 * `timed` is the result whose timeline shades it, or NULL. No section if nothing leaks. */
void lr_attack_map_write(FILE *stream, const lr_attack_result *attack,
                         const lr_distinguisher_result *timed);

#endif
