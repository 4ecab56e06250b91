/* A page's last sections: the command, its settings and its input files. */
#ifndef LR_OUTPUT_HTML_PAGE_RUN_H
#define LR_OUTPUT_HTML_PAGE_RUN_H

#include <leakrank/report.h>

void lr_page_run(FILE *stream, const lr_report_run *run, const lr_notes *notes);

#endif
