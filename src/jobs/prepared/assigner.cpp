// Labels rows by one of the methods below, which all give the bits of assign(). A run packs the centers for its method
// unless an earlier one has. The screens are scaled to the centers, since the rows are not known beforehand.
#include "data/checks.h"
#include "data/convert.h"
#include "jobs/prepared/color_cells.h"
#include "jobs/prepared/on_gpu.h"
#include "jobs/prepared/packed_centers.h"
#include "jobs/prepared/workspace.h"

namespace nearkit {
namespace detail {
namespace {

enum class Method {
  integers,  // The argmin kernel on uint8 rows and centers.
  cells,     // The same on a frame, with only the centers that can win in a pixel's cell.
  direct,    // Every distance in float64.
  narrow,    // A screen with rows in the lanes, and then `direct` for the rows in doubt.
  wide,      // A screen with centers in the lanes.
};

class AssignerState final : public Workspace {
 public:
  // What runs once is marked cold, which keeps a program small.
  [[gnu::cold]] AssignerState(const MatrixView& centers, const AssignerOptions& options)
      : Workspace(options.execution, "assign"), metric_(options.metric), scratch_(for_each_part<Scratch>()) {
    check_center_metric(metric_);
    set_centers(centers);
  }

  [[gnu::cold]] ~AssignerState() override = default;

  void set_centers(const MatrixView& view) {
    if (!has_gpu()) return take_centers(view);
    on_gpu([&](Context& context) { take_centers(context.on_host(view)); });
    on_gpu_.copy = {};
  }

  void take_centers(const MatrixView& view) {
    cells_.reset();
    narrow_.reset();
    wide_.reset();
    alone([&](Context& context) {
      if (view.rows() > 1 << 30) refuse("centers", view.rows(), " rows are more than 2^30");
      check_shape("centers", view);
      Dataset checked = plain_dataset(context, "centers", view, metric_);
      const int64_t k = view.rows(), cols = view.cols();
      // The old centers stay until nothing can fail, and the view may be of them.
      const bool own = std::less_equal<const void*>()(values_.data(), view.data()) &&
                       std::less<const void*>()(view.data(), values_.data() + values_.capacity());
      Storage<double> fresh(own || k * cols > values_.capacity() ? k * cols : 0);
      has_bytes_ = false;
      if (view.type() == ElementType::uint8) {
        convert_rows(view, 0, k, ElementType::uint8, bytes_.reserve(k * cols));
        has_bytes_ = true;
      }
      if (fresh.capacity() > 0) std::swap(values_, fresh);
      convert_rows(view, 0, k, ElementType::float64, values_.data());
      checked.raw = Rows(MatrixView(values_.data(), k, cols));
      checked.points = metric_ == Metric::cosine ? checked.raw.unit(target()) : checked.raw;
      centers_ = checked;
    });
  }

  [[nodiscard]] const MatrixView& centers() const { return centers_->raw.view(); }

  void run(const MatrixView& data, std::span<int32_t> labels, std::span<double> distances) {
    const int64_t k = centers_->rows(), cols = centers_->cols();
    const bool any = check_rows("data", data, cols, "the centers have");
    check_room("labels", labels.size(), data.rows());
    check_room("distances", distances.size(), data.rows(), true);
    if (!any) return;
    if (has_gpu()) {
      return on_gpu([&](Context& context) {
        nearkit_prepared_on_gpu.assign(context, data, *centers_, on_gpu_, labels.data(),
                                       distances.empty() ? nullptr : distances.data());
      });
    }

    const Method method = choose(data);
    split(data.rows(), k * (cols + 8), prepare(method), [&](Context& context, int part, const Block& block) {
      context.poll();
      const Outputs out{&labels[block.begin], distances.empty() ? nullptr : &distances[block.begin]};
      const MatrixView rows = row_range(data, block.begin, block.size);
      if (method == Method::integers) return label_integers(rows, out, scratch_[part]);
      if (method == Method::cells) return cells_->label(rows, out.labels, out.distances, scratch_[part].cells);
      if (method == Method::wide) return label_wide(context, rows, out, scratch_[part]);
      label_rows(rows, method == Method::narrow, out, scratch_[part]);
    });
  }

 private:
  struct Outputs {
    int32_t* labels;
    double* distances;  // Null if they are not wanted.
  };

  struct alignas(64) Scratch {
    RowScratch rows;
    Storage<int32_t> integers;
    Storage<double> distances;
    ColorCells::Scratch cells;
    NarrowPacking::Scratch narrow;
    WidePacking::Scratch wide;
  };

  /// By shapes and types alone, so that what a call allocates does not depend on its values.
  [[nodiscard]] Method choose(const MatrixView& data) const {
    if (metric_ != Metric::l2) return Method::wide;
    const int64_t rows = std::min<int64_t>(data.rows(), kMaxBlockRows), k = centers_->rows(), cols = data.cols();
    const bool bytes = data.type() == ElementType::uint8 && has_bytes_;
    if (bytes && ColorCells::suit(data.rows(), cols, k)) return Method::cells;
    // The integer kernel widens the centers in each call, which a few rows do not repay if there are many.
    if (bytes && cols <= kernels::Argmin::kMostByteCols && (rows >= 512 || k * cols <= 4096)) return Method::integers;
    // A screen's calls take as long as so many products in float64.
    if (cols > kNarrowCols) return rows * k * cols <= 4096 ? Method::direct : Method::wide;
    // In cycles, roughly: float64 on whole tiles, against what a screen takes for a call and for a row.
    if (round_up(rows, 16) * k * (cols + 2) / 4 <= 1000 + 8 * rows) return Method::direct;
    return rows < 4 && k >= 256 ? Method::wide : Method::narrow;
  }

