/* Lists in messages. */
#ifndef LR_BASE_LIST_H
#define LR_BASE_LIST_H

#include <stddef.h>

/* Adds an item to the string `list`. One that outgrows `size`, at least 4, ends in "...". */
__attribute__((format(printf, 4, 5))) void
lr_list_append(char *list, size_t size, const char *separator, const char *format, ...);

#endif
