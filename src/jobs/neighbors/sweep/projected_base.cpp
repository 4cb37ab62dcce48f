#include "jobs/neighbors/sweep/projected_base.h"

#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/sweep/trials.h"
#include "runtime/tuning.h"
#include "search/costs.h"

namespace nearkit::detail {
namespace {

/// With less of the variance along the axes, the screen would leave too many rows for any search.
constexpr double kLeastShare = 0.75;

/// Fewer would not repay packing the axes for them.
constexpr int64_t kLeastQueries = 16;

/// More would each pass through the lists too often.
constexpr int64_t kMostNeighbors = 64;

/// The base is projected and packed so many rows at a time.
constexpr int64_t kPartRows = 8192;

/// For each pair, in cycles.
double saving(Target target, const Base& base) {
  return static_cast<double>((base.cols() - Projection::width(base.cols())) * target.tuning().cost_byte_column) / 1000;
}

double preparing(Target target, const Base& base) {
  constexpr int64_t kCyclesToPackValue = 4;
  const int64_t values = base.rows() * base.cols();
  const auto products =
      static_cast<double>(Projection::products(base.cols()) + values * Projection::width(base.cols()));
  return products * static_cast<double>(target.tuning().cost_float_column) / 1000 +
         static_cast<double>(values * kCyclesToPackValue);
}

}  // namespace

bool ProjectedBase::search(Context& context, const PackedBase& packed, NeighborLists& lists,
                           std::optional<double> doubts_per_pair) {
  const bool forced = doubts_per_pair.has_value();
  const Base& base = lists.base();
  const Dataset& queries = lists.queries();
  if (!forced && (queries.rows() < kLeastQueries || lists.k() > kMostNeighbors)) return false;
  if (lists.by_radius() || base.metric() == Metric::dot || base.cols() < Projection::kLeastCols ||
      base.cols() > Projection::kMostCols || base.rows() > RowRange::kMaxRows || !prepare(context, lists, forced) ||
      !packed_.suits(context.target()) || !projection_->takes(queries)) {
    return false;
  }
  const int64_t in_blocks = std::min(queries.rows(), context.workers() * context.target().tuning().query_block_rows);
  if (!context.fits(queries.rows() * base_->cols() * kBytes<float> + in_blocks * base.cols() * kBytes<double> +
                    Projection::bytes(base.cols())))
    return false;

  Storage<float> room;
  const Dataset projected = valid_dataset(context, projection_->apply(context, queries, room), {});
  const double confirm = Costs(context.target(), base.dataset, ScreenKind::bytes, true).confirm;
  ProjectedInput input{*projection_, *base_, packed_, projected,
                       doubts_per_pair.value_or(saving(context.target(), base) / confirm)};
  screen_sweep(context, packed, lists, &input);
  if (input.pairs / queries.rows() < base.rows() / 2) next_try_ = 2 * queries_;
  return true;
}

bool ProjectedBase::prepare(Context& context, const NeighborLists& lists, bool forced) {
  const Base& base = lists.base();
  const int64_t served = queries_ += lists.queries().rows();
  const double saved = static_cast<double>(served) * static_cast<double>(base.rows()) * saving(context.target(), base);
  if (!forced && (served <= next_try_ || saved < preparing(context.target(), base))) return false;
  // A search does not wait for another one.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || base_) return lock.owns_lock();

  const int64_t width = Projection::width(base.cols());
  // The packed rows belong to the index, and so count only against a caller's own limit.
  const int64_t kept =
      context.memory_limit() > 0 ? PackedBase::row_bytes(context.target(), width, ElementType::uint8) : 0;
  const int64_t part_rows = std::min(base.rows(), kPartRows);
  if (!context.fits(part_rows * width * kBytes<float> + base.rows() * kept + Projection::bytes(base.cols())))
    return false;
  if (!projection_) projection_.emplace(context, base);
  if (projection_->share() <= (forced ? 0 : kLeastShare) || !projection_->takes(base.dataset)) return false;
  Storage<float> room;
  Dataset sample = valid_dataset(
      context,
      projection_->apply(context, sample_of(context.target(), base.dataset, std::min<int64_t>(base.rows(), 256)), room),
      {});
  sample.coordinate_bound = sample.range.largest = projection_->largest();
  sample.total_rows = base.rows();
  const Base projected(sample);
  packed_.pack(context, projected, base.rows(), kPartRows, [&](RowRange part) {
    return Rows(projection_->apply(context, base.dataset.part(context.target(), part.begin, part.count), room));
  });
  base_.emplace(projected);
  return true;
}

}  // namespace nearkit::detail
