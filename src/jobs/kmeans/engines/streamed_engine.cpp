// A fit on rows that pass by in chunks. Only their labels stay.
#include "data/parts/shard.h"
#include "jobs/kmeans/engines/engine.h"
#include "search/labeler.h"

namespace nearkit::detail {
namespace {

class StreamedPartition final : public Partition {
 public:
  StreamedPartition(Shard& shard, int64_t k, const Methods& methods)
      : Partition(shard.context(), shard.dataset(), k), shard_(shard), methods_(methods), labels_(dataset_.rows()) {}

  void relabel(const Matrix<double>& centers, std::span<const double> squared_shifts) override {
    const bool first = squared_shifts.empty();
    shard_.for_each([&](const Dataset& chunk, int64_t begin) {
      dataset_ = chunk;
      Cascade cascade(context_, chunk, methods_, centers.rows, false);
      Labeler labeler(context_, chunk, cascade, methods_, centers, false);
      sums_.begin_update(labeler.labels(), first ? nullptr : &labels_[begin], begin > 0);
      labeler.relabel(centers, {}, [&](const Block& block, int worker) { sums_.offer(block, worker); });
      sums_.finish_update();
      if (first) std::copy_n(labeler.labels(), chunk.rows(), &labels_[begin]);
    });
  }

  ExactSum inertia(const Matrix<double>& centers) override {
    ExactSum sum;
    shard_.for_each([&](const Dataset& chunk, int64_t begin) {
      sum.merge(sum_of_distances(context_, chunk, centers, &labels_[begin]));
    });
    return sum;
  }

  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    FarRows found;
    shard_.for_each([&](const Dataset& chunk, int64_t begin) {
      found.merge(farthest_rows(context_, chunk, centers, &labels_[begin], count), count);
    });
    return found;
  }

  std::vector<int32_t> take_labels() override { return std::move(labels_); }

 private:
  Shard& shard_;
  const Methods& methods_;
  std::vector<int32_t> labels_;
};

class StreamedEngine final : public PassEngine {
 public:
  StreamedEngine(const Methods& methods, int64_t list_row_bytes) : methods_(methods), list_row_bytes_(list_row_bytes) {}

  std::unique_ptr<SeedRounds> rounds(Shard& shard) override {
    return streamed_rounds(shard, methods_, list_row_bytes_);
  }

  std::unique_ptr<Partition> partition(Shard& shard, const Matrix<double>& centers) override {
    return std::make_unique<StreamedPartition>(shard, centers.rows, methods_);
  }

 private:
  Methods methods_;
  int64_t list_row_bytes_;
};

}  // namespace

std::unique_ptr<Engine> streamed_engine(const Methods& methods, int64_t list_row_bytes) {
  return std::make_unique<StreamedEngine>(methods, list_row_bytes);
}

}  // namespace nearkit::detail
