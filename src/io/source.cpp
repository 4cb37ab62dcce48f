#include "io/source.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <set>

#include "files/bytes.h"
#include "files/naming.h"
#include "io/file_rows.h"
#include "io/folder.h"
#include "io/gzip.h"
#include "io/image/image.h"
#include "io/layout.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/safetensors.h"
#include "io/table/records.h"
#include "io/table/table.h"
#include "io/table/text.h"
#include "io/word_vectors.h"
#include "runtime/with_type.h"

namespace nearkit::io {
namespace {

class ArraySource : public Source {
 public:
  ArraySource(Array array, Names names) : array_(std::move(array)), names_(std::move(names)) {}

  [[nodiscard]] int64_t width() const override { return array_.view.cols(); }
  [[nodiscard]] const Names& names() const override { return names_; }
  [[nodiscard]] int64_t allocated() const override { return array_.storage.allocated; }

  Columns default_columns(const Columns& taken) override {
    if (taken.empty()) return {};
    Columns columns = all_columns(width());
    std::erase_if(columns, [&](int64_t column) { return std::ranges::count(taken, column) > 0; });
    if (columns.empty()) reject("has no column besides those that another input takes");
    return columns;
  }

  Array numbers(const Columns& columns, Gaps /*gaps*/, int64_t memory_limit) override {
    const MatrixView& all = array_.view;
    Array result = array_;
    result.storage.allocated = 0;
    if (columns.empty()) return result;

    const int64_t count = std::ssize(columns);
    const int64_t step = count > 1 ? columns[1] - columns[0] : 1;
    const auto uneven = [&](int64_t left, int64_t right) { return right - left != step; };
    result.shape = {all.rows(), count};
    if (all.rows() == 0 || (step > 0 && std::adjacent_find(columns.begin(), columns.end(), uneven) == columns.end())) {
      const void* first = all.rows() == 0 ? all.data() : element(0, columns[0]);
      result.view = {first, all.type(), all.rows(), count, all.row_stride_bytes(), all.col_stride_bytes() * step};
      return result;
    }
    const int64_t size = element_size(all.type());
    GrowingBuffer buffer(memory_limit);
    char* copy = buffer.extend(static_cast<size_t>(all.rows() * count * size));
    for (int64_t row = 0; row < all.rows(); ++row) {
      for (const int64_t column : columns) copy = std::copy_n(element(row, column), size, copy);
    }
    return dense_array(buffer, all.type(), all.rows(), count);
  }

  Labels labels(int64_t column, Gaps gaps, int64_t /*rows*/) override {
    Labels labels;
    for (int64_t row = 0; row < array_.view.rows(); ++row) {
      const std::optional<int64_t> label = label_at(row, column, gaps);
      labels.values.push_back(label.value_or(0));
      if (!label) labels.gaps.push_back(row);
    }
    return labels;
  }

 protected:
  void replace(Array array) { array_ = std::move(array); }

 private:
  [[nodiscard]] const char* element(int64_t row, int64_t column) const {
    const MatrixView& view = array_.view;
    return static_cast<const char*>(view.data()) + row * view.row_stride_bytes() + column * view.col_stride_bytes();
  }

  [[nodiscard]] std::optional<int64_t> label_at(int64_t row, int64_t column, Gaps gaps) const {
    std::optional<int64_t> label;
    bool is_gap = false;
    detail::with_type(array_.view.type(), [&]<class T>(T value) {
      std::memcpy(&value, element(row, column), sizeof value);
      const auto real = static_cast<long double>(value);  // Exact for every type.
      is_gap = std::isnan(real) && gaps == Gaps::allow;
      if (real == std::trunc(real) && real >= -0x1p63 && real < 0x1p63) label = static_cast<int64_t>(real);
    });
    if (label || is_gap) return label;
    reject(describe_row(row), width() > 1 ? ", " + describe_column(column) : "",
           " is not a whole number that int64 holds, so it is no label");
  }

  Array array_;
  Names names_;
};

class WordVectorsSource final : public ArraySource {
 public:
  explicit WordVectorsSource(Array array) : ArraySource(std::move(array), {}) {}
  [[nodiscard]] std::string describe_row(int64_t row) const override { return text("line ", row + 2); }
};

class FolderSource final : public ArraySource {
 public:
  explicit FolderSource(std::unique_ptr<FileRows> rows)
      : ArraySource({{}, {nullptr, rows->type(), rows->rows(), rows->cols(), 0, 0}}, {}), rows_(std::move(rows)) {}

