// Rounds of k-means++ in float64, on rows of very few columns. If those are sorted by their place, a point reaches only
// a few runs of them. Rounding never reverses an order, so no row's distance is below that of a point which is nearer
// in every column.
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "data/sorted_column.h"
#include "jobs/kmeans/seeding/seed_rounds.h"
#include "runtime/tuning.h"
#include "search/boxes.h"

namespace nearkit::detail {
namespace {

/// The sampler keeps its distances in the sorted order too. All bounds are exact.
class PlacedRounds : public SeedRounds {
 public:
  void begin(const Matrix<double>& seeds) final {
    for (int64_t i = 0; i < seeds.rows; ++i) take_in(&seeds(i, 0), false);
  }

  bool bound(Indices slots, std::span<int64_t> most_saved) final {
    const int parts = count_parts();
    std::ranges::fill(most_saved, 0);
    // With parts enough, a task takes all the candidates, so that they find its rows in cache.
    const int64_t count = std::ssize(slots), together = parts >= 4 * context_.workers() ? count : 1;
    const auto work = [&](int64_t task, int worker) {
      for (int64_t i = task * together; i < (task + 1) * together; ++i) {
        int64_t saved = 0;
        measure(&pool()(slots[i % count], 0), static_cast<int>(i / count), parts, workers_[worker],
                [&](int64_t by_batch) { saved += by_batch; });
        std::atomic_ref(most_saved[i % count]) += saved;
      }
    };
    const int64_t tasks = count * parts / together;
    if (most_parts() > 1 && reached_rows() * count >= 2 * kTaskRows) {
      context_.parallel(tasks, work);
    } else {
      for (int64_t task = 0; task < tasks; ++task) work(task, 0);
    }
    return true;
  }

  void accept(int /*candidate*/, int slot) final { take_in(&pool()(slot, 0), true); }

 protected:
  /// Places in the sorted order.
  struct Run {
    int32_t begin, size;
  };

  /// A task is worth a thread with about this many rows.
  static constexpr int64_t kTaskRows = 2048;

  /// kRowPadding more of the sorted rows can be read. `places` has each of the shard's rows' place among them. If it is
  /// null they keep their order, and a run has to lie within one block. A block has a power of two of rows.
  PlacedRounds(Shard& shard, const MatrixView& sorted, const int32_t* places, int block_rows)
      : SeedRounds(shard, block_rows, places),
        sorted_(sorted),
        weighted_(shard.dataset().weights.given()),
        kernel_(context_.target(), sorted.type()),
        tile_rows_(kernel_.parameter("tile")),
        batch_tiles_(ceil_div(context_.target().tuning().seed_tile_bytes, tile_rows_ * kBytes<double>)),
        blocks_(places != nullptr ? sorted.rows() : 0),
        weights_(weighted_ ? sorted.rows() + kRowPadding : 1, 1.0),
        workers_(context_) {
    context_.for_blocks(sorted.rows(), kMaxBlockRows, [&](const Block& rows, int worker) {
      const int shift = std::countr_zero(static_cast<uint32_t>(block_rows));
      for (int64_t row = rows.begin; places != nullptr && row < rows.begin + rows.size; ++row)
        blocks_[places[row]] = static_cast<int32_t>(row >> shift);
      if (!weighted_) return;
      const auto weights = shard.dataset().weights.gather(rows.begin, all_rows(rows.size), workers_[worker].nearer);
      for (int64_t row = rows.begin; const double weight : weights) {
        weights_[places != nullptr ? places[row] : row] = weight;
        ++row;
      }
    });
  }

  /// A guess, for one point.
  [[nodiscard]] virtual int64_t reached_rows() const { return 4 * sorted_.rows() / (seeds_ + 4); }
  /// The work for a point is cut into at most this many parts, and always into a power of two.
  [[nodiscard]] virtual int most_parts() const = 0;
  /// Appends the runs of one part that the point may bring closer.
  virtual void reach(const double* point, int part, int parts, std::vector<Run>& runs) const = 0;
  /// Follows when the rows of one part have met a new seed, and then when all have.
  virtual void renew_part(const double* /*seed*/, int /*part*/, int /*parts*/) {}
  virtual void renew(const double* /*seed*/, int /*parts*/) {}

 private:
  struct Worker {
    std::vector<Run> runs, tiles;
    Storage<double> nearer;
    std::vector<int64_t> changes;  // To the block totals, which only the calling thread writes at once.
  };

