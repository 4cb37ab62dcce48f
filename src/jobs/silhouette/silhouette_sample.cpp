// The scored rows lie in the lanes, and all the rows pass by in their order. So each scored row adds up its distances
// to a cluster from left to right, whatever the chunks, threads and ranks.
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "data/distances.h"
#include "data/weights.h"
#include "jobs/silhouette/silhouette.h"
#include "jobs/silhouette/sparse_differences.h"
#include "kernels/panels.h"

namespace nearkit::detail {
namespace {

/// A task measures a group of scored rows against a tile of rows at a time.
constexpr int kLaneRows = 64, kTileRows = 64;

/// The most that the scored rows and their sums take at a time, and the work between two reports.
constexpr int64_t kBatchBytes = 24 << 20, kRoundWork = 1 << 28;

struct Sample {
  std::map<int64_t, double> shares{};  // What each scored row counts for in the mean.
  double copy = 1;                     // The weight that a row leaves out of its own cluster.
};

/// Floyd's algorithm. The standard fixes this generator's numbers, though not those of its distributions.
Sample draw_evenly(int64_t rows, int64_t count, std::mt19937_64& random) {
  Sample sample;
  for (int64_t last = rows - count; last < rows; ++last) {
    const auto row = static_cast<int64_t>(random() % static_cast<uint64_t>(last + 1));
    if (!sample.shares.emplace(row, 1).second) sample.shares.emplace(last, 1);
  }
  return sample;
}

/// One draw from each of `count` equal parts of the total weight. Where that many will do, all the rows with weight.
Sample draw_by_weight(const Weights& weights, int64_t rows, int64_t count, std::mt19937_64& random) {
  Storage<double> scratch;
  const auto for_each_weight = [&](const auto& visit) {
    for (int64_t begin = 0; begin < rows; begin += kMaxBlockRows) {
      const Indices picks = all_rows(std::min<int64_t>(kMaxBlockRows, rows - begin));
      for (int64_t row = begin; const double weight : weights.gather(begin, picks, scratch)) visit(row++, weight);
    }
  };
  Sample sample{.copy = HUGE_VAL};
  double total = 0, passed = 0;
  for_each_weight([&](int64_t row, double weight) {
    if (weight == 0) return;
    total += weight;
    sample.copy = std::min(sample.copy, weight);
    if (count == rows) sample.shares[row] = weight;
  });
  if (count == rows) return sample;
  double part = 0;
  const auto draw = [&] {
    return (part++ + static_cast<double>(random() >> 11) * 0x1p-53) * total / static_cast<double>(count);
  };
  double next = draw();
  for_each_weight([&](int64_t row, double weight) {
    passed += weight;
    while (next < passed) {
      ++sample.shares[row];
      next = draw();
    }
  });
  return sample;
}

template <bool takes_roots>
void add_distances(const double* __restrict squares, double weight, double* __restrict sums) {
  for (int i = 0; i < kLaneRows; ++i) sums[i] += weight * (takes_roots ? std::sqrt(squares[i]) : squares[i]);
}

/// Scores as many rows as have room for their sums.
class Batch {
 public:
  static int64_t group_bytes(const LabelledRows& input) {
    return kLaneRows * (2 * input.cols + input.clusters) * kBytes<double>;
  }
  static int64_t worker_bytes(int64_t cols) { return kTileRows * (2 * cols + kLaneRows) * kBytes<double>; }

  /// The picks rise.
  Batch(Context& context, const LabelledRows& input, const Weights& weights, Metric metric,
        std::span<const int64_t> picks)
      : context_(context),
        input_(input),
        weights_(weights),
        metric_(metric),
        kernel_(context.target(), ElementType::float64, order_variant(1)),
        groups_(ceil_div(std::ssize(picks), kLaneRows)),
        masses_(input.clusters),
        workers_(context) {
    Storage<double> points(std::ssize(groups_) * kLaneRows * input.cols, 0);
    for_each_chunk([&](const Rows& rows, int64_t begin, const int32_t* labels) {
      for (size_t i = labels_.size(); i < picks.size() && picks[i] < begin + rows.count(); ++i) {
        if (rows.sparse() == nullptr) {
          rows.fetch(picks[i] - begin, &points[std::ssize(labels_) * input.cols], workers_[0].rows);
        } else if (i % kLaneRows == 0) {
          const std::span own = picks.subspan(i, std::min<size_t>(kLaneRows, picks.size() - i));
          groups_[i / kLaneRows].bundles = SparseDifferences(kernel_, rows).bundle(own);
        }
        labels_.push_back(labels[picks[i] - begin]);
      }
    });
    for (const double* first = points.data(); Group& group : groups_) {
      group.panels =
          pack_float64_panels(Array::matrix(first, kLaneRows, input.cols), kernel_.parameter("panel"), group.packed);
      group.sums.reserve(input.clusters * kLaneRows, 0);
      first += kLaneRows * input.cols;
    }
  }

  /// Passes all the rows by. `report` is told how many have passed.
  void measure(const std::function<void(int64_t)>& report) {
    const int64_t tile_work = (std::ssize(groups_) + 1) * kLaneRows * kTileRows * (input_.cols + 8);
    const int64_t round_rows = std::min<int64_t>(ceil_div(kRoundWork, tile_work) * kTileRows, kMaxBlockRows);
    Storage<double> scratch;
    for_each_chunk([&](const Rows& rows, int64_t begin, const int32_t* labels) {
      for (int64_t first = 0; first < rows.count(); first += round_rows) {
        report(begin + first);
        const Indices round = all_rows(std::min(round_rows, rows.count() - first));
        const std::span<const double> weights = weights_.gather(begin + first, round, scratch);
        for (const int32_t i : round) masses_[labels[first + i]] += weights[i];
        context_.parallel(std::ssize(groups_), [&](int64_t group, int worker) {
          add(rows, first, labels + first, weights, groups_[group], workers_[worker]);
        });
      }
    });
  }

