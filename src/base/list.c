#include "base/list.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lr_list_append(char *list, size_t size, const char *separator, const char *format, ...)
{
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s", used ? separator : "");
    used = strlen(list);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(list + used, size - used, format, arguments);
    va_end(arguments);
    if ((size_t)length >= size - used) {
        memcpy(list + size - sizeof "...", "...", sizeof "...");
    }
}
