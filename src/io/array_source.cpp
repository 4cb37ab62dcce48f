#include "io/array_source.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <set>

#include "io/table/records.h"
#include "nearkit/error.h"

namespace nearkit::io {
namespace {

template <class T>
T load(const char* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

/// Exact for every type but the 64-bit integers.
double load_double(ElementType type, const char* element) {
  using enum ElementType;
  if (type == int8) return load<int8_t>(element);
  if (type == int16) return load<int16_t>(element);
  if (type == int32) return load<int32_t>(element);
  if (type == uint8) return load<uint8_t>(element);
  if (type == uint16) return load<uint16_t>(element);
  if (type == uint32) return load<uint32_t>(element);
  if (type == uint64) return static_cast<double>(load<uint64_t>(element));
  if (type == float32) return load<float>(element);
  if (type == float64) return load<double>(element);
  throw InvalidInput("holds 16-bit floats; save labels as integers");
}

class ArraySource final : public Source {
 public:
  ArraySource(Array array, Names names) : array_(std::move(array)), names_(std::move(names)) {}

  [[nodiscard]] int64_t width() const override { return array_.view.cols(); }
  [[nodiscard]] const Names& names() const override { return names_; }
  [[nodiscard]] int64_t allocated() const override { return array_.storage.allocated; }
  [[nodiscard]] std::string describe_row(int64_t row) const override { return "row " + std::to_string(row); }

  Columns default_columns(const Columns& taken) override {
    Columns columns;
    if (taken.empty()) return columns;
    for (int64_t column = 0; column < width(); ++column) {
      if (std::find(taken.begin(), taken.end(), column) == taken.end()) columns.push_back(column);
    }
    if (columns.empty()) throw InvalidInput("has no column besides those that another input takes");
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
      result.view = {all.rows() == 0 ? all.data() : element(0, columns[0]),
                     all.type(),
                     all.rows(),
                     count,
                     all.row_stride_bytes(),
                     all.col_stride_bytes() * step};
      return result;
    }
    const int64_t size = element_size(all.type());
    GrowingBuffer buffer(memory_limit);
    char* copy = buffer.extend(static_cast<size_t>(all.rows() * count * size));
    for (int64_t row = 0; row < all.rows(); ++row) {
      for (const int64_t column : columns) copy = std::copy_n(element(row, column), size, copy);
    }
    result.storage = buffer.release();
    result.view = {result.storage.view.data(), all.type(), all.rows(), count, count * size, size};
    return result;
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

 private:
  [[nodiscard]] const char* element(int64_t row, int64_t column) const {
    const MatrixView& view = array_.view;
    return static_cast<const char*>(view.data()) + row * view.row_stride_bytes() + column * view.col_stride_bytes();
  }

  [[nodiscard]] std::optional<int64_t> label_at(int64_t row, int64_t column, Gaps gaps) const {
    const ElementType type = array_.view.type();
    const char* at = element(row, column);
    if (type == ElementType::int64 || (type == ElementType::uint64 && load<int64_t>(at) >= 0)) return load<int64_t>(at);
    const double value = load_double(type, at);
    if (std::isnan(value) && gaps == Gaps::allow) return std::nullopt;
    if (value == std::trunc(value) && value >= -0x1p63 && value < 0x1p63) return static_cast<int64_t>(value);
    throw InvalidInput(describe_row(row) + (width() > 1 ? ", " + describe_column(column) : "") +
                       " is not a whole number that int64 holds, so it is no label");
  }

  Array array_;
  Names names_;
};

class TextsSource final : public Source {
 public:
  explicit TextsSource(Names texts) : texts_(std::move(texts)) {}

  [[nodiscard]] int64_t width() const override { return 1; }
  [[nodiscard]] const Names& names() const override { return no_names_; }
  [[nodiscard]] int64_t allocated() const override { return std::ssize(texts_) * int64_t{sizeof(std::string)}; }
  [[nodiscard]] std::string describe_row(int64_t row) const override { return "row " + std::to_string(row); }
  Columns default_columns(const Columns& /*taken*/) override { return {}; }

  Array numbers(const Columns& /*columns*/, Gaps /*gaps*/, int64_t /*memory_limit*/) override {
    throw InvalidInput("holds text; save it as bool, integers, float16, float32 or float64");
  }

  Labels labels(int64_t /*column*/, Gaps gaps, int64_t /*rows*/) override {
    std::set<std::string> distinct(texts_.begin(), texts_.end());
    distinct.erase("");
    Labels labels{.texts = Names(distinct.begin(), distinct.end())};
    for (const std::string& text : texts_) {
      const int64_t row = std::ssize(labels.values);
      if (text.empty() && gaps == Gaps::refuse) throw InvalidInput(describe_row(row) + " is empty");
      if (text.empty()) labels.gaps.push_back(row);
      labels.values.push_back(std::lower_bound(labels.texts.begin(), labels.texts.end(), text) - labels.texts.begin());
    }
    return labels;
  }

 private:
  Names texts_;
  Names no_names_;
};

}  // namespace

std::unique_ptr<Source> texts_source(Names texts) { return std::make_unique<TextsSource>(std::move(texts)); }

std::unique_ptr<Source> array_source(Array array, Names names) {
  // The file's size bounds the columns of any other array.
  if (array.view.rows() == 0 && array.view.cols() > max_table_columns) {
    throw InvalidInput("the header claims " + std::to_string(array.view.cols()) + " columns, but there are no rows");
  }
  return std::make_unique<ArraySource>(std::move(array), std::move(names));
}

}  // namespace nearkit::io
