#include "jobs/neighbors/sweep/projected_base.h"

#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/sweep/trials.h"
#include "jobs/neighbors/top_lists.h"
#include "runtime/tuning.h"
#include "search/costs.h"

namespace nearkit::detail {
namespace {

/// With less of the variance along the axes, the screen would leave too many rows for any search.
constexpr double kLeastShare = 0.75;

/// Once in so many queries, a few go ahead as a trial. The searches in between rely on the earlier ones.
constexpr int64_t kQueriesForTrial = 256, kProbes = 8;

/// Fewer would not repay packing the axes for them.
constexpr int64_t kLeastQueries = 16;

/// For each query, in cycles.
double saving(Target target, const Base& base) {
  const int64_t values = base.rows() * (base.cols() - Projection::width(base.cols()));
  return static_cast<double>(values * target.tuning().cost_byte_column) / 1000;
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

bool ProjectedBase::search(Context& context, NeighborLists& lists, bool forced) {
  const Base& base = lists.base();
  const Dataset& queries = lists.queries();
  if (!forced && queries.rows() < kLeastQueries) return false;
  if (lists.by_radius() || base.metric() == Metric::dot || base.cols() < Projection::kLeastCols ||
      base.cols() > Projection::kMostCols || base.rows() > RowRange::kMaxRows || !prepare(context, lists, forced) ||
      !packed_.suits(context.target()) || !projection_->takes(queries) ||
      !context.fits(queries.rows() * base_->cols() * kBytes<float> + Projection::bytes(base.cols()))) {
    return false;
  }
  bool pays = forced || lists.k() <= most_k_;
  if (!forced && queries_ % kQueriesForTrial < queries.rows()) {
    const Dataset probes = sample_of(context.target(), queries, std::min(kProbes, queries.rows()));
    TopLists trial(context, {base, probes, lists.input().mask}, lists.k());
    pays = sweep(context, trial);
  }
  if (pays) sweep(context, lists);
  return pays;
}

bool ProjectedBase::prepare(Context& context, const NeighborLists& lists, bool forced) {
  const Base& base = lists.base();
  const auto served = static_cast<double>(queries_ += lists.queries().rows());
  if (!forced && served * saving(context.target(), base) < preparing(context.target(), base)) return false;
  // A search does not wait for another one.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || base_) return lock.owns_lock();

  const int64_t width = Projection::width(base.cols());
  // The packed rows belong to the index, and so count only against a caller's own limit.
  const int64_t kept =
      context.memory_limit() > 0 ? PackedBase::row_bytes(context.target(), width, ElementType::uint8) : 0;
  if (!context.fits(base.rows() * (width * kBytes<float> + kept) + Projection::bytes(base.cols()))) return false;
  if (!projection_) projection_.emplace(context, base);
  if (projection_->share() <= (forced ? 0 : kLeastShare) || !projection_->takes(base.dataset)) return false;
  Storage<float> room;
  const Base projected(projection_->apply(context, base.dataset, room));
  packed_.pack(context, projected, {0, base.rows()}, ElementType::uint8);
  base_.emplace(projected);
  return true;
}

bool ProjectedBase::sweep(Context& context, NeighborLists& lists) {
  Storage<float> room;
  const Dataset queries = projection_->apply(context, lists.queries(), room);
  const ProjectedInput input{*projection_, *base_, queries};
  const auto confirmed = static_cast<double>(screen_sweep(context, packed_, lists, &input));
  // A doubtful row counts thrice: it comes from memory, and for each one several more are listed and dropped again.
  const double doubts = 3 * confirmed * Costs(context.target(), lists.base().dataset, ScreenKind::bytes, true).confirm;
  const bool pays = doubts < static_cast<double>(queries.rows()) * saving(context.target(), lists.base());
  most_k_ = pays ? std::max(most_k_.load(), lists.k()) : std::min(most_k_.load(), lists.k() - 1);
  return pays;
}

}  // namespace nearkit::detail
