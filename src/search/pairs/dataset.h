// A dataset on the device, with the pipeline of pairs that every pass of a job shares.
#pragma once

#include <optional>

#include "search/pairs/screen.h"

namespace nearkit::detail {

class DeviceDataset {
 public:
  /// `job` is what the passes need besides. The dataset must outlive this, and may still be unchecked. Its
  /// rows are reachable(). So must
  /// `stream`, which has its rows if it is only their outline.
  DeviceDataset(Context& context, const Dataset& dataset, int64_t most_centers, const Methods& methods,
                const Footprint& job, Stream* stream = nullptr);

  /// Throws as make_dataset does, or returns the range of the points.
  Range check(int64_t first_row = 0);

  /// The first call fixes the frame, so by then the dataset has to be checked, and to have admitted its centers.
  PairScreen& screen();
  /// Before that, spares rows that lie on the device the sample that a frame is otherwise made of.
  void frame_like_centers(const Matrix<double>& centers);

  /// Fills in the distances of the pairs whose lower bounds are within the screen's limits. Under l2 they are between
  /// the points.
  void confirm(const Block& chunk, const Array& centers, Metric metric, const Pairs& pairs);

  /// The same for each row and the center of its label.
  void measure(const Block& chunk, const Array& centers, Metric metric, const Array& labels, const Array& distances);

  const Dataset& host;

 private:
  int64_t most_centers_;
  bool bytes_;
  Stream* stream_;

 public:
  Chunks chunks;
  DeviceRows rows;
  DeviceWeights weights;
  PairList list;

 private:
  void frame_like(const MatrixView& sample);
  Array exact_rows(const Block& chunk, Metric metric) {
    return metric == Metric::l2 ? rows.points(chunk) : rows.raw(chunk);
  }

  std::optional<PairScreen> screen_;
};

}  // namespace nearkit::detail
