// A table written back with a further column.
#include "files/naming.h"
#include "io/table/table.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

/// A cell keeps its quotes, and gains them only where the new separator calls for it.
void copy_cell(CsvWriter& csv, const Cell& cell, char separator, bool verbatim, const std::string& prefix = "") {
  const bool marked = !verbatim && prefix.empty() && is_formula(cell.text);
  const std::string text = std::string(marked ? "'" : "").append(untrimmed(cell).text);
  if (cell.quoted) return csv.cell(prefix + '"' + text + '"');
  if (text.find(separator) == std::string::npos && !text.starts_with('"')) return csv.cell(prefix + text);
  csv.text(prefix + text, true);
}

}  // namespace

std::string Table::prepare_copy(const std::string& name) {
  const auto is_taken = [&](const std::string& one) {
    return std::ranges::any_of(names(), [&](const std::string& other) { return same_word(one, other); });
  };
  std::string free = name;
  for (int suffix = 2; is_taken(free); ++suffix) free = text(name, "_", suffix);
  if (free != name) warn("has a column " + quote(name) + " already, so the added one is " + quote(free));
  return free;
}

void Table::write_copy(Sink& sink, bool tabs, bool verbatim, const std::string& name, const AddCell& add_cell) {
  const char separator = tabs ? '\t' : outline_.separator == ';' ? ';' : ',';
  CsvWriter csv(sink, separator, width() + 1);
  // Excel takes a file without the mark for Windows-1252.
  if (text_.view.starts_with(byte_order_mark)) sink.write(byte_order_mark);
  for (const Cell& cell : outline_.name_cells) {
    copy_cell(csv, cell, separator, verbatim, outline_.commented && &cell == outline_.name_cells.data() ? "# " : "");
  }
  if (!names().empty()) csv.cell(name);
  int64_t row = 0;
  for (Records rows = outline_.rows; next_row(rows); ++row) {
    for (int64_t column = 0; column < width(); ++column) copy_cell(csv, rows.cells()[column], separator, verbatim);
    add_cell(csv, row);
  }
}

}  // namespace nearkit::io
