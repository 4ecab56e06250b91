# Debian compresses man pages, and its zsh does not look in /usr/share/zsh/site-functions.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${share}/man/man1/leakrank.1 COMMAND_ERROR_IS_FATAL ANY)

# A cluster has an MPI of its own to build against, and nobody else should have to install one.
file(REMOVE ${CPACK_TEMPORARY_DIRECTORY}/usr/bin/leakrank-mpi)
