// The two halves of a step of Lloyd's algorithm on the distinct colours. They give what `assign` and `aggregate`
// would, several times as fast, because the colours come in an order that keeps neighbours together.
#pragma once

#include <span>
#include <vector>

#include "jobs/quantize/job.h"
#include "jobs/quantize/space.h"
#include "tree/box.h"

namespace nearkit::detail {

/// The distinct colours as k-means sees them.
struct ColorData {
  const DistinctColors& distinct;
  const Space& space;
  Points points;
};

/// A run of colours lies in a small box, and is compared only with the centers that may be nearest somewhere in it.
class ColorLabeler {
 public:
  ColorLabeler(QuantizeJob& job, const ColorData& data);

  /// Opaque colours choose among the centers from `first_opaque` on, and the others among all. Returns the weighted
  /// sum of the squared distances.
  double label(const Matrix<double>& centers, int64_t first_opaque, std::span<int32_t> labels) const;

 private:
  struct Run {
    int64_t begin = 0, size = 0;
    Box<4> box{};
  };

  void label_runs(const Block& runs, const Matrix<double>& centers, std::span<const int32_t> allowed,
                  std::span<int32_t> labels, double* errors) const;

  QuantizeJob& job_;
  const ColorData& data_;
  Kernel<kernels::NearestColor> nearest_;
  int64_t run_size_;
  std::vector<Run> runs_;
  int64_t first_opaque_run_ = 0;
};

struct ColorMeans {
  Matrix<double> means;  // Zeros where the weight is 0.
  std::vector<double> weights;
};

ColorMeans color_means(QuantizeJob& job, const ColorData& data, std::span<const int32_t> labels, int64_t k);

}  // namespace nearkit::detail
