// The best clusters of sorted values are stretches. The least error of the first j values in m clusters is
//
//     least(m, j) = min over i of least(m - 1, i) + error(i, j),
//
// where the last cluster runs from value i up to j. The best i never falls as j rises, so divide and conquer finds one
// layer m in O(n log n).
//
// An error is built from distances between values, by adding and multiplying terms that are not negative. Nothing
// cancels, whatever the offset, the outliers and the weights. Every number here is part of a fit's bits.
#include "jobs/kmeans/optimal.h"

#include <numeric>

#include "data/sorted_column.h"
#include "jobs/kmeans/seeding/seeding.h"

namespace nearkit::detail {
namespace {

/// Values are scaled to below 2^kTop and weights are raised to kLeastWeight, so that no term leaves float64.
constexpr int kTop = 450;
constexpr double kLeastWeight = 0x1p-1000;

/// Of the starts whose errors are within this factor of the least, the last is taken. It bounds the search for lower j,
/// whose errors may be far below this one's rounding, so it must not lie before the true best.
constexpr double kTie = 1 + 0x1p-44;

/// The way back is kept for every layer if that takes at most this many entries, and otherwise for some.
constexpr int64_t kMostLinks = 1 << 21, kLeastKeptLayers = 2;

int64_t count_parts(int64_t values, int64_t k) {
  return std::min(k, std::max(kMostLinks / values, kLeastKeptLayers) + 2);
}

/// Values that are taken in one by one, each further from a pivot.
class Stretch {
 public:
  /// What the error of joining it to a stretch on the pivot's other side depends on.
  struct Side {
    double error, reach, lightness;  // The reach is from the pivot to the mean, and the lightness is 1 / weight.
  };

  /// `gap` is from the value before, and `distance` from the pivot.
  void add(double gap, double distance, double weight) {
    about_last_ += gap * weight_;
    const double to_mean = about_last_ * lightness_;
    lightness_ = 1 / (weight_ += weight);
    error_ += to_mean * (about_last_ * (weight * lightness_));
    about_pivot_ += distance * weight;
  }

  [[nodiscard]] Side side() const { return {error_, about_pivot_ * lightness_, lightness_}; }

 private:
  double weight_ = 0, lightness_ = 0, error_ = 0;
  double about_last_ = 0, about_pivot_ = 0;  // Sums of weight * distance.
};

class Optimizer {
 public:
  /// For each value: it, its weight, its least error, its side and its link.
  static constexpr int64_t kValueBytes = kBytes<double, double, double, Stretch::Side, int32_t>;

  Optimizer(Context& context, const Dataset& dataset) : context_(context), weights_(dataset.rows()) {
    merge_equal_values(dataset);
    const Range range{std::max(-values_[0], values_[count_ - 1])};
    scale_ = std::ldexp(1.0, std::min(kTop - range.top(), 1000));
    for (double& value : std::span(values_.data(), count_)) value *= scale_;
    least_.reserve(count_ + 1, 0);
    sides_.reserve(count_ + 1);
    links_.reserve(count_ + 1);
  }

  Matrix<double> centers(int64_t k) {
    k_ = k;
    split(0, count_, std::min(k, count_));
    means_.resize(k, means_[0]);
    return {k, 1, std::move(means_)};
  }

 private:
  /// From `first` to `last`, both included.
  struct Span {
    int64_t first, last;
  };

  /// Also leaves out those without weight.
  void merge_equal_values(const Dataset& dataset) {
    SortedColumn sorted(context_, dataset.raw);
    values_ = std::move(sorted.values);
    Storage<double> scratch;
    for (int64_t begin = 0; begin < dataset.rows(); begin += kMaxBlockRows) {
      context_.poll();
      const Indices rows(&sorted.rows[begin], std::min<int64_t>(kMaxBlockRows, dataset.rows() - begin));
      for (int64_t at = begin; const double weight : dataset.weights.gather(0, rows, scratch)) {
        const double value = values_[at++];
        if (weight == 0) continue;
        if (count_ == 0 || value != values_[count_ - 1]) {
          values_[count_] = value;
          weights_[count_++] = 0;
        }
        weights_[count_ - 1] += std::max(weight, kLeastWeight);
      }
    }
  }

  /// It is measured from the heaviest value, which cannot lie far from it.
  [[nodiscard]] double mean_of(int64_t begin, int64_t end) const {
    const double origin = values_[std::max_element(&weights_[begin], weights_.data() + end) - weights_.data()];
    double weight = 0, moment = 0;
    for (int64_t i = begin; i < end; ++i) {
      weight += weights_[i];
      moment += weights_[i] * (values_[i] - origin);
    }
    return std::clamp(origin + moment / weight, values_[begin], values_[end - 1]) / scale_;
  }

