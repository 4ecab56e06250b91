/* A page's last sections: the command, its settings and its input files. */
#ifndef LR_REPORT_PAGE_RUN_H
#define LR_REPORT_PAGE_RUN_H

#include <leakrank/report.h>

void lr_page_run(FILE *stream, const lr_report_run *run, const lr_notes *notes);

#endif
