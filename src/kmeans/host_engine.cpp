#include "kmeans/engine.h"
#include "kmeans/host_partition.h"

namespace nearkit::detail {
namespace {

class HostEngine final : public Engine {
 public:
  HostEngine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods, bool iterating)
      : context_(context),
        dataset_(dataset),
        k_(k),
        methods_(methods),
        iterating_(iterating),
        distinct_(methods.collapse.value_or(iterating)
                      ? DistinctRows::find(context, dataset, k, methods.collapse.has_value())
                      : nullptr) {}

  int lottery_block_rows() override { return own_ladder(true).block_rows(); }

  std::unique_ptr<SeedRounds> rounds(Lottery& lottery) override {
    // Always on the caller's own rows, whose order decides the draws.
    Ladder& ladder = own_ladder(true);
    std::unique_ptr<SeedRounds> early;
    if (dataset_.cols() <= kNarrowCols && !methods_.screen) {
      early = dense_rounds(context_, dataset_, lottery, ladder.block_rows());
    }
    return screened_rounds(context_, dataset_, lottery, ladder, std::move(early));
  }

  std::unique_ptr<Partition> partition(const Matrix<double>& centers) override {
    const Dataset& rows = distinct_ ? distinct_->dataset() : dataset_;
    if (distinct_ && !distinct_ladder_) distinct_ladder_.emplace(context_, rows, methods_, k_, iterating_);
    Ladder& ladder = distinct_ ? *distinct_ladder_ : own_ladder(iterating_);
    return std::make_unique<HostPartition>(context_, rows, distinct_.get(), ladder, methods_, centers, iterating_);
  }

 private:
  Ladder& own_ladder(bool reused) {
    if (!ladder_) ladder_.emplace(context_, dataset_, methods_, k_, reused);
    return *ladder_;
  }

  Context& context_;
  const Dataset& dataset_;
  int64_t k_;
  Methods methods_;
  bool iterating_;
  std::unique_ptr<DistinctRows> distinct_;
  std::optional<Ladder> ladder_, distinct_ladder_;
};

}  // namespace

std::unique_ptr<Engine> host_engine(Context& context, const Dataset& dataset, int64_t k, const Methods& methods,
                                    bool iterating) {
  return std::make_unique<HostEngine>(context, dataset, k, methods, iterating);
}

}  // namespace nearkit::detail
