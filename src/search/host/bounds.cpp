#include "search/host/bounds.h"

#include <cmath>
#include <utility>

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
  const double scanning_all = 1 + cost_of_picking(cascade_.costs(), groups_.centers(), 0);
  return std::min(cost_of_picking(cascade_.costs(), groups_.centers(), doubtful_share), scanning_all);
}

CarriedBounds::CarriedBounds(Context& context, const Cascade& cascade, Groups& groups, Kind kind)
    : context_(context),
      cascade_(cascade),
      groups_(groups),
      stride_(bounds_stride(cascade)),
      sampling_(kind == Kind::on_trial && relative_cost(1) > 1.08),
      everywhere_(!sampling_),
      recent_cost_(relative_cost(1)),
      valid_(cascade.blocks()),
      loosen_(context.target(), ElementType::float32),
      bounds_(bytes(cascade, groups.count()) / int64_t{sizeof(float)}),
      center_shifts_(groups.centers()),
      group_shifts_(groups.count()),
      prefixes_(kind == Kind::prefixes ? groups.count() : 0),
      workers_(context) {}

int64_t CarriedBounds::bytes(const Cascade& cascade, int groups) {
  return cascade.blocks() * (groups + 1) * bounds_stride(cascade) * int64_t{sizeof(float)};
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
    center_shifts_[label] = squared_shifts[label] > 0 ? cascade_.frame().upper(squared_shifts[label]) : 0;
    float& largest = group_shifts_[groups_.group_of(label)];
    largest = std::max(largest, center_shifts_[label]);
  }
  if (!prefixes_.empty()) find_prefixes();
}

void CarriedBounds::find_prefixes() {
  groups_.sort_by_shift(context_, center_shifts_);
  for (int group = 0; group < groups_.count(); ++group) {
    const Indices labels = groups_.labels(group);
    auto& [step, regained] = prefixes_[group];
    step = static_cast<int32_t>(round_up(ceil_div(std::ssize(labels), Prefixes::kMost), kGroupMultiple));
    // A little less than was taken off, for the rounding of both steps.
    const float taken = group_shifts_[group] * (1 - 0x1p-21F);
    for (size_t prefix = 0; prefix < regained.size(); ++prefix) {
      const size_t next = prefix * step;
      regained[prefix] = next < labels.size() ? std::max(taken - center_shifts_[labels[next]], 0.0F) : HUGE_VALF;
    }
  }
}

Scans CarriedBounds::scans(const Block& block, const int32_t* labels, int worker) {
  const std::optional<BlockBounds> kept = of(block);
  const bool valid = std::exchange(valid_[block.index], kept ? 1 : 0) != 0;
  if (!kept || !valid) return {all_rows(block.size)};
  const BlockBounds& bounds = *kept;
  const int groups = groups_.count();
  uint32_t* doubts = workers_[worker].doubts.reserve(stride_);
  loosen_({Indices(labels, block.size), center_shifts_, group_shifts_, std::span(bounds.upper, block.size),
           Array::matrix(bounds.lower, groups, block.size, stride_), std::span(doubts, block.size)});

  const Indices rows =
      list_rows(block.size, workers_[worker].lists.reserve(stride_), [=](int row) { return doubts[row] != 0; });
  if (!prefixes_.empty()) return {rows, prefixes_};

  workers_[worker].rows += block.size;
  workers_[worker].doubtful_rows += std::ssize(rows);
  // Picking out most of the rows costs more than scanning the rest too, which also renews their bounds.
  const double share = static_cast<double>(rows.size()) / block.size;
  return {relative_cost(share) < relative_cost(1) ? rows : all_rows(block.size)};
}

}  // namespace nearkit::detail
