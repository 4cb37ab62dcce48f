#include "jobs/neighbors/sweep/projected_base.h"

#include <utility>

#include "jobs/neighbors/sweep/query_block.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/sweep/trials.h"
#include "runtime/tuning.h"
#include "search/costs.h"
#include "search/host/mark_tile.h"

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

/// What is screened in place of the base and the queries.
struct ProjectedInput {
  const Projection& projection;
  const Base& base;
  const PackedBase& packed;
  const Dataset& queries;
  double doubts_per_pair;  // Confirming so many would cost all that the projections save.
};

/// One block of queries. Projected scores say too little to rank by, so the kernel only marks the pairs within each
/// query's limit. Those are confirmed after every run, which keeps the limits tight.
class MarkWorker {
 public:
  MarkWorker(Context& context, NeighborLists& lists, const ProjectedInput& projected, const Block& block)
      : context_(context), lists_(lists), projected_(projected), tile_(context.target()), block_(block) {
    queries_.load(context_.target(), projected_.base, projected_.packed, projected_.queries, block);
    const int64_t cols = lists_.base().cols();
    points_.reserve(block.size * cols);
    norms_.resize(block.size);
    keys_.resize(block.size);
    limits_.resize(block.size);
    for (int query = 0; query < block.size; ++query) {
      lists_.queries().raw.fetch(block.begin + query, &points_[query * cols], scratch_);
      const auto* values =
          static_cast<const float*>(projected_.queries.raw.read(block.begin + query, 1, scratch_).data);
      norms_[query] = sum_of_products(values, values, projected_.base.cols());
      renew_limit(query);
    }
  }

  /// As a Shortcut. It gives up where the rows leave too many doubts.
  int64_t run(RowRange part) {
    // Doubts thin out as the limits tighten, so the first rows may leave several times their share.
    constexpr int64_t kEarlyExcess = 5, kLeastEvidence = 256;
    const auto pays = [&](int64_t done) {
      const int64_t pairs = block_.size * std::min(kEarlyExcess * done, part.count);
      return static_cast<double>(confirmed_ - kLeastEvidence) <=
             projected_.doubts_per_pair * static_cast<double>(pairs);
    };
    int64_t done = 0;
    while (done < part.count && !lists_.stopped() && (done == 0 || pays(done))) {
      // Runs start short, so that giving up costs little.
      const int64_t wanted = std::clamp<int64_t>(done, tile_.layout().panel, tile_.most_centers());
      const RowRange rows{part.begin + done, std::min(wanted, part.count - done)};
      list_pairs(rows);
      confirm();
      context_.poll();
      done += rows.count;
    }
    return done;
  }

 private:
  void renew_limit(int query) {
    const Tolerance& tolerance = queries_.tolerance(query);
    keys_[query] = lists_.last_key(block_.begin + query);
    limits_[query] = tolerance.limit(tolerance.score_of(projected_.projection.widest_key(norms_[query], keys_[query])));
  }

  void list_pairs(RowRange rows) {
    const bool admits_all = lists_.input().mask.is_full() && !lists_.input().first_own;
    const kernels::PanelRun run = projected_.packed.panels().run(rows.begin, rows.count);
    tile_.for_each(queries_.listed(0, block_.size), limits_, run, rows.count, [&](int query, int position) {
      const int64_t row = rows.begin + position;
      if (!admits_all && !lists_.input().admits(block_.begin + query, row)) return;
      lists_.base().dataset.raw.prefetch(row, 1);
      pair_rows_.push_back(static_cast<int32_t>(row));
      pair_queries_.push_back(query);
      if (pair_rows_.size() == kMaxBlockRows) confirm();
    });
  }

  /// A query's pairs follow one another.
  void confirm() {
    double* distances = distances_.reserve(kMaxBlockRows);
    lists_.distances()(0, pair_rows_, Array::matrix(points_.data(), block_.size, lists_.base().cols()),
                       pair_queries_.data(), distances, scratch_);
    bool changed = false;
    for (size_t i = 0; i < pair_rows_.size(); ++i) {
      const int query = pair_queries_[i];
      if (distances[i] <= keys_[query]) {
        lists_.add(block_.begin + query, std::array{Neighbor{distances[i], pair_rows_[i]}});
        changed = true;
      }
      const bool is_last = i + 1 == pair_rows_.size() || pair_queries_[i + 1] != query;
      if (is_last && std::exchange(changed, false)) renew_limit(query);
    }
    confirmed_ += std::ssize(pair_rows_);
    pair_rows_.clear();
    pair_queries_.clear();
  }

  Context& context_;
  NeighborLists& lists_;
  const ProjectedInput& projected_;
  MarkTile tile_;
  Block block_;
  int64_t confirmed_ = 0;
  QueryBlock queries_;
  Storage<double> points_, distances_;  // The block's queries as they were given, and the pairs' distances.
  // For each query, its projection's squared length, and the highest key and score that can join its list.
  Vector<double> norms_, keys_;
  Vector<float> limits_;
  Vector<int32_t> pair_rows_, pair_queries_;
  RowScratch scratch_;
};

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
  const ProjectedInput input{*projection_, *base_, packed_, projected,
                             doubts_per_pair.value_or(saving(context.target(), base) / confirm)};
  std::atomic<int64_t> pairs = 0;
  screen_sweep(context, packed, lists, [&](const Block& block, RowRange part) {
    const int64_t done = MarkWorker(context, lists, input, block).run(part);
    pairs += done * block.size;
    return done;
  });
  if (pairs / queries.rows() < base.rows() / 2) next_try_ = 2 * queries_;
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
