/* The parts of a page that all jobs share. Text from the user comes only from the facts. */
#ifndef LR_OUTPUT_HTML_PAGE_FACTS_H
#define LR_OUTPUT_HTML_PAGE_FACTS_H

#include "output/tree.h"

/* The members of the tree that those parts show. Unless `show_key`, what may be a key is hidden.
 * NULL without memory. */
json_t *lr_page_facts(const lr_tree *tree, bool show_key);

/* The text of a note, if it is of this kind; else "". */
const char *lr_note_text(const json_t *notes, size_t index, bool is_warning);

/* What was examined, the verdict with its warnings, and the gate. A page that is to be signed also
 * shows which fields were left empty. */
void lr_page_opening(FILE *stream, const json_t *facts, const char *caveat, bool to_be_signed);

/* A very long one is cut short. */
void lr_page_command(FILE *stream, const char *command);

/* The command, its settings and its input files. */
void lr_page_run(FILE *stream, json_t *facts, bool show_key);

#endif
