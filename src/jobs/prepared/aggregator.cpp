#include "data/checks.h"
#include "data/convert.h"
#include "jobs/blocks/aggregate.h"
#include "jobs/prepared/on_gpu.h"
#include "jobs/prepared/workspace.h"

namespace nearkit {
namespace detail {

namespace table::aggregate_variants {
extern const KernelRows plain, weighted;
}

namespace {

using Window = RunningSums::Window;

constexpr Range kAnyFloat64{RunningSums::kLargest, kFinestExponent};

/// What any values of a compute type keep to.
Range widest_range(ElementType type) {
  return type == ElementType::uint8 ? Range{255, 0} : type == ElementType::float32 ? Range{0x1p127, -149} : kAnyFloat64;
}

void check_largest(std::string_view name, const MatrixView& view, const Range& range) {
  for (int64_t row = 0; range.largest > RunningSums::kLargest && row < view.rows(); ++row) {
    for (int64_t col = 0; col < view.cols(); ++col) {
      const auto value = element_at<double>(view, row, col);  // No other type is that large.
      if (std::abs(value) <= RunningSums::kLargest) continue;
      refuse(cell_of(name, view, row, col), "is ", value, ", and an Aggregator takes none above 1e130 in magnitude");
    }
  }
}

class AggregatorState final : public Workspace {
 public:
  AggregatorState(int64_t k, int64_t cols, const Execution& execution)
      : Workspace(execution, "aggregate"), k_(k), cols_(cols) {
    if (k < 1) refuse_value("k", k, "but must be at least 1");
    if (cols < 1) refuse_value("cols", cols, "but must be at least 1");
    if (k > (1 << 28) / cols) refuse_value("k", k, "and with ", cols, " columns that makes more than 2^28 sums");
    totals_ = for_each_part<Totals>(k, cols);
  }

  void add(const MatrixView& data, const VectorView& labels, const VectorView& weights) {
    if (!check_rows("data", data, cols_, "the sums have") && labels.size() == 0 && weights.size() == 0) return;
    check_size("labels", labels, data.rows());
    if (weights.size() != 0) check_size("weights", weights, data.rows());
    if (!has_gpu()) return add_on_host(data, labels, weights);
    on_gpu([&](Context& context) {
      const VectorView own_labels = context.on_host(labels), own_weights = context.on_host(weights);
      if (!add_on_gpu(context, data, own_labels, own_weights))
        add_on_host(context.on_host(data), own_labels, own_weights);
    });
  }

  /// Rows of the host are added sooner than they would go up.
  bool add_on_gpu(Context& context, const MatrixView& data, const VectorView& labels, const VectorView& weights) {
    if (!context.on_device(data.data())) return false;
    Totals batch(k_, cols_);
    const int32_t* checked = checked_labels(context, labels.column(), k_, batch.labels);
    batch.weight_range = Weights(context, weights, data.rows()).unscaled_range();
    check_largest("weights", weights.column(), batch.weight_range);
    if (!nearkit_prepared_on_gpu.add(context, data, checked, weights.column(), batch)) return false;
    totals_[0].reserve_as(batch);
    totals_[0].add(batch);
    return true;
  }

  void add_on_host(const MatrixView& data, const VectorView& labels, const VectorView& weights) {
    const Batch batch{Rows(data), labels.column(), Rows(weights.column(), ElementType::float64)};
    for (Totals& totals : totals_) totals.range = totals.weight_range = {};

    // All that can fail comes first, so that a batch is added whole or not at all.
    const int64_t row_work = 16 * cols_;
    split(data.rows(), row_work, batch.rows.tile_rows(),
          [&](Context& context, int part, const Block& block) { check(context, batch, block, totals_[part]); });
    uninterrupted([&] {
      split(data.rows(), row_work, batch.rows.tile_rows(),
            [&](Context& context, int part, const Block& block) { add(context, batch, block, totals_[part]); });
    });
  }

  void merge(const AggregatorState& other) {
    if (other.k_ != k_ || other.cols_ != cols_) {
      refuse("other", "it has ", other.k_, " by ", other.cols_, " sums, but this has ", k_, " by ", cols_);
    }
    alone([&](Context&) {
      for (const Totals& totals : other.totals_) totals_[0].reserve_as(totals);
      for (const Totals& totals : other.totals_) totals_[0].add(totals);
    });
  }

  void read(std::span<double> sums, std::span<double> weights, std::span<int64_t> counts) {
    check_room("sums", sums.size(), k_ * cols_, true);
    check_room("weights", weights.size(), k_, true);
    check_room("counts", counts.size(), k_, true);
    if (!has_gpu()) return read_on_host(sums, weights, counts);
    on_gpu([&](Context& context) {
      Vector<double> own_sums(sums.size()), own_weights(weights.size());
      Vector<int64_t> own_counts(counts.size());
      read_on_host(own_sums, own_weights, own_counts);
      const auto deliver = [&](const auto& own, auto to) {
        context.deliver(own.data(), std::ssize(std::as_bytes(to)), to.data());
      };
      deliver(own_sums, sums);
      deliver(own_weights, weights);
      deliver(own_counts, counts);
    });
  }

