// A sweep for a few queries under cosine, which would not repay dividing the base's rows by their lengths and packing
// them. It multiplies the rows as they are.
#include "jobs/neighbors/sweep/products.h"
#include "jobs/neighbors/sweep/sweep.h"

namespace nearkit::detail {

bool suits_cosine_sweep(const Context& context, const NeighborLists& lists) {
  // Each block's rows are merged into the lists, which takes long for many neighbours.
  constexpr int64_t kMostQueries = 128, kMostNeighbors = 64;
  const Base& base = lists.base();
  const int64_t queries = lists.queries().rows(), workers = ceil_div(base.rows(), ScoreTile::kMostQueries);
  const int64_t held =
      round_up(queries, kRowPadding) + ScoreTile::kMostQueries * std::min<int64_t>(context.workers(), workers);
  if (base.metric() != Metric::cosine || queries > kMostQueries || lists.k() > kMostNeighbors || base.has_holes ||
      2 * lists.input().mask.count() < base.rows() ||
      !context.fits(held * (base.cols() + kMostQueries) * kBytes<double>)) {
    return false;
  }
  // Rows that all point one way can only be told apart once they are centered.
  double square = 0;
  for (int64_t col = 0; col < base.cols(); ++col) square += std::pow(base.frame.unscaled_origin(col), 2);
  return 1 - square > 256 * base.frame.slack();
}

void cosine_sweep(Context& context, NeighborLists& lists) {
  const Base& base = lists.base();
  const Frame identity = base.frame.identity();
  const int64_t queries = lists.queries().rows();
  PerWorker<NeighborLists::Scratch> scratch(context);
  const auto confirm = [&](const Products& products, int worker) {
    const Block& block = products.block;
    // A row that may have been clamped, or whose squares underflow, has no length. It fails no comparison.
    std::array<float, ScoreTile::kMostQueries> lengths{};
    for (int i = 0; i < block.size; ++i) {
      const float norm = products.norms[i];
      lengths[i] = norm > 0x1p-80F && norm < 0x1p99F ? std::sqrt(norm) : NAN;
    }
    std::array<int32_t, ScoreTile::kMostQueries> near{};
    for (int64_t query = 0; query < queries; ++query) {
      const auto least = static_cast<float>(std::max(1 - lists.last_key(query), -2.0) - base.frame.slack());
      size_t count = 0;
      for (int i = 0; i < block.size; ++i) {
        if (products(i, query) < least * lengths[i]) continue;
        if (lists.input().admits(query, block.begin + i)) near[count++] = i;
      }
      if (count > 0) lists.confirm(query, block.begin, Indices(near).first(count), scratch[worker]);
    }
    lists.count_pairs(block.size * queries);
    if (worker == 0) lists.report(context);
  };
  multiply(context, {identity, base.dataset.raw}, {identity, lists.queries().points}, confirm);
}

}  // namespace nearkit::detail
