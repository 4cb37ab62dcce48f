// Rounds of k-means++ on rows in boxes. A point is measured only against the boxes that hold a row which is further
// from its nearest seed than the box is from the point.
#include <atomic>
#include <bit>
#include <numeric>

#include "jobs/kmeans/seed_rounds.h"
#include "search/shortlists.h"

namespace nearkit::detail {

namespace {

/// A task is worth a thread with about this many rows.
constexpr int64_t kTaskRows = 8192;

class BoxRounds final : public SeedRounds {
 public:
  BoxRounds(Context& context, const Boxes& boxes, D2Sampler& sampler)
      : context_(context),
        boxes_(boxes),
        dataset_(boxes.dataset()),
        sampler_(sampler),
        origins_(dataset_.rows()),
        closest_(dataset_.rows()),
        farthest_(2 * int64_t{boxes.leaves()}, HUGE_VAL),
        workers_(context) {
    context.for_blocks(dataset_.rows(), 16 * kMaxBlockRows, [&](const Block& block, int) {
      for (int64_t row = block.begin; row < block.begin + block.size; ++row) {
        origins_[boxes.place(row)] = static_cast<int32_t>(row);
        closest_[boxes.place(row)] = sampler.distances()[row];
      }
    });
  }

  void accept(const Matrix<double>& candidates, int winner) override {
    const int32_t roots = subtrees();
    context_.parallel(roots, [&](int64_t task, int worker) {
      const auto root = static_cast<int32_t>(roots + task);
      measure(&candidates(winner, 0), root, worker, [&](const Block& run, const double* distances) {
        for (const int32_t i : nearer_rows(run, distances, worker)) {
          closest_[run.begin + i] = sampler_.distances()[origins_[run.begin + i]] = distances[i];
        }
      });
      renew(&candidates(winner, 0), root);
    });
    for (int64_t node = roots - 1; node > 0; --node)
      farthest_[node] = std::max(farthest_[2 * node], farthest_[2 * node + 1]);
    ++seeds_;
  }

  void refresh(const Block& /*block*/, int /*worker*/) override {}
  void refresh_all(Context& /*context*/, const D2Sampler& /*sampler*/) override {}
  void preview(const Matrix<double>& pool) override { pool_ = pool; }

  /// These bounds are exact. Only the winner's saving is then traced to the sampler's blocks, which costs more.
  bool bound(Indices slots, std::span<int64_t> most_saved) override {
    const int32_t roots = subtrees();
    std::ranges::fill(most_saved, 0);
    context_.parallel(std::ssize(slots) * roots, [&](int64_t task, int worker) {
      int64_t saved = 0;
      measure(&pool_(slots[task / roots], 0), static_cast<int32_t>(roots + task % roots), worker,
              [&](const Block& run, const double* distances) {
                const double *closest = &closest_[run.begin], *weights = weights_of(run, worker);
                for (int i = 0; i < run.size; ++i) saved += saving(closest[i], distances[i], weights[i]);
              });
      std::atomic_ref(most_saved[task / roots]) += saved;
    });
    return true;
  }

  void try_one(const double* candidate, int /*slot*/, std::span<int64_t> totals) override {
    const int32_t roots = subtrees();
    std::ranges::copy(sampler_.block_totals(), totals.begin());
    context_.parallel(roots, [&](int64_t task, int worker) {
      std::vector<int64_t>& saved = workers_[worker].saved;
      saved.assign(totals.size(), 0);
      measure(candidate, static_cast<int32_t>(roots + task), worker, [&](const Block& run, const double* distances) {
        const double* weights = weights_of(run, worker);
        for (const int32_t i : nearer_rows(run, distances, worker)) {
          saved[origins_[run.begin + i] / kSamplerBlockRows] +=
              saving(closest_[run.begin + i], distances[i], weights[i]);
        }
      });
      for (size_t block = 0; block < totals.size(); ++block) {
        if (saved[block] != 0) std::atomic_ref(totals[block]) -= saved[block];
      }
    });
  }

 private:
  struct Worker {
    std::optional<Shortlists> shortlists;
    Storage<int32_t> rows;
    Storage<double> weights;
    std::vector<int64_t> saved;
  };