  [[nodiscard]] std::string describe_row(int64_t row) const override { return rows_->describe_row(row); }

  Array numbers(const Columns& columns, Gaps /*gaps*/, int64_t memory_limit) override {
    Array array = read(columns, memory_limit);
    if (columns.empty()) array.shape = rows_->shape();
    return array;
  }

  Labels labels(int64_t column, Gaps gaps, int64_t rows) override {
    // A stride of 0 puts the one column that is read in the place of each.
    const Array one = read({column}, no_limit);
    const MatrixView& view = one.view;
    replace({one.storage, {view.data(), view.type(), view.rows(), width(), view.row_stride_bytes(), 0}});
    return ArraySource::labels(column, gaps, rows);
  }

 private:
  Array read(const Columns& columns, int64_t memory_limit) {
    rows_->pick_columns(columns);
    const int64_t rows = rows_->rows(), cols = rows_->cols();
    GrowingBuffer buffer(memory_limit);
    rows_->read(0, rows, buffer.extend(rows * cols * element_size(rows_->type())));
    return dense_array(buffer, rows_->type(), rows, cols);
  }

  std::unique_ptr<FileRows> rows_;
};

/// One column that serves only as labels.
class TextsSource final : public Source {
 public:
  explicit TextsSource(Names texts) : texts_(std::move(texts)) {}

  [[nodiscard]] int64_t width() const override { return 1; }
  [[nodiscard]] const Names& names() const override { return no_names_; }
  [[nodiscard]] int64_t allocated() const override { return std::ssize(texts_) * int64_t{sizeof(std::string)}; }
  Columns default_columns(const Columns& /*taken*/) override { return {}; }

  Array numbers(const Columns& /*columns*/, Gaps /*gaps*/, int64_t /*memory_limit*/) override {
    reject("holds text; save it as bool, integers, float16, float32 or float64");
  }

  Labels labels(int64_t /*column*/, Gaps gaps, int64_t /*rows*/) override {
    std::set<std::string> distinct(texts_.begin(), texts_.end());
    distinct.erase("");
    Labels labels{.texts = Names(distinct.begin(), distinct.end())};
    for (const std::string& text : texts_) {
      const int64_t row = std::ssize(labels.values);
      if (text.empty() && gaps != Gaps::allow) reject(describe_row(row), " is empty");
      if (text.empty()) labels.gaps.push_back(row);
      labels.values.push_back(std::lower_bound(labels.texts.begin(), labels.texts.end(), text) - labels.texts.begin());
    }
    return labels;
  }

