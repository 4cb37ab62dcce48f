#include "search/box_labeler.h"

#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

namespace nearkit::detail {

/// One task's walk over a subtree. It gathers the rows to be labelled until they span a block, so that the kernel and
/// the caller get many at once.
template <int kCols>
class BoxLabeler::Descent {
 public:
  Descent(BoxLabeler& labeler, const Matrix<double>& centers, const Labelled& labelled, int worker)
      : labeler_(labeler),
        boxes_(labeler.boxes_),
        centers_(centers),
        labelled_(labelled),
        index_(worker),
        worker_(labeler.workers_[worker]) {
    if (!worker_.runs) worker_.runs.emplace(labeler.context_.target(), boxes_);
  }

  /// Returns the number of pairs of a row and a center that were measured.
  int64_t run(int32_t root) {
    // Each level has its list behind its parent's. Only pages that are used take memory.
    int32_t* all = worker_.lists.reserve(centers_.rows * (std::bit_width(static_cast<uint32_t>(boxes_.leaves())) + 1));
    std::iota(all, all + centers_.rows, 0);
    descend(root, {all, all + centers_.rows});
    flush();
    return measured_;
  }

 private:
  void descend(int32_t node, std::span<int32_t> listed) {
    const auto [begin, end] = boxes_.rows_of(node);
    if (begin == end) return;
    if (listed.size() > 1) {
      const CenterFilter<kCols> filter{centers_.values.data()};
      const RowBox& box = boxes_.box(node);
      listed = filter.rivals(box, filter.nearest(box.center(), listed), listed, listed.data() + listed.size());
    }
    if (node < boxes_.leaves()) {
      descend(2 * node, listed);
      return descend(2 * node + 1, listed);
    }
    const int32_t owner = listed.size() == 1 ? listed[0] : -1;
    if (std::exchange(labeler_.owners_[node - boxes_.leaves()], owner) == owner && owner >= 0) return;
    // Long runs of one label go by themselves, since they can be summed faster.
    constexpr int kLongRun = 256;
    for (int32_t first = begin; first < end;) {
      const int size = std::min(kMaxBlockRows, end - first);
      const bool alone = owner >= 0 && size >= kLongRun;
      if (alone) flush();
      add({0, first, size}, listed);
      if (alone) flush();
      first += size;
    }
  }

  void add(const Block& run, Indices listed) {
    if (run.begin + run.size - span_.begin > kMaxBlockRows) flush();
    if (span_.size == 0) span_.begin = run.begin;
    span_.size = static_cast<int>(run.begin + run.size - span_.begin);
    if (listed.size() == 1) {
      std::fill_n(&labeler_.labels_[run.begin], run.size, listed[0]);
      return;
    }
    worker_.runs->add(run, listed);
    measured_ += run.size * std::ssize(listed);
  }

  void flush() {
    worker_.runs->finish(as_array(centers_), [&](const Block& run, const int32_t* labels, const double*) {
      std::copy_n(labels, run.size, &labeler_.labels_[run.begin]);
    });
    if (span_.size > 0) labelled_(span_, index_);
    span_.size = 0;
  }

  BoxLabeler& labeler_;
  const Boxes& boxes_;
  const Matrix<double>& centers_;
  const Labelled& labelled_;
  int index_;
  Worker& worker_;
  Block span_;
  int64_t measured_ = 0;
};

BoxLabeler::BoxLabeler(Context& context, const Boxes& boxes)
    : context_(context),
      boxes_(boxes),
      labels_(boxes.dataset().rows()),
      owners_(boxes.leaves(), -1),
      workers_(context) {}

WorkCounts BoxLabeler::relabel(const Matrix<double>& centers, const Labelled& labelled) {
  // Every task starts from all the centers, so there are just enough of them to keep the threads even.
  const auto tasks = std::min(boxes_.leaves(), static_cast<int32_t>(std::bit_ceil(8U * context_.workers())));
  std::atomic<int64_t> measured = 0;
  context_.parallel(tasks, [&](int64_t task, int worker) {
    const auto root = static_cast<int32_t>(tasks + task);
    measured += centers.cols == 1   ? Descent<1>(*this, centers, labelled, worker).run(root)
                : centers.cols == 2 ? Descent<2>(*this, centers, labelled, worker).run(root)
                : centers.cols == 3 ? Descent<3>(*this, centers, labelled, worker).run(root)
                                    : Descent<4>(*this, centers, labelled, worker).run(root);
  });
  return {.confirmed = measured};
}

}  // namespace nearkit::detail
