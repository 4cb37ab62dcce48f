// The rows are sorted by label and cut into stretches that each lie within one cluster. Each stretch in turn is
// measured against those after it, so a pair is measured once, and a row keeps three numbers however many clusters
// there are. Small stretches take their turns together, as a band.
#include "jobs/silhouette/silhouette.h"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/checks.h"
#include "data/distances.h"
#include "data/memory.h"
#include "jobs/blocks/gather.h"
#include "jobs/silhouette/sparse_differences.h"
#include "kernels/panels.h"

namespace nearkit {
namespace detail {
namespace {

/// These two decide the order of the sums, so unlike a schedule they may not differ between machines.
constexpr int64_t kStretchRows = 128, kLanes = 8;

struct Stretch {
  int64_t begin, size;
  int64_t cluster_begin, cluster_end;

  [[nodiscard]] int64_t end() const { return begin + size; }
  [[nodiscard]] bool ends_cluster() const { return end() == cluster_end; }
  [[nodiscard]] double cluster_size() const { return static_cast<double>(cluster_end - cluster_begin); }
};

/// Adds each distance to its element of `sums`, and returns their total. The additions hide behind the square roots.
template <bool takes_roots>
double add_distances(const double* __restrict squares, int64_t count, double* __restrict sums) {
  std::array<double, kLanes> lanes{};
  const auto add = [&](int64_t at, int64_t lane) {
    const double distance = takes_roots ? std::sqrt(squares[at]) : squares[at];
    lanes[lane] += distance;
    sums[at] += distance;
  };
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) add(at + lane, lane);
  }
  for (; at < count; ++at) add(at, 0);
  return count < kLanes ? lanes[0] : std::accumulate(lanes.begin(), lanes.end(), 0.0);
}

class Silhouettes {
 public:
  /// Cluster i has the rows order[offsets[i]] up to, and without, order[offsets[i + 1]].
  Silhouettes(Context& context, const Dataset& data, std::span<const int64_t> order, std::span<const int64_t> offsets)
      : context_(context),
        cols_(data.cols()),
        // Between unit vectors the squared distance is twice the cosine distance, and a factor changes no silhouette.
        add_(data.metric == Metric::l2 ? add_distances<true> : add_distances<false>),
        // At any width, the order of narrow rows is the faster one here, and it is as fixed as the other.
        kernel_(context.target(), ElementType::float64, order_variant(1)),
        own_(order.size()),
        pending_(order.size()),
        nearest_(order.size(), HUGE_VAL),
        tiles_(context),
        scratch_(context) {
    for (size_t cluster = 0; cluster + 1 < offsets.size(); ++cluster) {
      const int64_t first = offsets[cluster], end = offsets[cluster + 1];
      for (int64_t begin = first; begin < end; begin += kStretchRows) {
        stretches_.push_back({begin, std::min(kStretchRows, end - begin), first, end});
      }
    }
    for (size_t at = 0; at < stretches_.size(); ++at) {
      if (stretches_[at].end() - stretches_[bands_.back()].begin > kStretchRows) bands_.push_back(at);
    }
    bands_.push_back(stretches_.size());
    sums_.reserve(std::ssize(stretches_) * kStretchRows);
    data.points.sparse() != nullptr ? bundle(data.points, order) : fetch(data.points, order);
  }

  double mean() {
    double total = 0;
    for (size_t turn = 0; turn + 1 < bands_.size(); ++turn) {
      context_.report({"silhouette", band(turn).front().begin, std::ssize(own_)});
      measure(turn);
      take_sums(turn);
      for (const Stretch& stretch : band(turn)) total += stretch.ends_cluster() ? sum_cluster(stretch) : 0;
    }
    return total / static_cast<double>(own_.size());
  }

 private:
  void fetch(const Rows& points, std::span<const int64_t> order) {
    points_.reserve(std::ssize(order) * cols_);
    RowScratch scratch;
    for (int64_t i = 0; i < std::ssize(order); ++i) points.fetch(order[i], &points_[i * cols_], scratch);
  }

