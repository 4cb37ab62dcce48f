# Puts nearkit_ before every symbol of Halide's runtime that ARCHIVE defines or uses.
execute_process(COMMAND ${NM} --extern-only --format=posix ${ARCHIVE} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n([^ \n]+ [VW]|halide_[^ \n]+ U)" symbols "${listing}")
list(TRANSFORM symbols REPLACE "\n([^ ]+) ." "\\1 nearkit_\\1")
list(FILTER symbols EXCLUDE REGEX "^nearkit_")
list(REMOVE_DUPLICATES symbols)
list(JOIN symbols "\n" renames)
file(WRITE ${ARCHIVE}.renames "${renames}\n")
execute_process(COMMAND ${OBJCOPY} --redefine-syms=${ARCHIVE}.renames ${ARCHIVE} COMMAND_ERROR_IS_FATAL ANY)
