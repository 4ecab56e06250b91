/* The parts of a page that all jobs share. They alone hold text from the user. */
#ifndef LR_OUTPUT_HTML_PAGE_FACTS_H
#define LR_OUTPUT_HTML_PAGE_FACTS_H

#include "output/tree.h"

/* The members of the tree that those parts show. Unless `show_key`, what may be a key is hidden.
 * NULL without memory. */
json_t *lr_page_facts(const lr_tree *tree, bool show_key);

/* The subject, the verdict with its warnings, the search and the preprocessing. */
void lr_page_opening(FILE *stream, json_t *facts, const char *caveat);

/* The command, its settings and its input files. */
void lr_page_run(FILE *stream, json_t *facts, bool show_key);

#endif
