// The exact weighted sum of the rows' distances.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "data/dataset.h"
#include "data/distances.h"
#include "sums/limbs.h"

namespace nearkit::detail {

/// A sum of values that are not negative, on limbs that span all of float64. Any two can be merged.
class ExactSum {
 public:
  /// Adds times * weight * value for the block's rows. Values below 0 count as 0.
  void add(Target target, const Dataset& dataset, const Block& block, const double* values,
           Storage<double>& weight_scratch);
  /// The same for vectors that lie where the target runs, with fewer than 2^28 rows.
  void add(Target target, const Dataset& dataset, const Array& values, const Array& times, const Array& weights);
  void merge(const ExactSum& other);
  /// The merger of every rank's sum.
  [[nodiscard]] ExactSum combined(const SumOverRanks& sum) const;

  /// The sum with the dataset's scaled weights, rounded to nearest.
  [[nodiscard]] double value(const Dataset& dataset) const;

 private:
  static constexpr int kLimbBits = 32, kLimbs = 66;
  __extension__ using Wide = __int128;

  /// The limbs with their carries passed on, so that each has kLimbBits.
  [[nodiscard]] std::array<int64_t, kLimbs> digits() const;

  std::array<Wide, kLimbs> limbs_{};
};

/// The sum of scaled weight * distance, gathered block by block while the rows are in cache.
class InertiaSum {
 public:
  InertiaSum(Context& context, const Dataset& dataset)
      : target_(context.target()),
        dataset_(dataset),
        distances_(target_, dataset.raw, dataset.metric),
        workers_(context) {}

  /// Takes the labels of all the rows. Returns the block's distances, which last until the worker's next call.
  std::span<const double> add(const Block& block, const Matrix<double>& centers, const int32_t* labels, int index);
  void add(const Block& block, const double* distances, int index) {
    workers_[index].sum.add(target_, dataset_, block, distances, workers_[index].weights);
  }
  ExactSum total();

 private:
  struct Worker {
    ExactSum sum;
    RowScratch rows;
    Storage<double> distances, weights;
  };

  Target target_;
  const Dataset& dataset_;
  Distances distances_;
  PerWorker<Worker> workers_;
};

using DistanceVisitor = std::function<void(const Block&, std::span<const double> distances, int worker)>;

/// Shows each block's distances to its labelled centers.
void for_each_distance(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                       const DistanceVisitor& visit);

/// The sum of scaled weight * distance. `distances`, unless null, gets each row's.
ExactSum sum_of_distances(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                          const int32_t* labels, double* distances = nullptr);

/// Its value in the caller's units. Throws when it overflows.
double unscale_inertia(const Dataset& dataset, double scaled);

/// The sum of the scaled weights, over all ranks.
double total_weight(Context& context, const Dataset& dataset, const SumOverRanks& sum);

}  // namespace nearkit::detail
