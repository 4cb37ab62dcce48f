#include "jobs/neighbors/sweep/mark_worker.h"

#include <utility>

namespace nearkit::detail {

MarkWorker::MarkWorker(Context& context, NeighborLists& lists, ProjectedInput& projected, const Block& block)
    : context_(context), lists_(lists), projected_(projected), tile_(context.target()), block_(block) {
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
    const int64_t wanted = std::clamp<int64_t>(done, tile_.layout().panel, tile_.most_centers());
    const RowRange rows{part.begin + done, std::min(wanted, part.count - done)};
    list_pairs(rows);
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

void MarkWorker::list_pairs(RowRange rows) {
  const bool admits_all = lists_.input().mask.is_full() && !lists_.input().first_own;
  const kernels::PanelRun run = projected_.packed.panels().run(rows.begin, rows.count);
  tile_.for_each(queries_.listed(0, block_.size), limits_, run, rows.count, [&](int query, int position) {
    const int64_t row = rows.begin + position;
    if (!admits_all && !lists_.input().admits(block_.begin + query, row)) return;
    lists_.base().dataset.raw.prefetch(row, 1);
    pair_rows_.push_back(static_cast<int32_t>(row));
    pair_queries_.push_back(query);
    if (pair_rows_.size() == kMaxBlockRows) confirm();
  });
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
