// A dataset on the device, with the pipeline of pairs that every pass of a job shares.
#pragma once

#include <optional>

#include "search/pairs/screen.h"

namespace nearkit::detail {

class DeviceDataset {
 public:
  /// `job` is what the passes need besides. The dataset may still be unchecked. Its rows are reachable(), or else the
  /// outline of those in `stream` or in `stacked`. All three must outlive this. The centers are for each problem.
  DeviceDataset(Context& context, const Dataset& dataset, int64_t most_centers, const Methods& methods,
                const Footprint& job, Stream* stream = nullptr, const Stack* stacked = nullptr);

  /// Whether a stack fits in one chunk, as it has to.
  static bool holds(const Context& context, const Stack& stacked, int64_t centers, const Methods& methods,
                    const Footprint& job);

  [[nodiscard]] std::span<const Dataset> problems() const {
    return stack != nullptr ? stack->problems : std::span(&host, 1);
  }

  /// Throws as make_dataset does, or returns the range of the points.
  Range check(int64_t first_row = 0);

  /// The first call fixes the frame, so by then the dataset has to be checked, and to have admitted its centers.
  PairScreen& screen();
  /// Before that, spares rows that lie on the device the sample that a frame is otherwise made of. A stack needs it.
  void frame_like_centers(const Matrix<double>& centers);

  /// Fills in the distances of the pairs whose lower bounds are within the screen's limits. Under l2 they are between
  /// the points.
  void confirm(const Block& chunk, const Array& centers, Metric metric, const Pairs& pairs);

  /// The same for each row and the center of its label.
  void measure(const Block& chunk, const Array& centers, Metric metric, const Array& labels, const Array& distances);

  /// 0, 1, ..., and 1, 1, ..., for the rows of a chunk.
  [[nodiscard]] Array all_rows(const Block& chunk) const { return all_rows_.first(chunk.size); }
  [[nodiscard]] Array ones(const Block& chunk) const { return ones_.first(chunk.size); }

  const Dataset& host;
  const Stack* stack;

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
  /// It has an equal part for each problem.
  void frame_like(const MatrixView& sample);
  Array exact_rows(const Block& chunk, Metric metric) {
    return metric == Metric::l2 ? rows.points(chunk) : rows.raw(chunk);
  }

  DeviceArray all_rows_ = chunks.scratch(ElementType::int32), ones_ = chunks.scratch(ElementType::int32);
  std::optional<PairScreen> screen_;
};

}  // namespace nearkit::detail
