#include "search/host/int16_rows.h"

#include "runtime/tuning.h"

namespace nearkit::detail {

Int16Rows::Int16Rows(Target target, const Frame& frame, const Rows& rows, Layout layout)
    : target_(target),
      frame_(frame),
      rows_(rows),
      layout_(layout),
      count_(rows.count()),
      padded_(padded_rows(count_)),
      pairs_(stored_pairs(rows.cols(), layout)),
      values_(padded_ * pairs_),
      steps_(padded_) {
  std::ranges::fill(steps(count_, padded_ - count_), 0.0F);
  if (layout == Layout::row_major) {
    // Only centers are read past their end, by less than a panel.
    std::fill_n(&values_[count_ * pairs_], (round_up(count_, kGroupMultiple) - count_) * pairs_, 0);
  }
}

Int16Rows::Int16Rows(Context& context, const Frame& frame, const Rows& rows, Indices order)
    : Int16Rows(context.target(), frame, rows, Layout::row_major) {
  PerWorker<Scratch> scratch(context);
  context.for_blocks(count_, rows.tile_rows(), [&](const Block& block, int worker) {
    const Indices picks = order.empty() ? all_rows(block.size) : order.subspan(block.begin, block.size);
    encode_row_major(rows.gather(order.empty() ? block.begin : 0, picks, scratch[worker].rows), block.begin,
                     scratch[worker]);
  });
}

void Int16Rows::encode(const Block& block, Scratch& scratch) const {
  if (layout_ == Layout::transposed) return encode_transposed(block, scratch);
  const int64_t step = std::max(rows_.tile_rows(), 16);
  for (int64_t begin = block.begin, end = begin + block.size; begin < end; begin += step) {
    encode_row_major(rows_.read(begin, std::min(step, end - begin), scratch.rows), begin, scratch);
  }
}

void Int16Rows::encode_row_major(const Array& rows, int64_t at, Scratch& scratch) const {
  const Kernel<kernels::CenterRows> center(target_, rows.type);
  const Kernel<kernels::QuantizeInt16> quantize(target_, ElementType::float32, "wide");
  const int64_t width = 2 * pairs_, tile_rows = std::clamp<int64_t>(target_.tuning().encoded_values / width, 1, count_);
  float* centered = scratch.centered.reserve(tile_rows * width, 0.0F);
  for (int64_t first = 0; first < rows.rows(); first += tile_rows) {
    const int64_t size = std::min(tile_rows, rows.rows() - first);
    center({rows.part(1, first, size), frame_.centering(rows.type), Array::matrix(centered, size, rows.cols(), width),
            std::span(scratch.norms.reserve(size), size)});
    quantize({Array::matrix(centered, size, width), pairs(at + first, size), steps(at + first, size)});
  }
}

/// The last tile is filled up with whatever rows the scratch held.
void Int16Rows::encode_transposed(const Block& block, Scratch& scratch) const {
  const Kernel<kernels::ToColumns> to_columns(target_, rows_.type(), "float32");
  const Kernel<kernels::QuantizeInt16> quantize(target_, ElementType::float32, "narrow");
  const int64_t tile_rows =
                    round_up(std::min(ceil_div(target_.tuning().encoded_values, 2 * pairs_), count_), kRowPadding),
                stride = tile_rows + 16;
  float* columns = scratch.centered.reserve(2 * pairs_ * stride, 0.0F);
  for (int64_t begin = block.begin, end = begin + block.size; begin < end; begin += tile_rows) {
    const int64_t size = std::min(tile_rows, end - begin), padded = round_up(size, kRowPadding);
    const Array tile = rows_.read(begin, size, scratch.rows);
    to_columns({tile, frame_.centering(tile.type), Array::matrix(columns, rows_.cols(), size, stride)});
    quantize({Array::matrix(columns, 2 * pairs_, padded, stride),
              Array::matrix(&values_[begin], pairs_, padded, padded_), steps(begin, padded)});
  }
}

Array Int16Rows::pairs(int64_t first, int64_t count) const {
  if (layout_ == Layout::row_major) return Array::matrix(&values_[first * pairs_], count, pairs_);
  return {&values_[first], {{pairs_, padded_}, {count, 1}}};
}

Array Int16Rows::integers(int64_t first, int64_t count) const {
  const void* start = pairs(first, count).data;
  if (layout_ == Layout::row_major) return {start, ElementType::int16, {{2 * pairs_}, {count, 2 * pairs_}}};
  return {start, ElementType::int16, {{2 * count}, {pairs_, 2 * padded_}}};
}

}  // namespace nearkit::detail
