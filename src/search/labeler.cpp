#include "search/labeler.h"

#include "runtime/large_vector.h"

namespace nearkit::detail {
namespace {

/// A pass is idle when the bounds skip next to nothing. After this many in a row they are given up.
constexpr int kMostIdlePasses = 9;

/// A shorter pass does not repay what it takes to begin one with bounds.
constexpr double kLeastPassCycles = 8000;

/// With more centers than this in the lanes, prefixes pay even in a single group.
constexpr int64_t kMostWithoutPrefixes = 64;

/// Finding a group's best center costs a fixed amount for each row, so a group needs enough multiplications to
/// pay for that. Smaller groups skip more, but prefixes make up for most of that.
int64_t best_group_size(int64_t cols, int64_t k) {
  const int64_t least =
      cols <= kShortCols ? 256 : std::max(ceil_div(16384, cols), std::clamp<int64_t>(k / 8, kGroupMultiple, 256));
  return round_up(std::max(least, ceil_div(k, kMaxGroups)), kGroupMultiple);
}

}  // namespace

Labeler::Labeler(Context& context, const Dataset& dataset, Cascade& cascade, const Methods& methods,
                 const Matrix<double>& centers, bool repeated)
    : context_(context),
      dataset_(dataset),
      cascade_(cascade),
      distances_(context.target(), dataset.raw, dataset.metric),
      groups_(centers.rows),
      bounds_forced_(methods.bounds.value_or(false)),
      workers_(context) {
  resize_large(context, labels_, round_up(dataset.rows(), kRowPadding) + kRowPadding);
  cascade.restart();
  cascade.screen();  // It has the first claim on memory.
  const int64_t k = centers.rows;
  int64_t size =
      bounds_forced_ ? round_up(ceil_div(k, kMaxGroups), kGroupMultiple) : best_group_size(dataset.cols(), k);
  const auto groups = [&] { return static_cast<int>(ceil_div(k, size)); };
  if (!methods.bounds.value_or(repeated)) {
    // Groups alone keep the rescans short, where the screen leaves many candidates.
    if (cascade.current() == ScreenKind::bytes) groups_ = Groups(k, size);
    return;
  }
  const bool rows_in_lanes = cascade.current() != ScreenKind::bytes && cascade.current() != ScreenKind::floats;
  if (!bounds_forced_ && rows_in_lanes && groups() == 2) size *= 2;
  const bool brief = static_cast<double>(dataset.rows()) * cascade.costs().full_scan(k) < kLeastPassCycles;
  if (!bounds_forced_ && groups() == 1 && (brief || !CarriedBounds::may_pay(cascade.costs(), k))) return;
  while (!bounds_claim_.add(CarriedBounds::bytes(cascade, groups()))) {
    if (groups() == 1) return;
    size = round_up(size * 3 / 2, kGroupMultiple);
  }
  groups_ = Groups(k, size);
  groups_.gather_neighbors(context, centers);
  using enum CarriedBounds::Kind;
  by_prefix_ = groups() > 1 || (!rows_in_lanes && k > kMostWithoutPrefixes);
  bounds_.emplace(context, cascade, groups_, by_prefix_ ? prefixes : bounds_forced_ ? whole : on_trial);
}

WorkCounts Labeler::relabel(const Matrix<double>& centers, std::span<const double> squared_shifts,
                            const std::function<void(const Block&, int)>& labelled) {
  if (bounds_) bounds_->begin_pass(squared_shifts);
  const SearchPass pass{dataset_, cascade_.frame(), distances_, centers, groups_};
  const bool cosine = dataset_.metric == Metric::cosine;
  const Matrix<double> unit = cosine ? unit_centers(context_.target(), centers) : Matrix<double>{};

  const WorkCounts counts =
      cascade_.pass(cosine ? unit : centers, groups_, [&](Screen& screen, const Block& block, int index) {
        Worker& worker = workers_[index];
        int32_t* labels = &labels_[block.begin];
        const Scans scans = bounds_ ? bounds_->scans(block, labels, index) : Scans{all_rows(block.size)};
        std::optional<BlockBounds> bounds = bounds_ ? bounds_->of(block) : std::nullopt;
        if (!bounds) {
          const int64_t stride = bounds_stride(cascade_);
          float* own = worker.bounds.reserve((groups_.count() + 1) * stride);
          bounds = {own, own + stride, stride};
        }
        const WorkCounts spent = worker.search.run(pass, screen, block, scans, labels, *bounds, index);
        if (labelled) labelled(block, index);
        return spent;
      });

  const bool may_skip = bounds_ && by_prefix_ && !squared_shifts.empty();
  idle_passes_ = may_skip && counts.scanned / centers.rows > dataset_.rows() / 8 * 7 ? idle_passes_ + 1 : 0;
  if (idle_passes_ == kMostIdlePasses && !bounds_forced_) {
    bounds_.reset();
    bounds_claim_.release();
    groups_ = Groups(centers.rows, cascade_.current() == ScreenKind::bytes ? 2 * groups_.size() : centers.rows);
  }
  return counts;
}

std::vector<int32_t> Labeler::take_labels() {
  labels_.resize(dataset_.rows());
  return std::move(labels_);
}

}  // namespace nearkit::detail
