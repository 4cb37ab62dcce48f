#include "cli/table_options.h"

#include "cli/values.h"

namespace nearkit::cli {

void add_table_arguments(std::vector<Argument>& arguments, TableOptions& options, const std::string& columns_help) {
  const Setter header = [&line = options.hints.header_line](const std::string& text) {
    line = io::TableHints::no_header;
    if (text == "none") return;
    try {
      integer(line, 1)(text);
    } catch (const UsageError&) {
      reject_value(text, "a line number from 1, or none");
    }
  };
  arguments.push_back({"--columns", "A,B,..", columns_help, name(options.columns)});
  arguments.push_back(
      {"--header", "LINE", "The line that names a table's columns, or none (default: detected)", header});
  arguments.push_back({"--decimal", "MARK", "A table's decimal mark: point or comma (default: detected)",
                       choice(options.hints.decimal_mark, {{"point", '.'}, {"comma", ','}})});
}

}  // namespace nearkit::cli