  /// The nodes of one level, one for each task. A point reaches about one row in as many as there are seeds.
  [[nodiscard]] int32_t subtrees() const {
    const int64_t wanted =
        std::clamp<int64_t>(8 * dataset_.rows() / (seeds_ + 1) / kTaskRows, 1, 8 * int64_t{context_.workers()});
    return std::min(static_cast<int32_t>(std::bit_floor(static_cast<uint64_t>(wanted))), boxes_.leaves());
  }

  [[nodiscard]] int64_t saving(double closest, double distance, double weight) const {
    return sampler_.sampling_weight(closest, weight) - sampler_.sampling_weight(std::min(distance, closest), weight);
  }

  const double* weights_of(const Block& run, int worker) {
    return dataset_.weights.gather(run.begin, all_rows(run.size), workers_[worker].weights).data();
  }

  Indices nearer_rows(const Block& run, const double* distances, int worker) {
    return list_rows(run.size, workers_[worker].rows.reserve(kMaxBlockRows),
                     [=, closest = &closest_[run.begin]](int i) { return distances[i] < closest[i]; });
  }

  /// Rounding never reverses an order, so no row's float64 distance is below that of the box's nearest point.
  [[nodiscard]] bool reaches(const double* point, int32_t node) const {
    const RowBox& box = boxes_.box(node);
    double distance = 0;
    for (int col = 0; col < dataset_.cols(); ++col) {
      const double gap = std::max({box.low[col] - point[col], point[col] - box.high[col], 0.0});
      distance += gap * gap;
    }
    return distance < farthest_[node];
  }

  template <class Visit>
  void for_leaves(const double* point, int32_t node, const Visit& visit) const {
    if (!reaches(point, node)) return;
    if (node >= boxes_.leaves()) return visit(node);
    for_leaves(point, 2 * node, visit);
    for_leaves(point, 2 * node + 1, visit);
  }

  /// Calls visit(run, distances) for the subtree's rows that the point may be nearest to.
  template <class Visit>
  void measure(const double* point, int32_t root, int worker, const Visit& visit) {
    std::optional<Shortlists>& shortlists = workers_[worker].shortlists;
    if (!shortlists) shortlists.emplace(context_.target(), boxes_);
    const auto finish = [&] {
      shortlists->finish(Array::matrix(point, 1, dataset_.cols()),
                         [&](const Block& run, const int32_t*, const double* distances) { visit(run, distances); });
    };
    for_leaves(point, root, [&](int32_t leaf) {
      for (auto [begin, end] = boxes_.rows_of(leaf); begin < end; begin += kMaxBlockRows) {
        shortlists->add({0, begin, std::min(kMaxBlockRows, end - begin)}, zeros(1));
        if (shortlists->full()) finish();
      }
    });
    finish();
  }

  /// Brings `farthest_` up to date wherever this new seed reached.
  void renew(const double* seed, int32_t node) {
    if (!reaches(seed, node)) {
      if (const auto [begin, end] = boxes_.rows_of(node); begin == end) farthest_[node] = 0;
      return;
    }
    if (node >= boxes_.leaves()) {
      const auto [begin, end] = boxes_.rows_of(node);
      farthest_[node] =
          std::reduce(&closest_[begin], &closest_[end], 0.0, [](double a, double b) { return std::max(a, b); });
      return;
    }
    renew(seed, 2 * node);
    renew(seed, 2 * node + 1);
    farthest_[node] = std::max(farthest_[2 * int64_t{node}], farthest_[2 * node + 1]);
  }

  Context& context_;
  const Boxes& boxes_;
  const Dataset& dataset_;
  D2Sampler& sampler_;
  Storage<int32_t> origins_;  // Each row's place in the sampler.
  Storage<double> closest_;   // The sampler's distances, in the order of the boxes.
  Storage<double> farthest_;  // The largest of those in each node.
  Matrix<double> pool_;
  int64_t seeds_ = 0;
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> box_rounds(Context& context, const Boxes& boxes, D2Sampler& sampler) {
  return std::make_unique<BoxRounds>(context, boxes, sampler);
}

}  // namespace nearkit::detail
