#include "search/bounds.h"

#include <bit>
#include <utility>

#include "kernels/bounds.h"

namespace nearkit::detail {

namespace {

/// The cycles that a row's bounds take to load, loosen, test and store.
constexpr double kUpkeep = 6;

/// While bounds are on trial, one block in this many has them.
constexpr int64_t kSampleStep = 16;

/// The cost of a pass with bounds over that of one without, when this share of the rows is picked and scanned.
double cost_of_picking(const Costs& costs, int64_t k, double share) {
  return (kUpkeep + share * (costs.full_scan(k) + costs.pick)) / costs.full_scan(k);
}

}  // namespace

bool CarriedBounds::may_pay(const Costs& costs, int64_t k) { return cost_of_picking(costs, k, 0.1) < 0.8; }

double CarriedBounds::relative_cost(double doubtful_share) const {
  const double scanning_all = 1 + cost_of_picking(ladder_.costs(), groups_.centers(), 0);
  return std::min(cost_of_picking(ladder_.costs(), groups_.centers(), doubtful_share), scanning_all);
}

CarriedBounds::CarriedBounds(Context& context, const Ladder& ladder, const Groups& groups, bool everywhere)
    : ladder_(ladder),
      groups_(groups),
      stride_(bounds_stride(ladder)),
      sampling_(!everywhere && groups.count() == 1 && relative_cost(1) > 1.08),
      everywhere_(!sampling_),
      recent_cost_(relative_cost(1)),
      valid_(ladder.blocks()),
      loosen_(table::loosen_bounds, context.target(), ElementType::float32),
      bounds_(bytes(ladder, groups.count()) / int64_t{sizeof(float)}),
      center_shifts_(groups.centers()),
      group_shifts_(groups.count()),
      workers_(context) {}

int64_t CarriedBounds::bytes(const Ladder& ladder, int groups) {
  return ladder.blocks() * (groups + 1) * bounds_stride(ladder) * int64_t{sizeof(float)};
}

bool CarriedBounds::keeps(const Block& block) const { return everywhere_ || block.index % kSampleStep == 0; }

std::optional<BlockBounds> CarriedBounds::of(const Block& block) const {
  if (!keeps(block)) return std::nullopt;
  float* first = &bounds_[block.index * (groups_.count() + 1) * stride_];
  return BlockBounds{first, first + stride_, stride_};
}

void CarriedBounds::begin_pass(std::span<const double> squared_shifts) {
  if (squared_shifts.empty()) {
    std::ranges::fill(valid_, 0);
    return;
  }
  double rows = 0, doubtful_rows = 0;
  for (int worker = 0; worker < workers_.size(); ++worker) {
    rows += static_cast<double>(std::exchange(workers_[worker].rows, 0));
    doubtful_rows += static_cast<double>(std::exchange(workers_[worker].doubtful_rows, 0));
  }
  if (sampling_ && rows > 0) {
    // Averaged, since a pass that renews all the bounds makes the next one look good.
    recent_cost_ = (recent_cost_ + relative_cost(doubtful_rows / rows)) / 2;
    everywhere_ = recent_cost_ < (everywhere_ ? 1 : 0.85);
  }

  std::ranges::fill(group_shifts_, 0.0F);
  for (int32_t label = 0; label < groups_.centers(); ++label) {
    center_shifts_[label] = squared_shifts[label] > 0 ? ladder_.frame().upper(squared_shifts[label]) : 0;
    float& largest = group_shifts_[groups_.group_of(label)];
    largest = std::max(largest, center_shifts_[label]);
  }
}

Scans CarriedBounds::scans(const Block& block, const int32_t* labels, int worker) {
  const std::optional<BlockBounds> kept = of(block);
  const bool valid = std::exchange(valid_[block.index], kept ? 1 : 0) != 0;
  if (!kept || !valid) return Scans::all(block);
  const BlockBounds& bounds = *kept;
  const int groups = groups_.count();
  uint32_t* doubts = workers_[worker].doubts.reserve(stride_);
  loosen_(Array::vector(labels, block.size), center_shifts_, group_shifts_, Array::vector(bounds.upper, block.size),
          Array::matrix(bounds.lower, groups, block.size, stride_), Array::vector(doubts, block.size));

  int32_t* rows = workers_[worker].lists.reserve((groups + 1) * stride_);
  Scans scans{.rows = list_rows(block.size, rows, [=](int row) { return doubts[row] != 0; }), .by_group = {}};
  if (groups == 1) {
    workers_[worker].rows += block.size;
    workers_[worker].doubtful_rows += std::ssize(scans.rows);
    // Picking out most of the rows costs more than scanning the rest too, which also renews their bounds.
    const double share = static_cast<double>(scans.rows.size()) / block.size;
    return relative_cost(share) < relative_cost(1) ? scans : Scans::all(block);
  }

  std::array<int32_t*, kMaxGroups> ends{};
  for (int group = 0; group < groups; ++group) ends[group] = rows + (group + 1) * stride_;
  for (const int32_t row : scans.rows) {
    // The row's own group too, so that its own center is among the candidates.
    for (uint32_t mask = doubts[row] | 1U << groups_.group_of(labels[row]); mask != 0; mask &= mask - 1) {
      *ends[std::countr_zero(mask)]++ = row;
    }
  }
  for (int group = 0; group < groups; ++group) scans.by_group[group] = {rows + (group + 1) * stride_, ends[group]};
  return scans;
}

}  // namespace nearkit::detail
