#include "search/host/wide_rows.h"

namespace nearkit::detail {

WideRows::WideRows(Context& context, const Dataset& dataset, const Frame& frame, ElementType type, bool reused)
    : claim_(context),
      points_(dataset.points),
      type_(type),
      padded_(EncodedRows::padded_cols(dataset.cols())),
      zero_(padded_, 128),
      encoder_(context.target(), frame, points_),
      workers_(context) {
  if (type != ElementType::uint8) return;
  const int64_t rows = points_.count();
  const int block_rows = points_.tile_rows();
  if (points_.type() == ElementType::uint8 && claim_.add(rows * kBytes<float>)) {
    source_ = Source::own_bytes;
    for (int64_t col = 0; col < points_.cols(); ++col) zero_[col] = static_cast<int32_t>(frame.unscaled_origin(col));
    stored_.norms.reserve(rows);
    stored_.steps.reserve(kMaxBlockRows, static_cast<float>(frame.scale()));
    stored_.residuals.reserve(kMaxBlockRows, 0.0F);
    context.for_blocks(rows, block_rows, [&](const Block& block, int worker) {
      encoder_.to_norms(block.begin, all_rows(block.size), &stored_.norms[block.begin], workers_[worker].scratch);
    });
  } else if (reused && claim_.add(rows * EncodedRows::row_bytes(points_.cols(), type))) {
    source_ = Source::stored_bytes;
    stored_.values.reserve(rows * padded_);
    stored_.reserve_terms(rows);
    context.for_blocks(rows, std::min(8 * block_rows, kMaxBlockRows), [&](const Block& block, int worker) {
      encoder_.encode(type, block.begin, all_rows(block.size), stored_, block.begin, workers_[worker].scratch);
    });
  }
}

Array WideRows::own_bytes(const Block& block, Worker& worker) const {
  // The kernels read whole groups of four columns. What lies behind a row meets zeros in the centers, but it has
  // to be readable.
  const int64_t cols = points_.cols();
  const bool readable =
      cols % 4 == 0 || (points_.view().row_stride_bytes() == cols && block.begin + block.size + 4 <= points_.count());
  Array rows = readable ? points_.read(block.begin, block.size, worker.scratch.rows)
                        : points_.copy(block.begin, block.size, worker.scratch.rows);
  rows.dims[0].extent = round_up(cols, 4);
  return rows;
}

WideBlock WideRows::encode(const Block& block, Indices rows, Worker& worker) const {
  const int64_t count = std::ssize(rows);
  EncodedRows& fresh = worker.fresh;
  fresh.reserve(block.size, padded_ * element_size(type_));
  encoder_.encode(type_, block.begin, rows, fresh, 0, worker.scratch);
  int32_t* slots = count == block.size ? nullptr : worker.slots.reserve(block.size);
  for (int32_t i = 0; slots != nullptr && i < count; ++i) slots[rows[i]] = i;
  return {fresh.listed(type_, points_.cols(), 0, count, {}), slots};
}

WideBlock WideRows::load(const Block& block, Indices rows, int worker) {
  if (source_ == Source::fresh) return encode(block, rows, workers_[worker]);
  if (source_ == Source::stored_bytes) return {stored_.listed(type_, points_.cols(), block.begin, block.size, {})};
  return {{own_bytes(block, workers_[worker]), Indices(), std::span(&stored_.norms[block.begin], block.size),
           std::span(stored_.steps.data(), block.size), std::span(stored_.residuals.data(), block.size)}};
}

}  // namespace nearkit::detail
