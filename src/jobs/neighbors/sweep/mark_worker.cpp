#include "jobs/neighbors/sweep/mark_worker.h"

#include <utility>

namespace nearkit::detail {
namespace {

/// In one call of the kernel, so that their marks stay in the first cache.
constexpr int kMostQueries = 96;

}  // namespace

MarkWorker::MarkWorker(Context& context, NeighborLists& lists, ProjectedInput& projected, const Block& block)
    : context_(context),
      lists_(lists),
      projected_(projected),
      kernel_(context.target(), ElementType::uint8),
      tile_rows_(kernel_.parameter("tile")),
      panel_(kernel_.parameter("panel")),
      block_(block) {
  queries_.load(context_.target(), projected_.base, projected_.packed, projected_.queries, block);
  const int64_t cols = lists_.base().cols();
  points_.reserve(block.size * cols);
  norms_.resize(block.size);
  keys_.resize(block.size);
  limits_.resize(block.size);
  for (int query = 0; query < block.size; ++query) {
    lists_.queries().raw.fetch(block.begin + query, &points_[query * cols], scratch_);
    const auto* values = static_cast<const float*>(projected_.queries.raw.read(block.begin + query, 1, scratch_).data);
    norms_[query] = sum_of_products(values, values, projected_.base.cols());
    renew_limit(query);
  }
}

int64_t MarkWorker::run(RowRange part) {
  // Doubts thin out as the limits tighten, so the first rows may leave several times their share.
  constexpr int64_t kEarlyExcess = 5, kLeastEvidence = 256;
  const auto pays = [&](int64_t done) {
    const int64_t pairs = block_.size * std::min(kEarlyExcess * done, part.count);
    return static_cast<double>(confirmed_ - kLeastEvidence) <= projected_.doubts_per_pair * static_cast<double>(pairs);
  };
  int64_t done = 0;
  while (done < part.count && !lists_.stopped() && (done == 0 || pays(done))) {
    // Runs start short, so that giving up costs little.
    const int64_t panels = std::clamp<int64_t>(done / panel_, 1, kernels::MarkWide::kMostPanels);
    const RowRange rows{part.begin + done, std::min(panels * panel_, part.count - done)};
    for (int first = 0; first < block_.size; first += kMostQueries) {
      list_pairs(first, std::min(kMostQueries, block_.size - first), rows);
    }
    confirm();
    context_.poll();
    done += rows.count;
  }
  projected_.pairs += done * block_.size;
  return done;
}

void MarkWorker::renew_limit(int query) {
  const Tolerance& tolerance = queries_.tolerance(query);
  keys_[query] = lists_.last_key(block_.begin + query);
  limits_[query] = tolerance.limit(tolerance.score_of(projected_.projection.widest_key(norms_[query], keys_[query])));
}

void MarkWorker::list_pairs(int first, int count, RowRange rows) {
  const int64_t padded = round_up(count, tile_rows_);
  uint32_t* marks = marks_.reserve(padded * panel_);
  kernel_({queries_.listed(first, count), projected_.packed.panels().run(rows.begin, rows.count), {0.0F, 0.0F},
           std::span(limits_).subspan(first, count), Array::matrix(marks, padded, panel_)});

  const int shift = std::countr_zero(static_cast<uint32_t>(panel_));
  const bool admits_all = lists_.input().mask.is_full() && !lists_.input().first_own;
  const auto is_marked = [marks](int word) { return marks[word] != 0; };
  for (const int32_t word : list_rows(count * panel_, words_.reserve(padded * panel_), is_marked)) {
    const int query = first + (word >> shift), lane = word & (panel_ - 1);
    for (uint32_t bits = marks[word]; bits != 0; bits &= bits - 1) {
      const int64_t row = rows.begin + int64_t{std::countr_zero(bits)} * panel_ + lane;
      if (row >= rows.begin + rows.count || (!admits_all && !lists_.input().admits(block_.begin + query, row))) continue;
      lists_.base().dataset.raw.prefetch(row, 1);
      pair_rows_.push_back(static_cast<int32_t>(row));
      pair_queries_.push_back(query);
    }
    if (pair_rows_.size() > kMaxBlockRows - kernels::MarkWide::kMostPanels) confirm();
  }
}

/// A query's pairs follow one another.
void MarkWorker::confirm() {
  double* distances = distances_.reserve(kMaxBlockRows);
  lists_.distances()(0, pair_rows_, Array::matrix(points_.data(), block_.size, lists_.base().cols()),
                     pair_queries_.data(), distances, scratch_);
  bool changed = false;
  for (size_t i = 0; i < pair_rows_.size(); ++i) {
    const int query = pair_queries_[i];
    if (distances[i] <= keys_[query]) {
      lists_.add(block_.begin + query, std::array{Neighbor{distances[i], pair_rows_[i]}});
      changed = true;
    }
    const bool is_last = i + 1 == pair_rows_.size() || pair_queries_[i + 1] != query;
    if (is_last && std::exchange(changed, false)) renew_limit(query);
  }
  confirmed_ += std::ssize(pair_rows_);
  pair_rows_.clear();
  pair_queries_.clear();
}

}  // namespace nearkit::detail