  void read_on_host(std::span<double> sums, std::span<double> weights, std::span<int64_t> counts) {
    alone([&](Context&) {
      Totals& all = totals_[0];
      for (int part = 1; part < parts(); ++part) {
        all.reserve_as(totals_[part]);
        all.add(totals_[part]);
        totals_[part].clear();
      }
      all.settle();
      if (!sums.empty()) all.sums.read(target(), sums.data());
      if (!weights.empty()) all.weights.read(target(), weights.data());
      if (!counts.empty()) std::ranges::copy(all.counts, counts.begin());
    });
  }

  void clear() {
    for (Totals& totals : totals_) totals.clear();
  }

 private:
  struct Batch {
    Rows rows;
    MatrixView labels;
    Rows weights;

    [[nodiscard]] bool weighted() const { return weights.count() > 0; }
  };

  /// A block as the kernel takes it.
  struct Tile {
    Array rows;
    Indices labels;
    std::span<const double> weights;
  };

  Tile load(Context& context, const Batch& batch, const Block& block, Totals& totals) const {
    const int32_t* labels =
        checked_labels(context, row_range(batch.labels, block.begin, block.size), k_, totals.labels);
    const void* weights = batch.weighted() ? batch.weights.copy(block.begin, block.size, totals.row_weights).data
                                           : unit_weights(0).data();
    return {batch.rows.read(block.begin, block.size, totals.rows), Indices(labels, block.size),
            std::span(static_cast<const double*>(weights), block.size)};
  }

  void check(Context& context, const Batch& batch, const Block& block, Totals& totals) const {
    context.poll();
    load(context, batch, block, totals);
    const Rows rows(row_range(batch.rows.view(), block.begin, block.size));
    totals.range.include(check_values(context, "data", rows));
    check_largest("data", rows.view(), totals.range);
    if (!batch.weighted()) return totals.sums.reserve(Window::of(widest_range(rows.type())));

    const MatrixView view = row_range(batch.weights.view(), block.begin, block.size);
    totals.weight_range.include(Weights(context, first_column(view), block.size).unscaled_range());
    check_largest("weights", view, totals.weight_range);
    const Window widest = Window::of(widest_range(rows.type()), kAnyFloat64);
    totals.sums.reserve(totals.products().underflows() ? widest : widest.without_underflow());
    totals.weights.reserve(Window::of(kAnyFloat64));
  }

  void add(Context& part, const Batch& batch, const Block& block, Totals& totals) const {
    totals.uncarried += block.size;
    if (totals.uncarried > RunningSums::kRowsPerCarry) {
      totals.sums.carry();
      totals.weights.carry();
      totals.uncarried = block.size;
    }
    const Tile tile = load(part, batch, block, totals);
    const auto add_to = [&](RunningSums& sums, const Array& rows, bool weighted, Window window,
                            Vector<int64_t>& counts) {
      const Kernel<kernels::Aggregate> kernel(
          target(), rows.type, weighted ? "weighted" : "",
          weighted ? table::aggregate_variants::weighted : table::aggregate_variants::plain);
      kernel({.rows = rows,
              .index = all_rows(block.size),
              .labels = tile.labels,
              .how = {ones(block.size), tile.weights, window.units(), 1.0},
              .label_count = static_cast<int32_t>(k_),
              .sums = sums.open(window),
              .counts = counts});
    };
    if (!batch.weighted()) return add_to(totals.sums, tile.rows, false, Window::of(totals.range), totals.fresh);
    if (totals.products().underflows()) {
      add_tiny_products(tile, totals);
    } else {
      add_to(totals.sums, tile.rows, true, totals.products(), totals.counts);
    }
    add_to(totals.weights, Array::matrix(tile.weights.data(), block.size, 1), false, Window::of(totals.weight_range),
           totals.unused_counts);
  }

  /// Products of bytes never underflow, so the rows are float32 or float64.
  void add_tiny_products(const Tile& tile, Totals& totals) const {
    totals.sums.open(totals.products());
    for (int64_t row = 0; row < tile.rows.rows(); ++row) {
      ++totals.counts[tile.labels[row]];
      for (int64_t col = 0, at = row * tile.rows.dims[1].stride; col < cols_; ++col, ++at) {
        const double value = tile.rows.type == ElementType::float32 ? static_cast<const float*>(tile.rows.data)[at]
                                                                    : static_cast<const double*>(tile.rows.data)[at];
        totals.sums.add_product(tile.labels[row], col, value, tile.weights[row]);
      }
    }
  }

  int64_t k_, cols_;
  std::vector<Totals> totals_;  // One for each part.
};

AggregatorState& state_of(Workspace& workspace) { return static_cast<AggregatorState&>(workspace); }

}  // namespace
}  // namespace detail

Aggregator::Aggregator(int64_t k, int64_t cols, const AggregatorOptions& options)
    : PreparedKernel(std::make_unique<detail::AggregatorState>(k, cols, options.execution)) {}

void Aggregator::add(const MatrixView& data, const VectorView& labels, const VectorView& weights) {
  detail::state_of(workspace()).add(data, labels, weights);
}

void Aggregator::merge(const Aggregator& other) {
  detail::state_of(workspace()).merge(detail::state_of(other.workspace()));
}

void Aggregator::read(std::span<double> sums, std::span<double> weights, std::span<int64_t> counts) {
  detail::state_of(workspace()).read(sums, weights, counts);
}

void Aggregator::clear() { detail::state_of(workspace()).clear(); }

}  // namespace nearkit