  void bundle(const Rows& points, std::span<const int64_t> order) {
    sparse_.emplace(kernel_, points);
    bundles_.resize(bands_.size() - 1);
    context_.parallel(std::ssize(bundles_), [&](int64_t turn, int) {
      bundles_[turn] = sparse_->bundle(order.first(band(turn).back().end()).subspan(band(turn).front().begin));
    });
  }

  [[nodiscard]] Array rows(int64_t begin, int64_t end) const {
    return Array::matrix(&points_[begin * cols_], end - begin, cols_);
  }

  [[nodiscard]] std::span<const Stretch> band(size_t turn) const {
    return std::span(stretches_).subspan(bands_[turn], bands_[turn + 1] - bands_[turn]);
  }

  /// Measures the rows of this band and the later ones. Each of their stretches gets a part of `sums_`, with the sum of
  /// its distances from each earlier row of this band.
  void measure(size_t turn) {
    const std::span<const Stretch> from = band(turn);
    const int64_t first = from.front().begin, width = from.back().end() - first;
    const Array panels =
        sparse_ ? Array() : pack_float64_panels(rows(first, first + width), kernel_.parameter("panel"), panels_);
    context_.parallel(static_cast<int64_t>(bands_.size() - 1 - turn), [&](int64_t task, int worker) {
      const std::span<const Stretch> to = band(turn + task);
      const int64_t begin = to.front().begin, end = to.back().end();
      double* tile = tiles_[worker].reserve(kStretchRows * kStretchRows);
      sparse_ ? sparse_->measure(bundles_[turn + task], bundles_[turn], tile, width, scratch_[worker])
              : kernel_({rows(begin, end), panels, Array::matrix(tile, end - begin, width)});
      for (const Stretch& stretch : to) {
        double* sums = &sums_[(&stretch - stretches_.data()) * width];
        std::fill_n(sums, width, 0.0);
        for (int64_t row = stretch.begin; row < stretch.end(); ++row) {
          add_row(row, from, tile + (row - begin) * width, sums);
        }
      }
    });
  }

  /// Takes in a row's distances to the stretches of a band, up to its own.
  void add_row(int64_t row, std::span<const Stretch> from, const double* squares, double* sums) {
    double pending = pending_[row], nearest = nearest_[row];
    for (const Stretch& stretch : from) {
      if (stretch.begin > row) break;
      const int64_t offset = stretch.begin - from.front().begin;
      pending += add_(squares + offset, stretch.size, sums + offset);
      if (stretch.ends_cluster() && row >= stretch.cluster_end) {
        nearest = std::min(nearest, std::exchange(pending, 0) / stretch.cluster_size());
      }
    }
    pending_[row] = pending;
    nearest_[row] = nearest;
  }

  void take_sums(size_t turn) {
    const int64_t first = band(turn).front().begin, width = band(turn).back().end() - first;
    std::array<double, kStretchRows> totals{};
    for (size_t at = bands_[turn] + 1; at < stretches_.size(); ++at) {
      const Stretch& to = stretches_[at];
      const int64_t earlier = std::min(width, to.begin - first);
      for (int64_t i = 0; i < earlier; ++i) totals[i] += sums_[static_cast<int64_t>(at) * width + i];
      if (!to.ends_cluster()) continue;
      const int64_t others = std::clamp<int64_t>(to.cluster_begin - first, 0, earlier);
      const double size = to.cluster_size();
      for (int64_t i = 0; i < others; ++i) nearest_[first + i] = std::min(nearest_[first + i], totals[i] / size);
      for (int64_t i = others; i < earlier; ++i) own_[first + i] = totals[i];
      totals = {};
    }
  }

  /// The sum of a cluster's silhouettes.
  [[nodiscard]] double sum_cluster(const Stretch& last) const {
    const double size = last.cluster_size();
    double total = 0;
    for (int64_t row = last.cluster_begin; size > 1 && row < last.cluster_end; ++row) {
      total += silhouette_of((own_[row] + pending_[row]) / (size - 1), nearest_[row]);
    }
    return total;
  }

