#include "data/distances.h"
#include "kmeans/seed_rounds.h"

namespace nearkit::detail {
namespace {

class ScreenedRounds final : public SeedRounds {
 public:
  ScreenedRounds(Context& context, const Dataset& dataset, Lottery& lottery, Ladder& ladder)
      : lottery_(lottery),
        dataset_(dataset),
        ladder_(ladder),
        distances_(context.target(), dataset.points, Metric::l2),
        reach_(dataset.rows()),
        closer_(ladder.blocks()),
        workers_(context) {
    ladder.restart();
  }

  void accept(const Matrix<double>& candidates, int winner) override {
    seed_.assign(&candidates(winner, 0), &candidates(winner, 0) + candidates.cols);
    winner_ = 1U << winner;
  }

  void refresh(const Block& block, int index) override {
    Worker& worker = workers_[index];
    Closer& closer = closer_[block.index];
    worker.rows.clear();
    for (size_t i = 0; i < closer.rows.size(); ++i) {
      if ((closer.masks[i] & winner_) != 0) worker.rows.push_back(closer.rows[i]);
    }
    const Picks rows = closer.everything ? all_rows(block.size) : Picks(worker.rows);
    closer = {.everything = false};

    double* exact = worker.exact.reserve(kMaxBlockRows);
    distances_(block.begin, rows, Array::matrix(seed_.data(), 1, dataset_.cols()), zeros(0).data(), exact,
               worker.scratch);
    for (size_t i = 0; i < rows.size(); ++i) {
      lottery_.distances()[block.begin + rows[i]] = exact[i];
      reach_[block.begin + rows[i]] = ladder_.frame().upper(exact[i]);
    }
  }

  void trial(const Matrix<double>& candidates, Matrix<int64_t>& totals) override {
    const Groups groups(candidates.rows);
    ladder_.pass(candidates, groups, [&](Screen& screen, const Block& block, int worker) {
      refresh(block, worker);
      Effort effort{.scanned = block.size * candidates.rows};
      effort.rescanned = list_pairs(screen, block, candidates.rows, worker);
      effort.confirmed = confirm(block, candidates, totals, workers_[worker]);
      return effort;
    });
  }

 private:
  /// The rows of a block that a candidate of the last trial is closer to, and for each a mask of those candidates.
  struct Closer {
    bool everything = true;  // Before the first seed.
    std::vector<int32_t> rows{};
    std::vector<uint32_t> masks{};
  };

  struct Worker {
    Storage<int32_t> positions;
    Storage<float> bounds;
    Storage<double> exact, weights;
    std::vector<int32_t> rows, candidates, several;
    std::vector<uint32_t> masks;
    RowScratch scratch;
  };

  /// Lists the pairs that the screen cannot rule out. A row's pairs follow each other. Returns the pairs rescanned.
  int64_t list_pairs(Screen& screen, const Block& block, int64_t candidates, int index) {
    Worker& worker = workers_[index];
    constexpr int64_t kRoom = kMaxBlockRows + kRowPadding;
    float* bounds = worker.bounds.reserve(3 * kRoom);
    const Nearest found{worker.positions.reserve(kRoom), bounds, bounds + kRoom, bounds + 2 * kRoom};
    screen.load(block, all_rows(block.size), index);
    screen.nearest(all_rows(block.size), 0, found, index);

    const float* reach = &reach_[block.begin];
    worker.rows.clear();
    worker.candidates.clear();
    worker.several.clear();
    const auto add_pair = [&](int32_t row, int32_t candidate) {
      worker.rows.push_back(row);
      worker.candidates.push_back(candidate);
    };
    for (int32_t row = 0; row < block.size; ++row) {
      if (found.lower[row] > reach[row]) continue;
      found.second[row] > reach[row] ? add_pair(row, found.position[row]) : worker.several.push_back(row);
    }
    if (worker.several.empty()) return 0;

    const LowerBounds lower = screen.lower_bounds(worker.several, 0, index);
    for (int64_t i = 0; i < std::ssize(worker.several); ++i) {
      const int32_t row = worker.several[i];
      for (int32_t c = 0; c < candidates; ++c) {
        if (lower.values[i * lower.row_stride + c * lower.center_stride] <= reach[row]) add_pair(row, c);
      }
    }
    return std::ssize(worker.several) * candidates;
  }

  /// Takes the exact distances of the listed pairs, and counts the tickets. Returns the pairs that were no closer.
  int64_t confirm(const Block& block, const Matrix<double>& candidates, Matrix<int64_t>& totals, Worker& worker) {
    double* exact = worker.exact.reserve(std::max<int64_t>(std::ssize(worker.rows), kMaxBlockRows));
    distances_(block.begin, worker.rows, as_array(candidates), worker.candidates.data(), exact, worker.scratch);
    const double* current = lottery_.distances() + block.begin;
    const std::span<const double> weights = dataset_.weights.gather(block.begin, all_rows(block.size), worker.weights);

    std::array<int64_t, kMaxCandidates> saved{};
    worker.several.clear();
    worker.masks.clear();
    int64_t no_closer = 0;
    for (size_t i = 0; i < worker.rows.size(); ++i) {
      const int32_t row = worker.rows[i], c = worker.candidates[i];
      if (exact[i] >= current[row]) {
        ++no_closer;
        continue;
      }
      saved[c] += lottery_.tickets(current[row], weights[row]) - lottery_.tickets(exact[i], weights[row]);
      if (worker.several.empty() || worker.several.back() != row) {
        worker.several.push_back(row);
        worker.masks.push_back(0);
      }
      worker.masks.back() |= 1U << c;
    }
    closer_[block.index] = {false, worker.several, worker.masks};
    for (int64_t c = 0; c < candidates.rows; ++c) totals(c, block.index) = lottery_.block_total(block.index) - saved[c];
    return no_closer;
  }

  Lottery& lottery_;
  const Dataset& dataset_;
  Ladder& ladder_;
  Distances distances_;
  Storage<float> reach_;  // An upper bound in the frame on each row's distance to the nearest seed.
  std::vector<Closer> closer_;
  std::vector<double> seed_;
  uint32_t winner_ = 0;
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<SeedRounds> screened_rounds(Context& context, const Dataset& dataset, Lottery& lottery,
                                            Ladder& ladder) {
  return std::make_unique<ScreenedRounds>(context, dataset, lottery, ladder);
}

}  // namespace nearkit::detail
