#include "search/labeler.h"

namespace nearkit::detail {
namespace {

/// A pass is idle when the bounds skip next to nothing, so discarding them then costs little. After this many idle
/// passes in a row the centers are regrouped by their movement, and after this many the bounds are given up.
constexpr std::array kRegroupAfter{2, 5};
constexpr int kMostIdlePasses = 9;

/// Finding a group's best center costs a fixed amount for each row, so a group needs enough multiplications to
/// pay for that. Smaller groups skip more.
int64_t best_group_size(int64_t cols, int64_t k) {
  const int64_t least = cols <= kNarrowCols ? 256 : ceil_div(16384, cols);
  return round_up(std::max(least, ceil_div(k, kMaxGroups)), kGroupMultiple);
}

}  // namespace

Labeler::Labeler(Context& context, const Dataset& dataset, Ladder& ladder, const Methods& methods,
                 const Matrix<double>& centers, bool repeated)
    : context_(context),
      dataset_(dataset),
      ladder_(ladder),
      distances_(context.target(), dataset.raw, dataset.metric),
      groups_(centers.rows),
      bounds_forced_(methods.bounds.value_or(false)),
      labels_(round_up(dataset.rows(), kRowPadding) + kRowPadding),
      workers_(context) {
  ladder.restart();
  ladder.prepare();
  const int64_t k = centers.rows;
  int64_t size =
      bounds_forced_ ? round_up(ceil_div(k, kMaxGroups), kGroupMultiple) : best_group_size(dataset.cols(), k);
  const auto groups = [&] { return static_cast<int>(ceil_div(k, size)); };
  if (!methods.bounds.value_or(repeated)) {
    // Groups alone keep the rescans short, where the screen leaves many candidates.
    if (ladder.current() == ScreenKind::bytes) groups_ = Groups(k, 2 * size);
    return;
  }
  if (!bounds_forced_ && groups() == 2) size *= 2;
  if (!bounds_forced_ && groups() == 1 && !CarriedBounds::may_pay(ladder.costs(), k)) return;
  while (!context.optional_memory(CarriedBounds::bytes(ladder, groups()))) {
    if (groups() == 1) return;
    size = round_up(size * 3 / 2, kGroupMultiple);
  }
  groups_ = Groups(k, size);
  groups_.gather_neighbors(context, centers);
  bounds_.emplace(context, ladder, groups_, bounds_forced_);
}

Labeler::~Labeler() { drop_bounds(); }

void Labeler::drop_bounds() {
  if (!bounds_) return;
  context_.release_memory(CarriedBounds::bytes(ladder_, groups_.count()));
  bounds_.reset();
}

Effort Labeler::relabel(const Matrix<double>& centers, std::span<const double> squared_shifts,
                        const std::function<void(const Block&, int)>& labelled) {
  const bool grouped = bounds_ && groups_.count() > 1 && !squared_shifts.empty();
  const bool regroup = grouped && std::ranges::count(kRegroupAfter, idle_passes_) > 0;
  if (regroup) groups_.gather_by_shift(squared_shifts);
  if (bounds_) bounds_->begin_pass(regroup ? std::span<const double>() : squared_shifts);
  const SearchPass pass{dataset_, ladder_.frame(), distances_, centers, groups_};
  const bool cosine = dataset_.metric == Metric::cosine;
  const Matrix<double> unit = cosine ? unit_centers(context_.target(), centers) : Matrix<double>{};

  const Effort effort =
      ladder_.pass(cosine ? unit : centers, groups_, [&](Screen& screen, const Block& block, int index) {
        Worker& worker = workers_[index];
        int32_t* labels = &labels_[block.begin];
        const Scans scans = bounds_ ? bounds_->scans(block, labels, index) : Scans::all(block);
        std::optional<BlockBounds> bounds = bounds_ ? bounds_->of(block) : std::nullopt;
        if (!bounds) {
          const int64_t stride = bounds_stride(ladder_);
          float* own = worker.bounds.reserve((groups_.count() + 1) * stride);
          bounds = {own, own + stride, stride};
        }
        const Effort spent = worker.search.run(pass, screen, block, scans, labels, *bounds, index);
        if (labelled) labelled(block, index);
        return spent;
      });

  idle_passes_ = grouped && effort.scanned / centers.rows > dataset_.rows() / 8 * 7 ? idle_passes_ + 1 : 0;
  if (idle_passes_ == kMostIdlePasses && !bounds_forced_) {
    drop_bounds();
    groups_ = Groups(centers.rows, ladder_.current() == ScreenKind::bytes ? 4 * groups_.size() : centers.rows);
  }
  return effort;
}

std::vector<int32_t> Labeler::take_labels() {
  labels_.resize(dataset_.rows());
  return std::move(labels_);
}

}  // namespace nearkit::detail
