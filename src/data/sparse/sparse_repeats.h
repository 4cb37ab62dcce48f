// Sparse rows of which most repeat another, as one-hot categories do.
//
// Each part of the rows is collapsed by itself, and the distinct ones keep the order of their first appearance.
#pragma once

#include <memory>
#include <optional>

#include "data/sparse/sparse_rows.h"
#include "runtime/large_vector.h"

namespace nearkit::detail {

class SparseRepeats {
 public:
  /// Null for dense or picked rows, for weights and, unless `wanted` decides, where too few rows repeat. The dataset's
  /// rows must outlive the result.
  static std::unique_ptr<SparseRepeats> find(Context& context, const Dataset& dataset, std::optional<bool> wanted);

  /// The distinct rows, with how often each occurs.
  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }
  /// Each original row's place among them.
  [[nodiscard]] const int32_t* ids() const { return ids_.data(); }
  /// What find() left claimed of the context.
  [[nodiscard]] int64_t bytes() const { return (dataset_->total_rows + 3 * dataset_->rows()) * kBytes<int32_t>; }

  /// `width` values for each original row, from those of the distinct ones.
  template <class T>
  std::vector<T> expand(Context& context, const T* values, int64_t width = 1) const {
    std::vector<T> all;
    resize_large(context, all, dataset_->total_rows * width);
    context.for_blocks(dataset_->total_rows, kMaxBlockRows, [&](const Block& block, int) {
      for (int64_t row = block.begin; row < block.begin + block.size; ++row) {
        width == 1 ? void(all[row] = values[ids_[row]])
                   : void(std::copy_n(values + ids_[row] * width, width, &all[row * width]));
      }
    });
    return all;
  }

 private:
  Storage<int32_t> ids_;
  std::vector<int64_t> firsts_;
  std::vector<int32_t> times_;
  std::optional<SparseRows> raw_, points_;
  std::optional<Dataset> dataset_;
};

}  // namespace nearkit::detail
