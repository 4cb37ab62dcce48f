// All the float32 products of many rows and a few others. Only the few are packed.
#pragma once

#include "jobs/neighbors/sweep/score_tile.h"

namespace nearkit::detail {

/// Of a block of the rows.
struct Products {
  Block block;
  Array scores;
  const float* norms;  // The rows' squared lengths.

  /// Without the norms, a score is -2 times the product.
  [[nodiscard]] float operator()(int64_t row, int64_t other) const {
    return static_cast<const float*>(scores.data)[row * scores.cols() + other] * -0.5F;
  }
};

struct FramedRows {
  const Frame& frame;
  const Rows& rows;
};

/// Calls take(products, worker) for each block of the many.
template <class Take>
void multiply(Context& context, const FramedRows& many, const FramedRows& few, const Take& take) {
  constexpr ElementType kType = ElementType::float32;
  const Target target = context.target();
  const int64_t cols = many.rows.cols(), row_bytes = EncodedRows::padded_cols(cols) * kBytes<float>;
  Panels panels;
  panels.reset(PackedBase::layout(target, kType), few.rows.count(), cols, 0, 0);
  Encoder(target, few.frame, few.rows).pack(context, 0, few.rows.count(), {}, panels);

  struct Worker {
    std::optional<ScoreTile> tile;
    EncodedRows encoded;
    Encoder::Scratch scratch;
  };
  PerWorker<Worker> workers(context);
  const Encoder encoder(target, many.frame, many.rows);
  context.for_blocks(many.rows.count(), ScoreTile::kMostQueries, [&](const Block& block, int worker) {
    auto& [tile, encoded, scratch] = workers[worker];
    if (!tile) tile.emplace(target, kType);
    encoded.reserve(block.size, row_bytes);
    encoder.encode(kType, block.begin, all_rows(block.size), encoded, 0, scratch);
    tile->compute(encoded.listed(kType, cols, 0, block.size, all_rows(block.size)), panels.run(0, few.rows.count()));
    take(Products{block, tile->scores(), encoded.norms.data()}, worker);
  });
}

}  // namespace nearkit::detail
