#include "data/sorted_column.h"

#include <numeric>

#include "data/convert.h"

namespace nearkit::detail {
namespace {

/// Rises with the value.
uint64_t key_of(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  return bits ^ (bits >> 63 | INT64_MIN);
}

}  // namespace

/// A radix sort from the lowest byte up, which leaves out the low bits that no value uses.
SortedColumn::SortedColumn(Context& context, const Rows& column)
    : values(column.count() + kRowPadding), rows(column.count()) {
  const int64_t count = column.count();
  convert_rows(column.view(), 0, count, ElementType::float64, values.data());
  std::iota(rows.data(), rows.data() + count, 0);
  uint64_t used = 0;
  for (double& value : std::span(values.data(), count)) used |= std::bit_cast<uint64_t>(value += 0.0);

  Storage<double> dealt_values(count + kRowPadding);
  Storage<int32_t> dealt_rows(count);
  for (int shift = std::countr_zero(used); shift < 64; shift += 8) {
    context.poll();
    std::array<int32_t, 256> next{};
    for (int64_t i = 0; i < count; ++i) ++next[key_of(values[i]) >> shift & 255];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
    for (int64_t i = 0; i < count; ++i) {
      const int32_t place = next[key_of(values[i]) >> shift & 255]++;
      dealt_values[place] = values[i];
      dealt_rows[place] = rows[i];
    }
    std::swap(values, dealt_values);
    std::swap(rows, dealt_rows);
  }
  std::fill_n(&values[count], kRowPadding, 0.0);
}

}  // namespace nearkit::detail
