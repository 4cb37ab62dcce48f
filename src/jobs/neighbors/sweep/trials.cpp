#include "jobs/neighbors/sweep/trials.h"

#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/top_lists.h"
#include "search/host/screen_choice.h"

namespace nearkit::detail {
namespace {

/// Only counts the rows that it is given.
class CountingLists final : public NeighborLists {
 public:
  using NeighborLists::NeighborLists;

  std::atomic<int64_t> count = 0;

 private:
  void store(int64_t /*query*/, std::span<const Neighbor> found) override { count += std::ssize(found); }
};

/// The rows that the probes confirm in vain.
int64_t count_doubts(Context& context, const PackedBase& packed, const Probes& probes) {
  if (probes.goal.by_radius()) {
    CountingLists lists(context, probes.input, probes.goal);
    const int64_t confirmed = screen_sweep(context, packed, lists);
    return confirmed - lists.count;
  }
  TopLists lists(context, probes.input, std::min(probes.goal.k, packed.count()));
  return screen_sweep(context, packed, lists) - lists.k() * probes.input.queries.rows();
}

bool pays_once(Context& context, const PackedBase& packed, const Probes& probes) {
  const bool bytes = packed.type() == ElementType::uint8;
  const int64_t doubts = count_doubts(context, packed, probes), rows = packed.count(),
                queries = probes.input.queries.rows();
  // A doubtful row counts twice, as it is also listed and comes from memory. The next screen would leave a few as well.
  // The one by differences also confirms and merges every row that is among the k best for a while.
  constexpr int64_t kFewDoubts = 4;
  const auto doublings = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(rows / (probes.goal.k + 1))));
  const int64_t passing = bytes ? 0 : probes.goal.k * doublings;
  return ScreenChoice(
             context.target(), probes.input.base.dataset,
             {bytes ? ScreenKind::bytes : ScreenKind::floats, bytes ? ScreenKind::floats : ScreenKind::differences},
             true)
      .pays({.scanned = rows * queries, .confirmed = 2 * (doubts - (kFewDoubts + passing) * queries)}, rows);
}

}  // namespace

Dataset sample_of(Target host, const Dataset& dataset, int64_t count) {
  const MatrixView& view = dataset.raw.view();
  return dataset.collapsed(host,
                           {view.data(), view.type(), count, view.cols(),
                            view.row_stride_bytes() * (view.rows() / count), view.col_stride_bytes()},
                           nullptr);
}

bool screen_pays(Context& context, const PackedBase& packed, const Probes& probes) {
  const SearchInput& all = probes.input;
  const auto pays_on = [&](int64_t begin, int64_t count) {
    const Dataset some = all.queries.part(context.target(), begin, count);
    return count > 0 && pays_once(context, packed, {{all.base, some, all.mask}, probes.goal});
  };
  const int64_t half = ceil_div(all.queries.rows(), 2);
  return pays_on(0, half) || pays_on(half, all.queries.rows() - half);
}

int64_t choose_leading_cols(Context& context, const NeighborLists& lists) {
  constexpr int64_t kRows = 1021, kQueries = 31, kLeastCols = 16;  // Primes, so that the two samples share few rows.
  // With fewer queries, the trial and the packing would cost more than they can save.
  constexpr int64_t kLeastQueries = 1024;
  const Base& whole = lists.base();
  const int64_t bytes = kRows * PackedBase::row_bytes(context.target(), whole.cols(), ElementType::uint8);
  if (!lists.by_radius() || whole.metric() == Metric::dot || whole.cols() > kMaxByteCols || whole.rows() < 2 * kRows ||
      whole.has_holes || lists.queries().rows() < kLeastQueries || !context.fits(bytes)) {
    return 0;
  }
  const Base base(sample_of(context.target(), whole.dataset, kRows));
  const Dataset queries = sample_of(context.target(), lists.queries(), kQueries);
  const Costs costs(context.target(), whole.dataset, ScreenKind::bytes, true);
  const auto scanning = [&](int64_t cols) {
    return costs.pair * kRows * kQueries * static_cast<double>(cols + kLeastCols) /
           static_cast<double>(whole.cols() + kLeastCols);
  };
  int64_t best = 0;
  double least = scanning(whole.cols());
  for (int64_t cols = round_up(whole.cols() / 2, kLeastCols); cols < whole.cols() && cols != best;
       cols = round_up(cols / 2, kLeastCols)) {
    PackedBase packed(cols);
    packed.pack(context, base, {0, kRows}, ElementType::uint8);
    // As in screen_pays(), a doubtful row counts twice.
    const int64_t doubts = count_doubts(context, packed, {{base, queries}, lists.goal()});
    const double cycles = scanning(cols) + 2 * static_cast<double>(doubts) * costs.confirm;
    if (cycles >= least) break;
    std::tie(best, least) = std::pair(cols, cycles);
  }
  return best;
}

}  // namespace nearkit::detail