  /// Packs the centers for the method unless they are, and returns the rows that it takes at a time.
  int prepare(Method method) {
    if (method == Method::cells) {
      if (!cells_)
        alone([&](Context&) { cells_.emplace(target(), bytes_.data(), static_cast<int>(centers_->rows())); });
      return 1 << 22;
    }
    if (method == Method::wide) {
      if (!wide_) alone([&](Context& context) { wide_.emplace(context, *centers_, scratch_[0].wide); });
      return wide_->block_rows();
    }
    if (method == Method::narrow && !narrow_) alone([&](Context&) { narrow_.emplace(target(), *centers_); });
    return method == Method::integers ? kMaxBlockRows : 512;
  }

  void label_integers(const MatrixView& view, const Outputs& out, Scratch& scratch) const {
    const int64_t count = view.rows();
    const std::span distances(scratch.integers.reserve(count), count);
    integers_({Rows(view).read(0, count, scratch.rows), Array::matrix(bytes_.data(), centers_->rows(), view.cols()),
               std::span(out.labels, count), Array(distances)});
    if (out.distances != nullptr) std::ranges::copy(distances, out.distances);
  }

  /// The argmin kernel sums only narrow rows in the defined order.
  void label_by_pairs(const Array& rows, const Outputs& out, Scratch& scratch) const {
    const int64_t k = centers_->rows();
    const std::span distances(scratch.distances.reserve(k), k);
    const std::span same_row(scratch.integers.reserve(k), k);
    for (int32_t row = 0; row < rows.rows(); ++row) {
      std::ranges::fill(same_row, row);
      center_distances(target(), rows, metric_)({rows, same_row, as_array(*centers_), all_rows(k), distances});
      out.labels[row] = static_cast<int32_t>(std::ranges::min_element(distances) - distances.begin());
      if (out.distances != nullptr) out.distances[row] = distances[out.labels[row]];
    }
  }

  void label_directly(const Array& rows, const Outputs& out, Scratch& scratch) const {
    double* unwanted = scratch.distances.reserve(rows.rows());
    if (rows.cols() > kNarrowCols) return label_by_pairs(rows, out, scratch);
    direct_(rows, as_array(*centers_), out.labels, out.distances != nullptr ? out.distances : unwanted);
  }

  void label_rows(const MatrixView& view, bool screened, const Outputs& out, Scratch& scratch) const {
    const int64_t count = view.rows();
    const Rows rows(view, std::max(compute_type(view.type()), ElementType::float32));
    const Array tile = rows.read(0, count, scratch.rows);
    const double largest = range_of(target(), tile).largest;
    if (largest >= 0x1p53) {
      check_integers("data", view, 0, count);
      if (const double limit = square_limit(view.cols()); largest > limit)
        check_magnitudes("data", view, 0, count, limit);
    }
    if (!screened) return label_directly(tile, out, scratch);
    narrow_->label(rows, tile, largest, out.labels, scratch.narrow);
    measure(tile, out);
  }

  void label_wide(Context& context, const MatrixView& view, const Outputs& out, Scratch& scratch) const {
    const Dataset rows = plain_dataset(context, "data", view, metric_);
    const Array tile = rows.raw.read(0, view.rows(), scratch.rows);
    wide_->label(rows, tile, out.labels, scratch.wide);
    measure(tile, out);
  }

  /// Writes the distances of labelled rows, if they are wanted.
  void measure(const Array& rows, const Outputs& out) const {
    if (out.distances == nullptr) return;
    const std::span distances(out.distances, rows.rows());
    center_distances(target(), rows, metric_)(
        {rows, all_rows(rows.rows()), as_array(*centers_), Indices(out.labels, rows.rows()), distances});
  }

  Metric metric_;
  Kernel<kernels::Argmin> integers_{target(), ElementType::uint8};
  DirectSearch direct_{target()};
  Storage<double> values_;
  Storage<uint8_t> bytes_;  // The same, if they came as uint8.
  bool has_bytes_ = false;
  std::optional<Dataset> centers_;
  CentersOnGpu on_gpu_;
  std::optional<ColorCells> cells_;
  std::optional<NarrowPacking> narrow_;
  std::optional<WidePacking> wide_;
  std::vector<Scratch> scratch_;  // One for each part.
};

AssignerState& state_of(Workspace& workspace) { return static_cast<AssignerState&>(workspace); }

}  // namespace
}  // namespace detail

Assigner::Assigner(const MatrixView& centers, const AssignerOptions& options)
    : PreparedKernel(std::make_unique<detail::AssignerState>(centers, options)) {}

void Assigner::run(const MatrixView& data, std::span<int32_t> labels, std::span<double> distances) {
  detail::state_of(workspace()).run(data, labels, distances);
}

void Assigner::set_centers(const MatrixView& centers) { detail::state_of(workspace()).set_centers(centers); }

MatrixView Assigner::centers() const { return detail::state_of(workspace()).centers(); }

}  // namespace nearkit
