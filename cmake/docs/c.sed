# Marks the plain comments of c.h for Doxygen. It takes the whole file as one line.

# The opening comment describes the file.
s|^/\* |/** @file\n * |
# A comment that begins with a rule of dashes heads a section, which lasts until the next.
s|\n/\* ([^\n*]*[^ -]) -{8,}(([^*]\|\*[^/])*)\*/|\n/** @} */\n/** @name \1\n\2\n * @{ */|g
s|\n/\*\* @\} \*/||
s|\n#ifdef __cplusplus\n\}|\n/** @} */&|
# A comment that follows code describes that code, and any other describes what comes next.
s|([;,]) +/\* |\1 /**< |g
s|(\n *)/\* |\1/** |g
