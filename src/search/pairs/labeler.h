// Each row's nearest center, by the pipeline of pairs. A row's limit is its distance to the center of its present
// label, and a row with no other center within that keeps it.
#pragma once

#include "search/pairs/dataset.h"

namespace nearkit::detail {

class PairLabeler {
 public:
  static constexpr Footprint kFootprint{.scratch = kBytes<int32_t>};

  /// Is shown a chunk's labels and those before them, each time that some may have changed.
  using Moved = std::function<void(const Array& labels, const Array& previous)>;

  /// Under l2, the distances are between the points.
  PairLabeler(DeviceDataset& data, Metric metric)
      : data_(data), metric_(metric), next_(data.chunks.scratch(ElementType::int32)) {}

  /// Begins a pass with float64 centers, which must outlast it. `points` are the same as the dataset's points would be.
  void set_centers(const Array& centers, const Array& points);

  /// These take an array of Chunks::scratch, and may exchange it for another. They wait to learn how many pairs there
  /// are, which `relabel` returns.
  void label(const Block& chunk, DeviceArray& labels);
  int64_t relabel(const Block& chunk, DeviceArray& labels, const Moved& moved = {});

  /// The same without a wait, for as many rows as `expected` pairs reach. The others keep their labels. The number of
  /// pairs is left in the list's total().
  void try_relabel(const Block& chunk, DeviceArray& labels, int64_t expected, const Moved& moved);

 private:
  void count_pairs(const Block& chunk, const DeviceArray& labels);
  void select(const Block& chunk, const Pairs& pairs, DeviceArray& labels, const Moved& moved);

  DeviceDataset& data_;
  Metric metric_;
  Array centers_;
  DeviceArray next_;
};

/// Labels the chunks in turn by float64 centers of the host. `visit` gets each one's labels, and the device's copy of
/// the centers, which may be `uploaded` already. The dataset was planned with labelling_footprint.
void label_chunks(DeviceDataset& data, const Matrix<double>& centers,
                  const std::function<void(const Block& chunk, const DeviceArray& labels, const Array& centers)>& visit,
                  const DeviceArray* uploaded = nullptr);
Footprint labelling_footprint(const Dataset& dataset, int64_t k);

}  // namespace nearkit::detail
