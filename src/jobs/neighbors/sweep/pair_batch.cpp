#include "jobs/neighbors/sweep/pair_batch.h"

namespace nearkit::detail {

void PairBatch::add(int64_t query, Indices positions) {
  if (positions.empty()) return;
  queries_.push_back({query, pairs(), pairs(), pairs() + std::ssize(positions)});
  positions_.insert(positions_.end(), positions.begin(), positions.end());
}

void PairBatch::confirm(NeighborLists& lists, int64_t begin, NeighborLists::Scratch& scratch) {
  if (queries_.empty()) return;
  measure(lists, begin, scratch.rows);
  for (const Query& query : queries_) {
    const Indices own = Indices(positions_).subspan(query.first, query.end - query.first);
    lists.add(query.index, lists.measure(query.index, begin, own, scratch, &distances_[query.first]));
  }
  queries_.clear();
  positions_.clear();
}

void PairBatch::measure(const NeighborLists& lists, int64_t begin, RowScratch& scratch) {
  const int64_t cols = lists.base().cols(), count = std::ssize(queries_);
  double *values = values_.reserve(count * cols), *distances = distances_.reserve(pairs());
  for (int64_t i = 0; i < count; ++i) lists.queries().raw.fetch(queries_[i].index, values + i * cols, scratch);

  constexpr size_t kPairsInCall = 512;
  std::array<int32_t, kPairsInCall> rows{}, labels{}, places{};
  std::array<double, kPairsInCall> found{};
  size_t size = 0;
  const auto call = [&] {
    lists.distances()(begin, Indices(rows).first(size), Array::matrix(values, count, cols), labels.data(), found.data(),
                      scratch);
    for (size_t i = 0; i < size; ++i) distances[places[i]] = found[i];
    size = 0;
  };
  // So many rows stay in cache while all the queries pass by.
  const int64_t step = 8 * int64_t{lists.base().dataset.raw.tile_rows()};
  for (int64_t end = step, left = pairs(); left > 0; end += step) {
    for (int32_t label = 0; label < count; ++label) {
      for (Query& query = queries_[label]; query.next < query.end && positions_[query.next] < end; --left) {
        rows[size] = positions_[query.next];
        labels[size] = label;
        places[size] = static_cast<int32_t>(query.next++);
        if (++size == kPairsInCall) call();
      }
    }
  }
  call();
}

}  // namespace nearkit::detail