 private:
  Names texts_;
  Names no_names_;
};

bool exists(const std::string& path) { return path == "-" || ::access(path.c_str(), F_OK) == 0; }

std::unique_ptr<Source> open_array(Bytes bytes, int64_t memory_limit) {
  if (!is_npy_of_texts(bytes.view)) return array_source(decode_array(std::move(bytes), memory_limit));
  return std::make_unique<TextsSource>(parse_npy_texts(bytes.view, memory_limit - bytes.allocated).values);
}

std::unique_ptr<Source> open_member(Bytes bytes, InputPath& path, int64_t memory_limit) {
  const int64_t memory_left = memory_limit - bytes.allocated;
  const NpzReader archive(std::move(bytes), memory_left);
  if (archive.contains("[Content_Types].xml") || archive.contains("mimetype")) {
    throw InvalidInput("is a spreadsheet or a document; save its table as CSV");
  }
  if (path.part.empty() && archive.names().size() != 1) {
    throw InvalidInput(archive.names().empty()
                           ? "is an empty archive"
                           : "holds the arrays " + quote_list(archive.names()) + "; pick one as FILE:NAME");
  }
  path.member = path.part.empty() ? archive.names()[0] : std::exchange(path.part, {});
  Bytes member = archive.member(path.member);
  return naming_errors("array " + quote(path.member), [&] {
    if (!is_npy(member.view)) throw InvalidInput("is not a .npy file; unzip it first");
    return open_array(std::move(member), memory_limit);
  });
}

void refuse_python_formats(std::string_view start) {
  // A table's first column could be called PAR1, but no control character follows that.
  if (start.starts_with("PAR1\x15")) reject("is a Parquet file; ", parquet_remedy);
  if (start.starts_with("\x89HDF\r\n\x1a\n")) {
    reject("is an HDF5 file; read it in Python, with nearkit.Shards([h5py.File(path)[name]])");
  }
}

std::unique_ptr<Source> open_image(const Bytes& bytes, int64_t memory_limit) {
  const auto image = std::make_shared<Image>(decode_image(bytes.view, memory_limit - bytes.allocated, Depth::stored));
  const Matrix<uint8_t>& pixels = image->pixels;
  const ElementType type = image->channel_bytes == 2 ? ElementType::uint16 : ElementType::uint8;
  const int64_t size = std::ssize(pixels.values), channels = pixels.cols / image->channel_bytes;
  const MatrixView view = dense_view(pixels.values.data(), type, pixels.rows, channels);
  Names names = channels < 3 ? Names{"grey"} : Names{"red", "green", "blue"};
  if (channels % 2 == 0) names.emplace_back("alpha");
  const Bytes storage{image, {reinterpret_cast<const char*>(pixels.values.data()), pixels.values.size()}, size};
  std::unique_ptr<Source> source = array_source({storage, view, {pixels.rows, channels}}, std::move(names));
  for (const std::string& warning : image->warnings) source->warn(warning);
  return source;
}

}  // namespace

std::unique_ptr<Source> array_source(Array array, Names names) {
  // The file's size bounds the columns of any other array.
  if (array.view.rows() == 0 && array.view.cols() > max_table_columns) {
    reject("the header claims ", array.view.cols(), " columns, but there are no rows");
  }
  return std::make_unique<ArraySource>(std::move(array), std::move(names));
}

std::string Source::describe_column(int64_t column) const {
  const std::string number = "column " + std::to_string(column);
  return column >= std::ssize(names()) || names()[column].empty() ? number
                                                                  : number + " (" + quote(names()[column]) + ")";
}

InputPath split_input_path(const std::string& path) {
  if (exists(path)) return {path, ""};
  for (size_t colon = path.size(); colon > 0 && (colon = path.rfind(':', colon - 1)) != std::string::npos;) {
    if (exists(path.substr(0, colon))) return {path.substr(0, colon), path.substr(colon + 1)};
  }
  return {path, ""};
}

std::unique_ptr<Source> open_folder(InputPath& path) {
  std::unique_ptr<FileRows> rows = FileRows::open(path.file, path.part);
  path.member = rows->tensor();
  if (!path.member.empty()) path.part.clear();
  return std::make_unique<FolderSource>(std::move(rows));
}

std::unique_ptr<Source> open_source(Bytes bytes, InputPath& path, const TableHints& hints, int64_t memory_limit) {
  // A length can begin as any signature does, so the extension comes first.
  const std::optional<ElementType> vecs = vecs_type(path.file);
  if (bin_type(path.file)) return array_source(decode_array(std::move(bytes), memory_limit, path.file));
  if (is_gzip(bytes.view) && (!vecs || has_extension(path.file, ".gz")) && !is_safetensors(bytes.view, {})) {
    const Bytes start = gunzip(bytes.view, 4 * (max_cell_bytes + 1), no_limit);
    // An array's header bounds what its stream may unpack to, so decode_array unpacks that itself.
    if (!vecs && is_array(start.view)) return array_source(decode_array(std::move(bytes), memory_limit));
    // Other streams may unpack to a thousand times their size, so what their start rules out is refused now.
    if (vecs && !start.view.empty()) {
      first_vecs_length(start.view);
    } else if (!is_npz(start.view) && !detect_image(start.view) && !is_safetensors(start.view, {})) {
      refuse_python_formats(start.view);
      check_start_of_text(start.view, hints.encoding);
    }
    bytes = gunzip(bytes.view, no_limit, memory_limit - bytes.allocated);
  }
  if (bytes.view.empty()) throw InvalidInput("the file is empty");
  if (vecs) return array_source(decode_vecs(std::move(bytes), *vecs));
  if (is_safetensors(bytes.view, path.file)) {
    path.member = std::exchange(path.part, {});
    return array_source(decode_tensor(std::move(bytes), memory_limit, path.member));
  }
  if (is_npz(bytes.view)) return open_member(std::move(bytes), path, memory_limit);
  if (is_array(bytes.view)) return open_array(std::move(bytes), memory_limit);
  if (detect_image(bytes.view)) return open_image(bytes, memory_limit);
  refuse_python_formats(bytes.view);
  // word2vec cuts a long word short, even inside a character, so its text need not be valid.
  if (!is_word_vectors(bytes.view, path.file)) bytes = decode_text(std::move(bytes), hints.encoding, memory_limit);
  if (!is_word_vectors(bytes.view, path.file)) return std::make_unique<Table>(std::move(bytes), hints);
  return std::make_unique<WordVectorsSource>(decode_word_vectors(bytes.view, memory_limit - bytes.allocated));
}

}  // namespace nearkit::io