  [[nodiscard]] bool keeps_order() const { return blocks_.capacity() == 0; }

  /// The reach of a point is far from even over the parts, so there are many for each thread. Each also fits in cache.
  [[nodiscard]] int count_parts() const {
    const int64_t for_threads = std::min(reached_rows() / kTaskRows, (seeds_ + 4) * (context_.workers() - 1));
    const int64_t wanted = std::min<int64_t>(std::max(for_threads, reached_rows() / (4 * kTaskRows)), 1024);
    return std::min(static_cast<int>(std::bit_floor(static_cast<uint64_t>(wanted) | 1)), most_parts());
  }

  /// Calls visit(what the point saves) for each batch of the tiles within its reach, which the worker then holds.
  void measure(const double* point, int part, int parts, Worker& worker, const auto& visit) const {
    const int64_t cols = sorted_.cols(), padded = sorted_.rows() + kRowPadding, size = element_size(sorted_.type());
    const auto finish_batch = [&] {
      const int64_t count = std::ssize(worker.tiles);
      int64_t saved = 0;
      kernel_({.rows = Array(sorted_.data(), sorted_.type(),
                             {{cols, sorted_.col_stride_bytes() / size}, {padded, sorted_.row_stride_bytes() / size}}),
               .closest = std::span(sampler_.distances(), padded),
               .weights = std::span(weights_.data(), weighted_ ? padded : 1),
               .tiles = Array::matrix(&worker.tiles[0].begin, count, 2),
               .point = std::span(point, cols),
               .scale = sampler_.scale(),
               .nearer = Array::matrix(worker.nearer.reserve(count * tile_rows_), count, tile_rows_),
               .saved = Array(&saved, {})});
      visit(saved);
      worker.tiles.clear();
    };
    worker.runs.clear();
    reach(point, part, parts, worker.runs);
    for (const Run& run : worker.runs) {
      for (int32_t done = 0; done < run.size; done += tile_rows_) {
        worker.tiles.push_back({run.begin + done, std::min(tile_rows_, run.size - done)});
        if (std::ssize(worker.tiles) == batch_tiles_) finish_batch();
      }
      if (keeps_order() && !worker.tiles.empty()) finish_batch();
    }
    if (!worker.tiles.empty()) finish_batch();
  }

  /// Takes what a tile's rows save off their blocks' totals.
  void deduct(const Run& tile, const double* nearer, int64_t* totals) const {
    const double *closest = sampler_.distances() + tile.begin, scale = sampler_.scale();
    const double* weights = weighted_ ? &weights_[tile.begin] : unit_weights(tile.size).data();
    std::array<int64_t, kRowPadding> saved;
    for (int i = 0; i < tile.size; ++i) saved[i] = saved_weight(closest[i], nearer[i], weights[i], scale);
    for (int i = 0; i < tile.size; ++i) totals[blocks_[tile.begin + i]] -= saved[i];
  }

  /// The sampler's scale suits only the seeds that are `counted`.
  void take_in(const double* seed, bool counted) {
    // Several parts also have their changes to all the blocks to merge.
    const int parts = reached_rows() > 8 * sampler_.blocks() ? count_parts() : 1;
    const std::span<int64_t> totals = sampler_.block_totals();
    context_.parallel(parts, [&](int64_t part, int index) {
      Worker& worker = workers_[index];
      if (counted && index > 0) worker.changes.resize(totals.size());
      int64_t* changes = index > 0 ? worker.changes.data() : totals.data();
      measure(seed, static_cast<int>(part), parts, worker, [&](int64_t saved) {
        if (counted && keeps_order()) changes[worker.tiles[0].begin / sampler_.block_rows()] -= saved;
        for (const double* nearer = worker.nearer.data(); const Run& tile : worker.tiles) {
          if (counted && !keeps_order()) deduct(tile, nearer, changes);
          std::copy_n(nearer, tile.size, sampler_.distances() + tile.begin);
          nearer += tile_rows_;
        }
      });
      renew_part(seed, static_cast<int>(part), parts);
    });
    if (counted && parts > 1) merge_changes(totals);
    renew(seed, parts);
    ++seeds_;
  }

