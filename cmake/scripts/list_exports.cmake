# Writes OUTPUT, a version script that exports the functions of ARCHIVES whose mangled names match PUBLIC, and the
# types of the exceptions.
execute_process(COMMAND ${NM} --extern-only --format=posix ${ARCHIVES} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n[^ \n]+ T" symbols "${listing}")
list(TRANSFORM symbols REPLACE "\n([^ ]+) T" "\\1")
list(FILTER symbols INCLUDE REGEX "^_ZNK?7nearkit(${PUBLIC})")
list(FILTER symbols EXCLUDE REGEX "^_ZNK?7nearkit(3mpi)?6detail")
list(APPEND symbols _ZT[IS]N7nearkit5ErrorE _ZT[IS]N7nearkit12InvalidInputE _ZT[IS]N7nearkit9CancelledE)
list(JOIN symbols ";\n  " exports)
file(WRITE ${OUTPUT} "{\nglobal:\n  ${exports};\nlocal: *;\n};\n")
