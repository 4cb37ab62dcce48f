#include "jobs/neighbors/device/pairwise.h"

#include <cmath>
#include <utility>

#include "data/checks.h"
#include "data/dataset.h"
#include "data/distances.h"
#include "data/memory.h"
#include "data/parts/device_rows.h"
#include "jobs/neighbors/bindings.h"
#include "kernels/panels.h"
#include "nearkit/nearest.h"
#include "runtime/fault.h"
#include "runtime/large_vector.h"

namespace nearkit {
namespace detail {
namespace {

/// A task's rows of `a`, and its rows of `b`, each take about this much in float64.
constexpr int64_t kSideBytes = 256 << 10, kMostSideRows = 512;

class TileMaker {
 public:
  TileMaker(const Context& context, const MatrixView& a, const MatrixView& b, Metric metric)
      : metric_(metric),
        a_(a, ElementType::float64),
        b_(b, ElementType::float64),
        differences_(context.target(), ElementType::float64, order_variant(a.cols())),
        products_(context.target(), ElementType::float64, order_variant(a.cols())),
        norms_(distance_kernel(context.target(), ElementType::float64, a.cols(), Metric::dot)),
        panel_(metric == Metric::l2 ? differences_.parameter("panel") : products_.parameter("panel")) {}

  struct Scratch {
    RowScratch rows;
    Storage<double> packed, a_room, b_room, tile;
    Array panels, b_norms;
    int64_t packed_block = -1;
  };

  [[nodiscard]] int a_rows() const {
    return static_cast<int>(std::clamp<int64_t>(kSideBytes / (8 * a_.cols()), 4, kMostSideRows));
  }
  [[nodiscard]] int b_rows() const { return static_cast<int>(round_up(a_rows(), panel_)); }

  void fill(const Block& a, const Block& b, Matrix<double>& out, Scratch& scratch) const {
    if (std::exchange(scratch.packed_block, b.index) != b.index) {
      const Array rows = b_.read(b.begin, b.size, scratch.rows);
      scratch.panels = pack_float64_panels(rows, panel_, scratch.packed);
      scratch.b_norms = norms_of(rows, scratch.b_room);
    }
    const Array rows = a_.read(a.begin, a.size, scratch.rows);
    const bool in_place = out.cols <= INT32_MAX;  // A stride has 32 bits.
    const Array tile = in_place ? Array::matrix(&out(a.begin, b.begin), a.size, b.size, out.cols)
                                : Array::matrix(scratch.tile.reserve(int64_t{a.size} * b.size), a.size, b.size);
    if (metric_ == Metric::l2) {
      differences_({rows, scratch.panels, tile});
    } else {
      const Array a_norms = norms_of(rows, scratch.a_room);
      products_({rows, scratch.panels, int32_t{metric_ == Metric::cosine}, a_norms, scratch.b_norms, tile});
    }
    for (int64_t i = 0; !in_place && i < a.size; ++i) {
      std::copy_n(&scratch.tile[i * b.size], b.size, &out(a.begin + i, b.begin));
    }
  }

 private:
  /// Under dot the kernel takes norms, and ignores them.
  Array norms_of(const Array& rows, Storage<double>& room) const {
    const int64_t count = rows.rows();
    double* squares = room.reserve(2 * count, 1);
    if (metric_ == Metric::cosine) {
      norms_({rows, all_rows(count), rows, all_rows(count), std::span(squares, count)});
      std::transform(squares, squares + count, squares + count, [](double square) { return std::sqrt(square); });
    }
    return Array::matrix(squares, 2, count);
  }

  Metric metric_;
  Rows a_, b_;
  Kernel<kernels::DifferenceMatrix> differences_;
  Kernel<kernels::ProductMatrix> products_;
  Kernel<kernels::PairDistances> norms_;
  int64_t panel_;
};

Matrix<double> blank_matrix(Context& context, int64_t rows, int64_t cols) {
  context.require_memory(rows * cols * kBytes<double>);
  Matrix<double> blank{rows, cols};
  resize_large(context, blank.values, rows * cols);
  return blank;
}

Matrix<double> pairwise_on_host(Context& context, const MatrixView& a, const MatrixView& b, Metric metric) {
  const TileMaker maker(context, a, b, metric);
  const int64_t a_blocks = ceil_div(a.rows(), maker.a_rows()), tasks = a_blocks * ceil_div(b.rows(), maker.b_rows());
  const int64_t copies = center_bytes(2, maker.b_rows(), a.cols());  // Converted, and in panels.
  context.require_memory(std::min<int64_t>(context.workers(), tasks) * (copies + 4 * kBytes<double> * maker.b_rows()));
  Matrix<double> distances = blank_matrix(context, a.rows(), b.rows());
  PerWorker<TileMaker::Scratch> scratch(context);
  context.parallel(tasks, [&](int64_t task, int worker) {
    maker.fill(block_at(task % a_blocks, a.rows(), maker.a_rows()), block_at(task / a_blocks, b.rows(), maker.b_rows()),
               distances, scratch[worker]);
  });
  return distances;
}

}  // namespace

PairwiseResult pairwise_into(const MatrixView& a, const MatrixView& b, const PairwiseOptions& options, double* room) {
  Context context(options.execution, "pairwise_distances");
  check_result_size("distances", a.rows(), b.rows());
  const Dataset rows = dataset_in_place(context, "a", a, options.metric),
                others = dataset_in_place(context, "b", b, options.metric);
  if (a.cols() != b.cols()) refuse("b", "there are ", b.cols(), " columns, but a has ", a.cols());
  PairwiseResult result;
  if (context.on_gpu()) {
    if (room == nullptr) result.distances = blank_matrix(context, a.rows(), b.rows());
    pairwise_on_device(context, rows, others, room != nullptr ? room : result.distances.values.data());
  } else {
    result.distances = pairwise_on_host(context, a, b, options.metric);
    if (room != nullptr) std::ranges::copy(std::exchange(result.distances, {}).values, room);
  }
  return context.finish(std::move(result));
}

}  // namespace detail

PairwiseResult pairwise_distances(const MatrixView& a, const MatrixView& b, const PairwiseOptions& options) {
  return detail::pairwise_into(a, b, options, nullptr);
}

}  // namespace nearkit