  void merge_changes(std::span<int64_t> totals) {
    context_.for_blocks(std::ssize(totals), std::max(16384 / workers_.size(), 64), [&](const Block& some, int) {
      for (int index = 1; index < workers_.size(); ++index) {
        if (workers_[index].changes.empty()) continue;
        int64_t *change = &workers_[index].changes[some.begin], *total = &totals[some.begin];
        for (int i = 0; i < some.size; ++i) total[i] += std::exchange(change[i], 0);
      }
    });
  }

  MatrixView sorted_;
  bool weighted_;
  Kernel<kernels::TileSavings> kernel_;
  int32_t tile_rows_;
  int64_t batch_tiles_, seeds_ = 0;
  Storage<int32_t> blocks_;  // For each place, its row's block in the sampler.
  Storage<double> weights_;
  PerWorker<Worker> workers_;
};

/// A point reaches the boxes that hold a row which is further from its nearest seed than the box is from the point. A
/// part is a subtree.
class BoxRounds final : public PlacedRounds {
 public:
  BoxRounds(Shard& shard, const Boxes& boxes, int block_rows)
      : PlacedRounds(shard, boxes.dataset().raw.view(), boxes.places(), block_rows),
        boxes_(boxes),
        cols_(shard.dataset().cols()),
        farthest_(2 * int64_t{boxes.leaves()}, HUGE_VAL) {}

 private:
  [[nodiscard]] int most_parts() const override { return boxes_.leaves(); }

  [[nodiscard]] bool reaches(const double* point, int32_t node) const {
    const auto& box = boxes_.box(node);
    double distance = 0;
    for (int col = 0; col < cols_; ++col) {
      const double gap = std::clamp(point[col], box.low[col], std::max(box.low[col], box.high[col])) - point[col];
      distance += gap * gap;
    }
    return distance < farthest_[node];
  }

  void list_leaves(const double* point, int32_t node, std::vector<Run>& runs) const {
    for (; node < boxes_.leaves(); node = 2 * node + 1) {
      if (reaches(point, 2 * node)) list_leaves(point, 2 * node, runs);
      if (!reaches(point, 2 * node + 1)) return;
    }
    const auto [begin, end] = boxes_.rows_of(node);
    if (runs.empty() || runs.back().begin + runs.back().size != begin) runs.push_back({begin, 0});
    runs.back().size += end - begin;
  }

  void reach(const double* point, int part, int parts, std::vector<Run>& runs) const override {
    if (reaches(point, parts + part)) list_leaves(point, parts + part, runs);
  }

  void renew_node(const double* seed, int32_t node) {
    const auto [begin, end] = boxes_.rows_of(node);
    if (begin < end && !reaches(seed, node)) return;
    if (begin == end || node >= boxes_.leaves()) {
      const double* closest = sampler_.distances();
      farthest_[node] =
          std::reduce(closest + begin, closest + end, 0.0, [](double a, double b) { return std::max(a, b); });
      return;
    }
    renew_node(seed, 2 * node);
    renew_node(seed, 2 * node + 1);
    farthest_[node] = std::max(farthest_[2 * int64_t{node}], farthest_[2 * node + 1]);
  }

  void renew_part(const double* seed, int part, int parts) override { renew_node(seed, parts + part); }

  void renew(const double* /*seed*/, int parts) override {
    for (int64_t node = parts - 1; node > 0; --node)
      farthest_[node] = std::max(farthest_[2 * node], farthest_[2 * node + 1]);
  }

  const Boxes& boxes_;
  int64_t cols_;
  Storage<double> farthest_;  // The largest of the sampler's distances in each node.
};

/// A point reaches the rows between the seeds on either side of it.
class SortedRounds final : public PlacedRounds {
 public:
  SortedRounds(Shard& shard, const SortedColumn& sorted, Storage<int32_t> places)
      : PlacedRounds(shard, MatrixView(sorted.values.data(), shard.dataset().rows(), 1), places.data(), kBlockRows),
        values_(sorted.values.data(), shard.dataset().rows()),
        places_(std::move(places)),
        cuts_{0, static_cast<int32_t>(values_.size())} {}

 private:
  /// A draw passes over a whole block of the sampler.
  static constexpr int kBlockRows = 32;

  [[nodiscard]] int most_parts() const override { return 1; }

  [[nodiscard]] int64_t seeds_below(double point) const {
    return std::ranges::lower_bound(seeds_, point) - seeds_.begin();
  }

