#include <cmath>
#include <utility>

#include "data/dataset.h"
#include "data/distances.h"
#include "kernels/matrix.h"
#include "nearkit/error.h"
#include "nearkit/nearest.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

/// A task's rows of `a`, and its rows of `b`, each take about this much in float64.
constexpr int64_t kSideBytes = 256 << 10, kMostSideRows = 512;

class TileMaker {
 public:
  TileMaker(const Context& context, const MatrixView& a, const MatrixView& b, Metric metric)
      : metric_(metric),
        on_gpu_(context.on_gpu()),
        a_(a, ElementType::float64),
        b_(b, ElementType::float64),
        kernel_(metric == Metric::l2 ? table::difference_matrix : table::product_matrix,
                on_gpu_ ? context.gpu() : context.target(), ElementType::float64, order_variant(a.cols())),
        products_(distance_kernel(context.target(), ElementType::float64, a.cols(), Metric::dot)),
        panel_(kernel_.parameter("panel")) {}

  struct Scratch {
    RowScratch rows;
    Storage<double> panels, a_lengths, b_lengths, tile;
    int64_t packed = -1;
  };

  [[nodiscard]] int a_rows() const {
    return static_cast<int>(std::clamp<int64_t>(kSideBytes / (8 * a_.cols()), 4, kMostSideRows));
  }
  [[nodiscard]] int b_rows() const { return static_cast<int>(round_up(a_rows(), panel_)); }

  void fill(const Block& a, const Block& b, Matrix<double>& out, Scratch& scratch) const {
    if (std::exchange(scratch.packed, b.index) != b.index) pack(b, scratch);
    const int64_t cols = a_.cols();
    const Array panels(scratch.panels.data(), {{panel_}, {cols, panel_}, {ceil_div(b.size, panel_), cols * panel_}});
    const Array rows = a_.read(a.begin, a.size, scratch.rows);
    // A device copies an output back whole, gaps and all, and a stride has 32 bits.
    const bool in_place = !on_gpu_ && out.cols <= INT32_MAX;
    const Array tile = in_place ? Array::matrix(&out(a.begin, b.begin), a.size, b.size, out.cols)
                                : Array::matrix(scratch.tile.reserve(int64_t{a.size} * b.size), a.size, b.size);
    if (metric_ == Metric::l2) {
      kernel_(rows, panels, tile);
    } else {
      measure(rows, scratch.a_lengths);
      kernel_(rows, panels, int32_t{metric_ == Metric::cosine}, Array::vector(scratch.a_lengths.data(), a.size),
              Array::vector(scratch.b_lengths.data(), b.size), tile);
    }
    for (int64_t i = 0; !in_place && i < a.size; ++i) {
      std::copy_n(&scratch.tile[i * b.size], b.size, &out(a.begin + i, b.begin));
    }
  }

 private:
  /// Under dot the kernel takes lengths, and ignores them.
  void measure(const Array& rows, Storage<double>& lengths) const {
    const std::span<double> values(lengths.reserve(rows.rows(), 1), rows.rows());
    if (metric_ != Metric::cosine) return;
    products_(rows, all_rows(rows.rows()), rows, all_rows(rows.rows()), values);
    for (double& value : values) value = std::sqrt(value);
  }

  void pack(const Block& b, Scratch& scratch) const {
    const int64_t cols = b_.cols(), padded = round_up(b.size, panel_);
    const Array rows = b_.read(b.begin, b.size, scratch.rows);
    double* panels = scratch.panels.reserve(padded * cols);
    for (int64_t i = 0; i < padded; ++i) {
      const double* row =
          static_cast<const double*>(rows.data) + std::min<int64_t>(i, b.size - 1) * rows.dims[1].stride;
      double* lane = panels + i / panel_ * panel_ * cols + i % panel_;
      for (int64_t col = 0; col < cols; ++col) lane[col * panel_] = row[col];
    }
    measure(rows, scratch.b_lengths);
  }

  Metric metric_;
  bool on_gpu_;
  Rows a_, b_;
  Kernel kernel_, products_;
  int64_t panel_;
};

}  // namespace
}  // namespace detail

PairwiseResult pairwise_distances(const MatrixView& a, const MatrixView& b, const PairwiseOptions& options) {
  using namespace detail;
  Context context(options.execution, "pairwise_distances");
  named_dataset(context, "a", a, options.metric);
  named_dataset(context, "b", b, options.metric);
  if (a.cols() != b.cols()) throw InvalidInput(text("b: there are ", b.cols(), " columns, but a has ", a.cols()));
  if (a.rows() > INT64_MAX / 16 / b.rows()) {
    throw InvalidInput(text("a matrix of ", a.rows(), " by ", b.rows(), " distances cannot be held in memory"));
  }

  const TileMaker maker(context, a, b, options.metric);
  const int64_t a_blocks = ceil_div(a.rows(), maker.a_rows()), tasks = a_blocks * ceil_div(b.rows(), maker.b_rows());
  const int64_t scratch_bytes = 8 * int64_t{maker.b_rows()} * (2 * a.cols() + (context.on_gpu() ? maker.a_rows() : 2));
  context.require_memory(8 * a.rows() * b.rows() + std::min<int64_t>(context.workers(), tasks) * scratch_bytes);

  PairwiseResult result;
  result.distances = {a.rows(), b.rows(), std::vector<double>(a.rows() * b.rows())};
  PerWorker<TileMaker::Scratch> scratch(context);
  context.parallel(tasks, [&](int64_t task, int worker) {
    maker.fill(block_at(task % a_blocks, a.rows(), maker.a_rows()), block_at(task / a_blocks, b.rows(), maker.b_rows()),
               result.distances, scratch[worker]);
  });
  return context.finish(std::move(result));
}

}  // namespace nearkit