  /// Appends the means of the best k clusters of these values.
  void split(int64_t begin, int64_t end, int64_t k) {
    if (k == 1) return means_.push_back(mean_of(begin, end));
    const int64_t parts = count_parts(end - begin, k);
    const std::vector<int64_t> cuts = find_cuts(begin, end, k, parts);
    for (int64_t part = 0; part < parts; ++part) {
      split(cuts[part], cuts[part + 1], k * (part + 1) / parts - k * part / parts);
    }
  }

  /// Cuts the best k clusters into parts, of which part p begins with cluster k p / parts. Returns where each begins,
  /// and last the end. A link says where the best way to a place began its present part.
  std::vector<int64_t> find_cuts(int64_t begin, int64_t end, int64_t k, int64_t parts) {
    const int64_t size = end - begin + 1;
    const Storage<int32_t> kept((parts - 2) * size);
    least_[begin] = 0;
    links_[begin] = 0;
    for (int64_t m = 1, part = 1; m <= k; ++m) {
      if (k == k_) context_.report({"seeding", m - 1, k});
      const Span ends{m == k ? end : begin + m, end - (k - m)};
      extend(ends, {begin + m - 1, m == 1 ? begin : ends.last - 1}, false);
      if (m == k || m != k * part / parts) continue;
      if (part > 1) std::copy(&links_[ends.first], &links_[ends.last] + 1, &kept[(part - 2) * size + m]);
      std::iota(&links_[ends.first], &links_[ends.last] + 1, static_cast<int32_t>(ends.first));
      ++part;
    }
    std::vector<int64_t> cuts(parts + 1, begin);
    cuts[parts] = end;
    cuts[parts - 1] = links_[end];
    for (int64_t part = parts - 1; part > 1; --part) cuts[part - 1] = kept[(part - 2) * size + cuts[part] - begin];
    return cuts;
  }

  /// Takes the last start as the pivot. Each start gets the side from it to the pivot, with its least error added, and
  /// each later place up to `end` the side from the pivot to it.
  void measure_sides(Span starts, int64_t end) {
    const int64_t pivot = starts.last;
    sides_[pivot] = {least_[pivot], 0, HUGE_VAL};
    Stretch below, above;
    for (int64_t i = pivot - 1; i >= starts.first; --i) {
      below.add(values_[i + 1] - values_[i], values_[pivot] - values_[i], weights_[i]);
      sides_[i] = below.side();
      sides_[i].error += least_[i];
    }
    for (int64_t i = pivot; i < end; ++i) {
      above.add(values_[i] - values_[std::max(i - 1, pivot)], values_[i] - values_[pivot], weights_[i]);
      sides_[i + 1] = above.side();
    }
  }

  /// Gives each of these ends one more cluster, whose best start is among `starts`. It works in place, from the last
  /// end down. Once all the starts lie before all the ends, their sides are `measured` for good.
  void extend(Span ends, Span starts, bool measured) {
    if (ends.last - ends.first > kMaxBlockRows) context_.poll();
    const int64_t end = std::midpoint(ends.first, ends.last), last = std::min(starts.last, end - 1);
    if (!measured) {
      measured = starts.last < ends.first;
      measure_sides({starts.first, last}, measured ? ends.last : end);
    }
    const Stretch::Side above = sides_[end];
    double least = HUGE_VAL;
    int64_t best = last;
    for (int64_t start = starts.first; start <= last; ++start) {
      const Stretch::Side& below = sides_[start];
      const double apart = below.reach + above.reach;
      const double error = below.error + above.error + apart * apart / (below.lightness + above.lightness);
      least = std::min(least, error);
      best = error <= least * kTie ? start : best;
    }
    if (end < ends.last) extend({end + 1, ends.last}, {best, starts.last}, measured);
    least_[end] = least;
    links_[end] = links_[best];
    if (end > ends.first) extend({ends.first, end - 1}, {starts.first, best}, measured);
  }

  Context& context_;
  int64_t count_ = 0, k_ = 0;
  double scale_ = 1;
  Storage<double> values_, weights_, least_;
  Storage<Stretch::Side> sides_;
  Storage<int32_t> links_;
  std::vector<double> means_;
};

}  // namespace

int64_t optimal_bytes(int64_t rows, int64_t k) {
  const int64_t links = std::min(k * (rows + 1), std::max(2 * kMostLinks, kLeastKeptLayers * (rows + 1)));
  return rows * (Optimizer::kValueBytes - kSeedingRowBytes) + links * kBytes<int32_t>;
}

Matrix<double> optimal_centers(Context& context, const Dataset& dataset, int64_t k) {
  context.require_memory(optimal_bytes(dataset.rows(), k));
  context.release_memory(optimal_bytes(dataset.rows(), k));
  return Optimizer(context, dataset).centers(k);
}

}  // namespace nearkit::detail
