/* Puts requests to leakrank-helper, and receives the answers. */
#ifndef LR_IO_HELPER_REQUEST_H
#define LR_IO_HELPER_REQUEST_H

#include "io/helper/protocol.h"
#include "io/helper_process.h"

/* Starts the program unless it runs, and sends the request. `name` stands for the file in messages.
 * It and `resources` are kept until lr_helper_finish(), which must follow a success. */
lr_status lr_helper_ask(lr_helper *helper, lr_helper_request request, const lr_file *file,
                        const char *name, const lr_resources *resources, lr_error *error);

/* The next `size` bytes of the answer. */
lr_status lr_helper_receive(lr_helper *helper, void *out, size_t size, lr_error *error);

/* Spools the rest of the answer, and opens it. */
lr_status lr_helper_receive_values(lr_helper *helper, lr_layout layout, lr_source **source,
                                   lr_error *error);

/* If `status` is LR_OK, waits for the task's own; otherwise returns `status`. A failure stops the
 * program, since a damaged file may have left it unsound. */
lr_status lr_helper_finish(lr_helper *helper, lr_status status, lr_error *error);

/* A whole request that lists `file`, and adds its arrays to the container. */
lr_status lr_helper_list(lr_container *container, lr_helper_request request, const lr_file *file,
                         lr_error *error);

/* Makes a source of the answer to a request that reads an array of `file`. */
typedef lr_status lr_array_receiver(lr_helper *helper, const lr_file *file, lr_source **source,
                                    lr_error *error);

/* A whole request that reads `array`. */
lr_status lr_helper_open(const lr_container *container, lr_helper_request request,
                         const lr_file *file, const lr_array *array, lr_array_receiver *receive,
                         lr_source **source, lr_error *error);

#endif
