#include "jobs/kmeans/engines/box_partition.h"
#include "jobs/kmeans/engines/engine.h"
#include "jobs/kmeans/engines/host_partition.h"
#include "runtime/tuning.h"
#include "search/host/int16_screen.h"

namespace nearkit::detail {
namespace {

/// Up to this many seeds, measuring all rows of few columns beats screening them.
constexpr int64_t kMostUnscreenedSeeds = 24;

/// Whatever the limit, a fit often ends after this many.
constexpr int kLikelyIterations = 20;

/// Rows that have to be converted are converted once, if that leaves room for the screen's copy of them.
Dataset readable(Context& context, const Dataset& dataset, int64_t k, bool wanted, Storage<std::byte>& room) {
  const int64_t bytes = dense_bytes(dataset);
  const bool in_bytes = dataset.cols() > kShortCols && k > context.target().tuning().transposed_centers;
  const int64_t screen = Int16Screen::bytes(dataset) / (in_bytes ? 2 : 1);
  const bool copied =
      wanted && !dataset.raw.in_place() && context.fits(bytes + screen) && context.optional_memory(bytes);
  return copied ? dense_copy(context, dataset, room) : dataset;
}

class HostEngine final : public PassEngine {
 public:
  HostEngine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods, int iterations,
             int candidates)
      : context_(context),
        dataset_(readable(context, dataset, k, methods.dense_copy.value_or(iterations > 0), copy_)),
        k_(k),
        methods_(methods),
        iterating_(iterations > 0),
        distinct_(methods.collapse.value_or(iterations > 0)
                      ? DistinctRows::find(context, dataset_, k, methods.collapse.has_value())
                      : nullptr),
        candidates_(candidates),
        boxes_(sort_into_boxes(labelled_rows(),
                               std::min(iterations, kLikelyIterations) + 1 + (distinct_ ? 0 : seeding_passes()))) {}

  /// Always on the caller's own rows, whose order decides the draws.
  std::unique_ptr<SeedRounds> rounds(Shard& shard) override {
    if (distinct_ && distinct_->sparse() != nullptr) return repeated_rounds(shard, *distinct_->sparse());
    if (distinct_ && !seeding_boxes_) seeding_boxes_ = sort_into_boxes(dataset_, seeding_passes());
    if (const Boxes* boxes = distinct_ ? seeding_boxes_.get() : boxes_.get()) return box_rounds(shard, *boxes, k_);
    if (auto all = k_ <= kMostUnscreenedSeeds && !methods_.screen ? unsorted_rounds(shard) : nullptr) return all;
    return screened_rounds(shard, dataset_, own_cascade(true));
  }

  std::unique_ptr<Partition> partition(Shard& /*shard*/, const Matrix<double>& centers) override {
    const Dataset& rows = labelled_rows();
    if (boxes_) return std::make_unique<BoxPartition>(context_, rows, distinct_.get(), *boxes_, k_);
    if (distinct_ && !distinct_cascade_) distinct_cascade_.emplace(context_, rows, methods_, k_, iterating_);
    Cascade& cascade = distinct_ ? *distinct_cascade_ : own_cascade(iterating_);
    return std::make_unique<HostPartition>(context_, rows, distinct_.get(), cascade, methods_, centers, iterating_);
  }

 private:
  [[nodiscard]] const Dataset& labelled_rows() const { return distinct_ ? distinct_->dataset() : dataset_; }

  /// What boxes save in seeding, counted in passes. They skip more with more seeds and with fewer columns.
  [[nodiscard]] int seeding_passes() const {
    return static_cast<int>(candidates_ * std::min<int64_t>(k_ / dataset_.cols(), 32) / 16);
  }

  std::unique_ptr<Boxes> sort_into_boxes(const Dataset& rows, int passes) {
    if (!methods_.boxes.value_or(passes > 1 && !methods_.screen)) return nullptr;
    return Boxes::sort(context_, rows, k_, passes, methods_.boxes.has_value());
  }

  Cascade& own_cascade(bool reused) {
    if (!cascade_) cascade_.emplace(context_, dataset_, methods_, k_, reused);
    return *cascade_;
  }

  Context& context_;
  Storage<std::byte> copy_;
  Dataset dataset_;
  int64_t k_;
  Methods methods_;
  bool iterating_;
  std::unique_ptr<DistinctRows> distinct_;
  int candidates_;
  std::unique_ptr<Boxes> boxes_, seeding_boxes_;  // Of the labelled rows, and where those are collapsed, of all.
  std::optional<Cascade> cascade_, distinct_cascade_;
};

}  // namespace

std::unique_ptr<Engine> host_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                                    int iterations, int candidates) {
  if (auto sorted = methods.sorted ? sorted_engine(context, dataset) : nullptr) return sorted;
  return std::make_unique<HostEngine>(context, dataset, k, methods, iterations, candidates);
}

}  // namespace nearkit::detail