  Context& context_;
  int64_t cols_;
  decltype(&add_distances<true>) add_;
  Kernel<kernels::DifferenceMatrix> kernel_;
  std::vector<Stretch> stretches_;
  std::vector<size_t> bands_{0};  // The first stretch of each, and last the number of stretches.
  Storage<double> points_, panels_, sums_;
  std::vector<double> own_;      // The sum of the distances to the later stretches of the row's cluster.
  std::vector<double> pending_;  // The same for the stretches so far of the cluster whose turn it is.
  std::vector<double> nearest_;  // The least mean distance to another cluster so far.
  PerWorker<Storage<double>> tiles_;
  std::optional<SparseDifferences> sparse_;
  std::vector<SparseDifferences::Bundles> bundles_;  // Of each band, in place of the points.
  PerWorker<SparseDifferences::Scratch> scratch_;
};

SilhouetteResult score_all(Context& context, const Dataset& data, const GroupResult& groups) {
  // The points, six numbers a row, the panels, and the sums of each stretch.
  const int64_t rows = data.rows(), clusters = std::ssize(groups.labels);
  const bool sparse = data.raw.sparse() != nullptr;
  const int64_t cols = sparse ? SparseDifferences::likely_cols(data.raw) * context.workers() : data.cols();
  const int64_t values = rows * ((sparse ? 3 : 1) * data.raw.stored_cols() + 6) + kStretchRows * (cols + clusters);
  context.require_memory((values + context.workers() * kStretchRows * kStretchRows) * kBytes<double>);
  return {Silhouettes(context, data, groups.order, groups.offsets).mean(), data.rows(), {}, {}};
}

SilhouetteResult score_sample(Context& context, const Dataset& data, const GroupResult& groups,
                              const SilhouetteOptions& options) {
  context.require_memory(data.rows() * kBytes<int32_t>);
  std::vector<int32_t> labels(data.rows());
  const int64_t clusters = std::ssize(groups.labels);
  for (int32_t label = 0; label < clusters; ++label) {
    for (int64_t i = groups.offsets[label]; i < groups.offsets[label + 1]; ++i) labels[groups.order[i]] = label;
  }
  const bool sparse = data.raw.sparse() != nullptr;
  const Rows& rows = sparse ? data.points : data.raw;
  const int64_t cols = sparse ? SparseDifferences::likely_cols(rows) : rows.cols();
  const auto read = [&](int64_t, int64_t) { return LabelledRows::Chunk{rows, labels.data()}; };
  Ranks alone;
  return sampled_silhouette(context, alone, {data.rows(), cols, clusters, data.rows(), read}, options);
}

}  // namespace

static SilhouetteResult silhouette_score(Context& context, const Dataset& data, const VectorView& labels,
                                         const SilhouetteOptions& options) {
  if (options.sample_size < 0) refuse_value("sample_size", options.sample_size, "but must be at least 0");
  check_size("labels", labels, data.rows());
  const GroupResult groups = group_rows(context, labels);

  const int64_t rows = data.rows(), clusters = std::ssize(groups.labels);
  if (clusters < 2 || clusters == rows) {
    refuse("labels", "the ", counted(rows, "row"), " have ", counted(clusters, "label"),
           ", but a silhouette needs at least 2, and fewer than there are rows");
  }
  const bool samples = options.sample_size > 0 && options.sample_size < rows;
  SilhouetteResult result =
      context.finish(samples ? score_sample(context, data, groups, options) : score_all(context, data, groups));
  result.target = context.target().name();
  return result;
}

}  // namespace detail

SilhouetteResult silhouette_score(const MatrixView& data, const VectorView& labels, const SilhouetteOptions& options) {
  using namespace detail;
  Context context(options.execution, "silhouette");
  if (options.metric != Metric::l2 && options.metric != Metric::cosine) refuse("metric", "must be l2 or cosine");
  return silhouette_score(context, named_dataset(context, "data", data, options.metric), labels, options);
}

SilhouetteResult silhouette_score(const SparseView& data, const VectorView& labels, const SilhouetteOptions& options) {
  using namespace detail;
  Context context(options.execution, "silhouette");
  return silhouette_score(context, SparseDataset(context, data, options.metric, {}).dataset(), labels, options);
}

}  // namespace nearkit
