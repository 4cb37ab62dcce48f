#include "jobs/neighbors/mask.h"

#include "data/checks.h"
#include "data/convert.h"

namespace nearkit::detail {

Mask::Mask(Context& context, const VectorView& allowed, int64_t rows) : Mask(rows) {
  if (allowed.size() == 0) return;
  if (allowed.size() != rows)
    refuse("allowed", "there are ", allowed.size(), " values, but the base has ", rows, " rows");
  check_shape("allowed", allowed.column());
  const MatrixView view = context.on_host(allowed.column());
  const auto refuse_flag = [](int64_t row, double value) {
    refuse({"allowed", row}, "is ", value, ", but must be 0 or 1");
  };

  flags_ = static_cast<const uint8_t*>(view.data());
  if (view.type() != ElementType::uint8 || view.row_stride_bytes() != 1) {
    context.require_memory(rows);
    converted_ = std::make_shared<const Storage<uint8_t>>(rows);
    flags_ = converted_->data();
    std::array<double, kMaxBlockRows> values;
    for (int64_t begin = 0; begin < rows; begin += kMaxBlockRows) {
      const int64_t count = std::min<int64_t>(kMaxBlockRows, rows - begin);
      convert_rows(view, begin, count, ElementType::float64, values.data());
      for (int64_t i = 0; i < count; ++i) {
        if (values[i] != 0 && values[i] != 1) refuse_flag(begin + i, values[i]);
        (*converted_)[begin + i] = values[i] == 0 ? 0 : 1;
      }
      context.poll();
    }
  }

  // Short sums of bytes, so that a single query does not wait for this loop.
  constexpr int64_t kRun = 240;
  count_ = 0;
  for (int64_t begin = 0; begin < rows; begin += kRun) {
    const std::span run(flags_ + begin, std::min(kRun, rows - begin));
    uint8_t sum = 0, bits = 0;
    for (const uint8_t flag : run) {
      sum += flag;
      bits |= flag;
    }
    if (bits > 1) refuse_flag(&*std::ranges::max_element(run) - flags_, std::ranges::max(run));
    count_ += sum;
  }
}

Mask::Mask(Storage<uint8_t> flags, int64_t rows)
    : rows_(rows),
      count_(std::count(flags.data(), flags.data() + rows, 1)),
      flags_(flags.data()),
      converted_(std::make_shared<const Storage<uint8_t>>(std::move(flags))) {}

Mask Mask::part(int64_t begin, int64_t count) const {
  if (is_full()) return Mask(count);
  Mask some = *this;
  some.flags_ += begin;
  some.rows_ = count;
  some.count_ = std::count(some.flags_, some.flags_ + count, 1);
  return some;
}

int64_t Mask::list(int64_t begin, int64_t end, int64_t most, Vector<int32_t>& positions) const {
  positions.resize(std::min(most, end - begin));
  int64_t row = begin, count = 0;
  for (; row < end && count < most; ++row) {
    positions[count] = static_cast<int32_t>(row - begin);
    count += allows(row) ? 1 : 0;
  }
  positions.resize(count);
  return row;
}

}  // namespace nearkit::detail
