// The kernel finds the digits of the entries of several rows as if they were one dense row. Those are then added to
// their own rows' clusters and columns.
#include "data/sparse/sparse_rows.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

void ClusterSums::add_sparse_rows(int64_t begin, Indices rows, const int32_t* labels, const int32_t* times,
                                  std::span<const double> weights, Accumulators& into, Worker& worker) const {
  constexpr size_t kEntriesAtOnce = 512;
  const ElementType type = in_.rows.type();
  const int64_t limbs = limbs_.count(), size = element_size(type);
  std::vector<std::byte> values;
  std::vector<int64_t> places, repeats;
  for (size_t i = 0; i < rows.size(); ++i) {
    into.counts[labels[i]] += times[i];
    const SparseRows::Row row = in_.rows.sparse()->read(begin + rows[i], type, worker.rows);
    const auto* bytes = static_cast<const std::byte*>(row.values);
    values.insert(values.end(), bytes, bytes + std::ssize(row.columns) * size);
    for (const int32_t col : row.columns) {
      places.push_back(labels[i] * limbs * into.cols + col);
      repeats.push_back(times[i]);
    }
    const bool joins_next = i + 1 < rows.size() && weights[i + 1] == weights[i] && places.size() < kEntriesAtOnce;
    if (joins_next || places.empty()) continue;

    const int64_t count = std::ssize(places);
    const int64_t* digits =
        sum_apart(add_rows_, Array(values.data(), type, {{count}, {1, count}}), weights.subspan(i, 1), worker);
    for (int64_t limb = 0; limb < limbs; ++limb) {
      int64_t* sums = &into.sums[limb * into.cols];
      for (int64_t j = 0; j < count; ++j) sums[places[j]] += repeats[j] * digits[limb * count + j];
    }
    values.clear();
    places.clear();
    repeats.clear();
  }
}

}  // namespace nearkit::detail
