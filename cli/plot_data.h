/* The numbers behind the plots of `attack` and `compare`; docs/report.md lists the columns. A
 * path that is NULL is skipped. */
#ifndef CLI_PLOT_DATA_H
#define CLI_PLOT_DATA_H

#include "command.h"

typedef struct {
    const char *timelines, *curves;
} attack_data_paths;

extern const cli_option attack_data_options[];

lr_status save_attack_data(const lr_attack_result *attack, const attack_data_paths *paths,
                           lr_error *error);
lr_status save_comparison(const lr_comparison *result, const char *path, lr_error *error);

#endif
