// Building blocks that move whole rows, in their own element type.
#pragma once

#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

#include "nearkit/assign.h"
#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

/// The caller's room for rows that follow each other without gaps. After an error its contents are unspecified.
class OutputView {
 public:
  /// A std::vector, std::array or std::span.
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  OutputView(Range&& values)  // NOLINT(bugprone-forwarding-reference-overload): the constraint rules out copies.
      : OutputView(std::data(values), element_type_of<std::ranges::range_value_t<Range>>(), std::ssize(values)) {}

  /// For a type known only at run time. The size counts elements.
  OutputView(void* data, ElementType type, int64_t size) : data_(data), type_(type), size_(size) {}

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] int64_t size() const { return size_; }

 private:
  void* data_;
  ElementType type_;
  int64_t size_;
};

struct GroupOptions {
  Execution execution{};
};

struct GroupResult {
  std::vector<int64_t> labels;  ///< The distinct labels, rising.
  /// The rows of labels[i] are order[offsets[i]] up to, and without, order[offsets[i + 1]].
  std::vector<int64_t> offsets;
  std::vector<int64_t> order;  ///< Every row, by label. Rows of one label keep their order.
  bool ordered = false;        ///< The labels never fell, so `order` is 0, 1, 2 and so on, and nothing was sorted.
  std::string target;          ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Sorts the rows by label, stably. Labels are whole numbers that int64 holds, in any element type.
GroupResult group_rows(const VectorView& labels, const GroupOptions& options = {});

struct GatherOptions {
  Execution execution{};
};

struct GatherResult {
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Copies row indices[i] of the data to row i of `out`, bit for bit. Indices may repeat; one out of range is an error.
/// `out` has the data's element type and a row for each index, and overlaps neither input.
GatherResult gather_rows(const MatrixView& data, const VectorView& indices, const OutputView& out,
                         const GatherOptions& options = {});

struct ReconstructOptions {
  Metric metric = Metric::l2;
  Execution execution{};
};

struct ReconstructResult {
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Writes each row's nearest center to `out`, which has the data's element type and size, and may be the data itself.
/// Values are rounded to the nearest that the type holds, halves to even, and saturate at its finite limits.
ReconstructResult reconstruct(const MatrixView& data, const MatrixView& centers, const OutputView& out,
                              const ReconstructOptions& options = {});

}  // namespace nearkit