  [[nodiscard]] double silhouette(int64_t pick, double copy) const {
    const double* sums = &groups_[pick / kLaneRows].sums[pick % kLaneRows];
    const int64_t own = labels_[pick];
    double nearest = HUGE_VAL;
    for (int64_t label = 0; label < input_.clusters; ++label) {
      if (label != own && masses_[label] > 0) nearest = std::min(nearest, sums[label * kLaneRows] / masses_[label]);
    }
    const double others = masses_[own] - copy;
    return others > 0 && nearest < HUGE_VAL ? silhouette_of(sums[own * kLaneRows] / others, nearest) : 0;
  }

 private:
  struct Group {
    Storage<double> packed, sums;  // sums[label][scored row]
    Array panels;
    SparseDifferences::Bundles bundles;  // In place of the panels.
  };

  struct Worker {
    RowScratch rows;
    Storage<double> squares;
    SparseDifferences::Scratch sparse;
  };

  /// Calls visit(the points, the first one's row, the labels).
  void for_each_chunk(const std::function<void(const Rows&, int64_t, const int32_t*)>& visit) const {
    for (int64_t begin = 0; begin < input_.rows; begin += input_.chunk_rows) {
      auto [rows, labels] = input_.read(begin, std::min(input_.chunk_rows, input_.rows - begin));
      if (rows.sparse() == nullptr) {
        rows = Rows(rows.view(), ElementType::float64).on(context_.target());
        if (metric_ == Metric::cosine) rows = rows.unit(context_.target());
      }
      visit(rows, begin, labels);
    }
  }

  void add(const Rows& rows, int64_t begin, const int32_t* labels, std::span<const double> weights, Group& group,
           Worker& worker) const {
    const auto add_row = metric_ == Metric::l2 ? add_distances<true> : add_distances<false>;
    double* squares = worker.squares.reserve(int64_t{kTileRows} * kLaneRows, 0);
    for (int64_t first = 0; first < std::ssize(weights); first += kTileRows) {
      const int64_t count = std::min<int64_t>(kTileRows, std::ssize(weights) - first);
      if (rows.sparse() == nullptr) {
        kernel_({rows.read(begin + first, count, worker.rows), group.panels, Array::matrix(squares, count, kLaneRows)});
      } else {
        std::array<int64_t, kTileRows> tile{};
        std::iota(tile.begin(), tile.end(), begin + first);
        const SparseDifferences sparse(kernel_, rows);
        sparse.measure(sparse.bundle(std::span(tile).first(count)), group.bundles, squares, kLaneRows, worker.sparse);
      }
      for (int64_t i = 0; i < count; ++i) {
        add_row(squares + i * kLaneRows, weights[first + i], &group.sums[int64_t{labels[first + i]} * kLaneRows]);
      }
    }
  }

  Context& context_;
  const LabelledRows& input_;
  const Weights& weights_;
  Metric metric_;
  Kernel<kernels::DifferenceMatrix> kernel_;
  std::vector<Group> groups_;
  std::vector<int32_t> labels_;  // Of the scored rows.
  std::vector<double> masses_;   // Of the clusters.
  PerWorker<Worker> workers_;
};

}  // namespace

SilhouetteResult sampled_silhouette(Context& context, Ranks& ranks, const LabelledRows& input,
                                    const SilhouetteOptions& options) {
  const Weights weights(context, input.weights, input.rows);
  std::mt19937_64 random(options.seed);
  const int64_t wanted = std::min(options.sample_size, input.rows);
  const Sample sample =
      weights.given() ? draw_by_weight(weights, input.rows, wanted, random) : draw_evenly(input.rows, wanted, random);
  std::vector<int64_t> picks;
  picks.reserve(sample.shares.size());
  for (const auto& [row, share] : sample.shares) picks.push_back(row);

  // Every rank makes as many passes, each with a batch of its own.
  const int64_t count = std::ssize(picks), each = ceil_div(count, ranks.size()), bytes = Batch::group_bytes(input);
  context.require_memory(bytes + context.workers() * Batch::worker_bytes(input.cols));
  const int64_t groups = 1 + std::min(context.optional_room(), kBatchBytes) / bytes;
  const int64_t step = std::min(each, std::ranges::min(ranks.gather(groups)) * kLaneRows);
  const int64_t passes = ceil_div(count, step * ranks.size());
  std::vector<double> silhouettes(count);
  for (int64_t pass = 0; pass < passes; ++pass) {
    const int64_t first = std::min((pass * ranks.size() + ranks.rank()) * step, count);
    const std::span own = std::span(picks).subspan(first, std::min(step, count - first));
    Batch batch(context, input, weights, options.metric, own);
    batch.measure(
        [&](int64_t done) { context.report({"silhouette", (pass * input.rows + done) / passes, input.rows}); });
    for (int64_t i = 0; i < std::ssize(own); ++i) silhouettes[first + i] = batch.silhouette(i, sample.copy);
  }
  ranks.overlay(std::span(silhouettes));

  double total = 0, shares = 0;
  for (auto next = silhouettes.begin(); const auto& [row, share] : sample.shares) {
    total += share * *next++;
    shares += share;
  }
  return {total / shares, count, {}, {}};
}

}  // namespace nearkit::detail
