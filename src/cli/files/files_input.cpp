// The reading half of Files.
#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/files/files.h"
#include "files/naming.h"
#include "io/columns.h"
#include "io/folder.h"
#include "io/source.h"

namespace nearkit::cli {
namespace {

std::string describe_size(const MatrixView& view) { return text(view.rows(), " rows and ", view.cols(), " columns"); }

bool can_pick_by(const io::Names& names) {
  const std::set<std::string> distinct(names.begin(), names.end());
  return !names.empty() && distinct.size() == names.size() && !distinct.contains("");
}

}  // namespace

bool only_numbers_columns(const io::Names& names) {
  if (names.size() < 2) return true;
  const std::string stem = names[0].substr(0, names[0].find_last_not_of("0123456789") + 1);
  int64_t number = 0;
  return read_number(names[0].substr(stem.size()), number) && number <= 1 &&
         std::ranges::all_of(names, [&](const std::string& name) { return name == text(stem, number++); });
}

/// Runs `work` on the open source, and puts the input's name before its errors and warnings.
template <class Work>
auto Files::reading(const std::string& role, const Work& work) {
  const Input& input = inputs_.at(role);
  const auto check = [&] { input.file != nullptr ? input.file->check() : void(); };
  auto result =
      io::naming_errors(input.name, [&] { return checking_after([&] { return work(*input.source); }, check); });
  for (const std::string& cause : input.source->take_warnings()) warn(role, cause);
  return result;
}

io::Source& Files::open(const std::string& role, bool is_data, bool spaces_separate) {
  Input& input = inputs_.at(role);
  if (input.source != nullptr) return *input.source;
  const auto shares_file = [&](const auto& other) { return other.second.path.file == input.path.file; };
  const bool is_shared = std::count_if(inputs_.begin(), inputs_.end(), shares_file) > 1;
  io::TableHints hints = table_.hints;
  if (!is_data && !is_shared) {
    // The other inputs must have a certain number of rows, so a header that is taken for one is an error anyway.
    hints.doubtful_header = role == "queries" ? hints.header_line : io::TableHints::no_header;
    hints.header_line = io::TableHints::detect;
  }
  hints.spaces_separate = spaces_separate || !input.path.part.empty();

  // A pipe can be read only once, so every role in a file opens it now.
  const auto watch = [&] { return std::make_shared<const WatchedFile>(input.path.file, memory_left_); };
  const auto file = io::is_folder(input.path.file) ? nullptr : io::naming_errors(input.name, watch);
  std::shared_ptr<io::Source> whole;
  for (auto& entry : inputs_) {
    if (!shares_file(entry)) continue;
    Input& other = entry.second;
    other.file = file;
    other.source = whole;
    if (whole != nullptr) continue;
    const std::string part = other.path.part;
    const auto open_other = [&] { return io::open_source(file->bytes(), other.path, hints, memory_left_); };
    const auto open_checked = [&] { return checking_after(open_other, [&] { file->check(); }); };
    other.source = file == nullptr ? io::open_folder(other.path) : io::naming_errors(other.name, open_checked);
    memory_left_ -= other.source->allocated();
    if (other.path.member.empty()) whole = other.source;
    if (other.path.part != part) other.name.append(":").append(part);
  }
  return *input.source;
}

void Files::add_role(const std::string& new_role, const std::string& role) {
  open(role, true);
  inputs_.insert_or_assign(new_role, inputs_.at(role));
}

io::Columns Files::listed_columns(const std::string& role, const std::string& list) {
  if (list.empty()) return {};
  return reading(role, [&](const io::Source& source) { return io::columns_listed(source, list); });
}

/// A range such as --columns 1- easily takes in the labels, and a classifier that sees those looks perfect.
void Files::refuse_data_column(const std::string& role) const {
  const Input& input = inputs_.at(role);
  const auto data = inputs_.find("data");
  if (data == inputs_.end() || data->second.source != input.source || input.columns.size() != 1) return;
  if (std::ranges::count(data->second.columns, input.columns[0]) == 0) return;
  io::reject(input.source->describe_column(input.columns[0]), " holds the labels, so it cannot be data too");
}

io::Columns Files::chosen_columns(const std::string& role) {
  open(role, true);
  const std::string& part = inputs_.at(role).path.part;
  return listed_columns(role, part.empty() ? table_.columns : part);
}

io::Columns Files::unchosen_columns(const std::string& role, const io::Names& like) {
  return reading(role, [&](io::Source& source) {
    const bool by_name = !source.names().empty() && can_pick_by(like);
    const auto is_present = [&](const std::string& name) { return io::find_column(source, name).has_value(); };
    if (by_name && std::any_of(like.begin(), like.end(), is_present)) return io::columns_named(source, like);

    io::Columns taken;
    for (const auto& [other_role, other] : inputs_) {
      if (other.source.get() != &source || other.path.part.empty()) continue;
      const io::Columns columns = io::columns_listed(source, other.path.part);
      taken.insert(taken.end(), columns.begin(), columns.end());
    }
    io::Columns columns = source.default_columns(taken);
    const io::Names own = io::names_of(source, columns);
    if (own != like && own.size() == like.size() && !only_numbers_columns(own) && !only_numbers_columns(like)) {
      io::reject("its columns ", io::quote_list(own), " cannot be matched by name to ", io::quote_list(like),
                 "; pick them in that order as FILE:A,B,..");
    }
    if (by_name && !own.empty()) {
      warn(role, "has none of the columns " + io::quote_list(like) + ", so " + io::quote_list(own) + " stand for them");
    }
    return columns;
  });
}

io::Columns Files::default_columns(const std::string& role) {
  const io::Source& source = open(role, true);
  const io::Columns columns = unchosen_columns(role, {});
  return columns.empty() ? io::all_columns(source.width()) : columns;
}

MatrixView Files::read_columns(const std::string& role, const io::Columns& columns, io::Gaps gaps) {
  open(role, true);
  const io::Array array = reading(role, [&](io::Source& source) {
    io::Array numbers = source.numbers(columns, gaps, memory_left_);
    if (numbers.view.rows() == 0 || numbers.view.cols() == 0) {
      io::reject("holds no values: it has ", describe_size(numbers.view));
    }
    return numbers;
  });
  Input& input = inputs_.at(role);
  input.columns = columns;
  input.shape = array.shape;
  memory_left_ -= array.storage.allocated;
  io::touch_pages(storage_.emplace_back(array.storage));
  return array.view;
}

MatrixView Files::read_data(const std::string& role, const io::Names& like) {
  const io::Source& source = open(role, true);
  io::Columns columns;
  try {
    columns = chosen_columns(role);
  } catch (const InvalidInput&) {
    // A second input without names may hold just the columns that were chosen from the first.
    if (!source.names().empty() || source.width() != data_columns_ || !inputs_.at(role).path.part.empty()) throw;
  }
  const MatrixView view = read_columns(role, columns.empty() ? unchosen_columns(role, like) : columns, table_.gaps);
  data_columns_ = view.cols();
  return view;
}

std::optional<io::Bytes> Files::map_if(const std::string& role, bool (*wanted)(std::string_view)) {
  Input& input = inputs_.at(role);
  if (std::error_code ignored; input.path.file == "-" || !std::filesystem::is_regular_file(input.path.file, ignored))
    return std::nullopt;
  const auto file =
      io::naming_errors(input.name, [&] { return std::make_shared<const WatchedFile>(input.path.file, memory_left_); });
  if (!wanted(file->bytes().view)) return std::nullopt;
  if (!input.path.part.empty()) io::reject(input.name, ": has no columns to pick from");
  input.file = file;
  return storage_.emplace_back(file->bytes());
}

std::unique_ptr<io::FileRows> Files::open_rows(const std::string& role,
                                               const std::function<bool(const RowSource&)>& wanted) {
  Input& input = inputs_.at(role);
  std::unique_ptr<io::FileRows> rows = io::FileRows::open(input.path.file, input.path.part + input.path.member);
  if (rows == nullptr || !wanted(*rows)) return nullptr;
  // Choosing columns and naming places take only the shape, unless another role needs values from the same file.
  const auto shares_file = [&](const auto& other) { return other.second.path.file == input.path.file; };
  if (std::count_if(inputs_.begin(), inputs_.end(), shares_file) == 1 && !rows->is_folder()) {
    if (!rows->tensor().empty() && !input.path.part.empty()) {
      input.path.member = std::exchange(input.path.part, {});
      input.name.append(":").append(input.path.member);
    }
    input.source = io::array_source({{}, {nullptr, rows->type(), rows->rows(), rows->cols(), 0, 0}});
  }
  const io::Columns chosen = chosen_columns(role);
  input.columns = chosen.empty() ? unchosen_columns(role, {}) : chosen;
  rows->pick_columns(input.columns);
  data_columns_ = rows->cols();
  input.shape = {rows->rows(), rows->cols()};
  return rows;
}

MatrixView Files::read_matrix(const std::string& role, const io::Names& like, io::Gaps gaps) {
  open(role, false);
  const io::Columns columns = listed_columns(role, inputs_.at(role).path.part);
  return read_columns(role, columns.empty() ? unchosen_columns(role, like) : columns, gaps);
}

VectorView Files::read_vector(const std::string& role) {
  const MatrixView view = read_matrix(role, {}, table_.gaps);
  if (view.cols() == 1) return first_column(view);
  Input& input = inputs_.at(role);
  if (view.rows() != 1) {
    io::reject(input.name, ": must be a single column, but has ", describe_size(view), "; pick one as FILE:COLUMN");
  }
  input.transposed = true;
  return {view.data(), view.type(), view.cols(), view.col_stride_bytes()};
}

io::Labels Files::read_label_column(const std::string& role, int64_t column, io::Gaps gaps) {
  open(role, true);
  inputs_.at(role).columns = {column};
  return reading(role, [&](io::Source& source) { return source.labels(column, gaps, 0); });
}

io::Labels Files::read_labels(const std::string& role, int64_t rows) {
  open(role, false, false);
  Input& input = inputs_.at(role);
  input.columns = listed_columns(role, input.path.part);
  return reading(role, [&](io::Source& source) {
    const int64_t count = input.columns.empty() ? source.width() : std::ssize(input.columns);
    if (count != 1) io::reject("labels must be a single column, but there are ", count, "; pick one as FILE:COLUMN");
    refuse_data_column(role);
    io::Labels labels = source.labels(input.columns.empty() ? 0 : input.columns[0], table_.gaps, rows);
    if (std::ssize(labels.values) != rows) {
      io::reject("there are ", labels.values.size(), " labels for ", rows, " rows");
    }
    input.texts = labels.texts;
    return labels;
  });
}

io::Table* Files::table_of(const std::string& role) const {
  return dynamic_cast<io::Table*>(inputs_.at(role).source.get());
}

void Files::add_annotated_copy(const std::string& path, const std::string& column, bool verbatim,
                               io::Table::AddCell add_cell) {
  if (path.empty()) return;
  const bool tabs = format_of<bool>(path, {{".csv", false}, {".tsv", true}});
  const Input& input = inputs_.at("data");
  io::Table* table = table_of("data");
  if (table == nullptr) io::reject(input.name, ": is no table of text, which --annotate needs; give --labels");
  const std::string name = reading("data", [&](io::Source&) { return table->prepare_copy(column); });
  storage_.push_back(input.file->bytes());
  add_writer(path, [=, add_cell = std::move(add_cell)](io::Sink& sink) {
    table->write_copy(sink, tabs, verbatim, name, add_cell);
  });
}

io::Columns Files::columns_read(const std::string& role) const {
  const Input& input = inputs_.at(role);
  return input.columns.empty() ? io::all_columns(input.source->width()) : input.columns;
}

io::Names Files::column_names(const std::string& role) const {
  const Input& input = inputs_.at(role);
  return input.source == nullptr ? io::Names{} : io::names_of(*input.source, input.columns);
}

}  // namespace nearkit::cli
