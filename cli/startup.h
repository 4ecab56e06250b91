#ifndef CLI_STARTUP_H
#define CLI_STARTUP_H

/* Keeps the libraries from spending what ulimit allows. Call it first, before any thread starts. */
void startup_limit_libraries(void);

#endif
