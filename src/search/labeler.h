// Labels every row with its nearest center, once or again and again as the centers move.
#pragma once

#include <optional>

#include "search/host/bounds.h"

namespace nearkit::detail {

class Labeler {
 public:
  /// `centers` are the first ones, which decide the groups. Bounds are kept only for `repeated` labelling.
  Labeler(Context& context, const Dataset& dataset, Cascade& cascade, const Methods& methods,
          const Matrix<double>& centers, bool repeated);

  /// Takes the centers' squared movements since the last call, and nothing on the first. `labelled` is called for
  /// each block as soon as its labels are final.
  WorkCounts relabel(const Matrix<double>& centers, std::span<const double> squared_shifts,
                     const std::function<void(const Block&, int worker)>& labelled = {});

  [[nodiscard]] const int32_t* labels() const { return labels_.data(); }
  std::vector<int32_t> take_labels();

 private:
  struct Worker {
    CenterSearch search;
    Storage<float> bounds;
  };

  Context& context_;
  const Dataset& dataset_;
  Cascade& cascade_;
  Distances distances_;
  Groups groups_;
  OptionalClaim bounds_claim_{context_};
  std::optional<CarriedBounds> bounds_;
  bool bounds_forced_, by_prefix_ = false;
  int idle_passes_ = 0;
  std::vector<int32_t> labels_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