  void reach(const double* point, int /*part*/, int /*parts*/, std::vector<Run>& runs) const override {
    const int64_t below = seeds_below(*point);
    runs.push_back({cuts_[below], cuts_[below + 1] - cuts_[below]});
  }

  void renew(const double* seed, int /*parts*/) override {
    const int64_t below = seeds_below(*seed);
    const auto cut = static_cast<int32_t>(std::ranges::lower_bound(values_, *seed) - values_.begin());
    seeds_.insert(seeds_.begin() + below, *seed);
    cuts_.insert(cuts_.begin() + below + 1, cut);
  }

  std::span<const double> values_;
  Storage<int32_t> places_;
  std::vector<double> seeds_;  // They rise.
  std::vector<int32_t> cuts_;  // 0, the place of each seed, and the end.
};

/// A point reaches every row. That serves for a few seeds, which repay neither sorting nor a screen.
class UnsortedRounds final : public PlacedRounds {
 public:
  UnsortedRounds(Shard& shard, const MatrixView& points, Storage<std::byte> copy)
      : PlacedRounds(shard, points, nullptr, kBlockRows), copy_(std::move(copy)) {}
  ~UnsortedRounds() override { context_.release_memory(copy_.capacity()); }

 private:
  static constexpr int kBlockRows = 1024;

  [[nodiscard]] int64_t reached_rows() const override { return sampler_.rows(); }
  [[nodiscard]] int most_parts() const override { return 1024; }

  void reach(const double* /*point*/, int part, int parts, std::vector<Run>& runs) const override {
    for (int64_t i = sampler_.blocks() * part / parts; i < sampler_.blocks() * (part + 1) / parts; ++i) {
      const Block block = block_at(i, sampler_.rows(), kBlockRows);
      runs.push_back({static_cast<int32_t>(block.begin), block.size});
    }
  }

  Storage<std::byte> copy_;
};

}  // namespace

std::unique_ptr<SeedRounds> unsorted_rounds(Shard& shard) {
  Context& context = shard.context();
  const Rows& points = shard.dataset().points;
  const ElementType type = std::max(points.type(), ElementType::float32);
  const int64_t cols = points.cols(), size = element_size(type), stride = points.count() + kRowPadding;
  if (cols > kMostBoxCols || stride > INT32_MAX / kMostBoxCols || !context.optional_memory(cols * stride * size))
    return nullptr;
  // Column by column, which spares each round the shuffles.
  Storage<std::byte> copy(cols * stride * size);
  for (int64_t col = 0; col < cols; ++col)
    std::fill_n(&copy[(col * stride + points.count()) * size], kRowPadding * size, std::byte{0});
  const Kernel<kernels::ToColumns> to_columns(context.target(), points.type(),
                                              type == ElementType::float64 ? "float64" : "float32");
  constexpr std::array<double, kMostBoxCols> kOrigin{};  // All bits zero, which is 0 in float32 too.
  PerWorker<RowScratch> scratch(context);
  context.for_blocks(points.count(), kMaxBlockRows, [&](const Block& block, int worker) {
    to_columns({points.read(block.begin, block.size, scratch[worker]),
                kernels::no_centering({kOrigin.data(), type, {{cols}}}),
                Array(&copy[block.begin * size], type, {{block.size}, {cols, stride}})});
  });
  const MatrixView view(copy.data(), type, points.count(), cols, size, stride * size);
  return std::make_unique<UnsortedRounds>(shard, view, std::move(copy));
}

std::unique_ptr<SeedRounds> box_rounds(Shard& shard, const Boxes& boxes, int64_t k) {
  // A draw picks a block's distances from all over memory, and a round adds up the blocks.
  const int64_t block_rows = std::clamp<int64_t>(shard.dataset().rows() / (8 * k), 64, kMaxBlockRows);
  return std::make_unique<BoxRounds>(shard, boxes, static_cast<int>(std::bit_floor(static_cast<uint64_t>(block_rows))));
}

std::unique_ptr<SeedRounds> sorted_rounds(Shard& shard, const SortedColumn& sorted) {
  Storage<int32_t> places(shard.dataset().rows());
  for (int32_t place = 0; place < shard.dataset().rows(); ++place) places[sorted.rows[place]] = place;
  return std::make_unique<SortedRounds>(shard, sorted, std::move(places));
}

}  // namespace nearkit::detail
