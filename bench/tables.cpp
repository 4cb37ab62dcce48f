// How fast tables of numbers are read, on one thread: the bytes of text a second, detection included.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <random>

#include "io/source.h"
#include "measure.h"

namespace nearkit::bench {
namespace {

struct TableShape {
  const char* name;
  int64_t cols;
  double scale;  ///< The values are multiples of 1 / scale. 0 keeps all their digits.
  char separator = ',';
  char decimal_mark = '.';
};

struct TableText {
  std::string text;
  std::vector<double> values;
  io::Array read;
};

Job prepare(const TableShape& shape) {
  constexpr size_t size = 16'000'000;
  const auto table = std::make_shared<TableText>();
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(0, 255);
  while (table->text.size() < size) {
    for (int64_t col = 0; col < shape.cols; ++col) {
      const double value = shape.scale > 0 ? std::round(uniform(random) * shape.scale) / shape.scale : uniform(random);
      std::array<char, 32> digits{};
      char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
      std::replace(digits.begin(), end, '.', shape.decimal_mark);
      table->text.append(digits.data(), end).push_back(col + 1 < shape.cols ? shape.separator : '\n');
      table->values.push_back(value);
    }
  }
  const auto call = [table] {
    io::InputPath path;
    const auto source = io::open_source({nullptr, table->text}, path, {}, io::no_limit);
    table->read = source->numbers(source->default_columns({}), io::Gaps::refuse, io::no_limit);
  };
  const auto compare = [table] {
    check::Tally tally;
    const MatrixView& view = table->read.view;
    const auto* found = static_cast<const double*>(view.data());
    tally.expect(std::equal(found, found + view.rows() * view.cols(), table->values.begin(), table->values.end()),
                 "values");
    return tally;
  };
  return {call, compare, {check::Unit::bytes, std::ssize(table->text)}};
}

[[maybe_unused]] const bool added = [] {
  for (const TableShape& shape : {TableShape{"full_digits", 32, 0}, TableShape{"four_decimals", 32, 1e4},
                                  TableShape{"decimal_commas", 32, 1e4, ';', ','},
                                  TableShape{"two_decimals_narrow", 3, 100}, TableShape{"bytes", 784, 1}}) {
    add_benchmark(std::string("read/table/") + shape.name, [shape] { return prepare(shape); });
  }
  return true;
}();

}  // namespace
}  // namespace nearkit::bench
