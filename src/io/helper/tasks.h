/* The helper's tasks, one for each lr_helper_task. */
#ifndef LR_IO_HELPER_TASKS_H
#define LR_IO_HELPER_TASKS_H

#include "io/helper/reply.h"

/* A task that succeeds releases what it took, as more requests follow. One that fails need not: the
 * program then ends. Its message leaves out the file's name, which the library adds. */
typedef lr_status lr_task_runner(const lr_helper_request *request, const lr_file *file,
                                 lr_reply *reply, lr_error *error);

lr_task_runner lr_hdf5_list, lr_hdf5_read, lr_hdf5_create, lr_mat_walk;

#endif
