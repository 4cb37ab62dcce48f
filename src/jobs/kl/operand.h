// An array of any rank, read as the rows along its last axis.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nearkit/array_view.h"
#include "runtime/array.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// Consecutive columns of consecutive rows.
struct Window {
  int64_t row = 0, rows = 0, col = 0, cols = 0;

  bool operator==(const Window&) const = default;
};

/// Such as "(2, 3)".
std::string tuple_text(const std::vector<int64_t>& numbers);

class Operand {
 public:
  /// Throws unless the view has an axis, values, a known type and a pointer. Its first row gets the number `first_row`.
  Operand(std::string name, const ArrayView& view, int64_t first_row = 0);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] ElementType type() const { return run_.type(); }
  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t cols() const { return run_.cols(); }

  /// Whether any of these bytes lie between the first and the last of the array's.
  [[nodiscard]] bool overlaps(const void* data, size_t bytes) const;

  /// The window where it lies, if a kernel can read it there.
  [[nodiscard]] std::optional<Array> in_place(const Window& window) const;

  /// The window's first rows, as far as they are evenly spaced.
  [[nodiscard]] MatrixView start_of(const Window& window) const;

  /// The same values where the host can read them, as Context::on_host has them.
  [[nodiscard]] Operand on_host(Context& context) const;
  /// The same only if they lie on the device, and its kernels cannot read a row of them.
  [[nodiscard]] Operand reachable(Context& context) const;

  /// A dense copy in float32 or float64, whichever holds the values.
  Array copy(const Window& window, ElementType type, Storage<std::byte>& scratch) const;

 private:
  struct Axis {
    int64_t extent, stride;
  };

  /// From the first of its bytes to the last, with the gaps.
  [[nodiscard]] std::span<const std::byte> reach() const;

  std::string name_;
  MatrixView run_;           // The first evenly spaced rows.
  std::vector<Axis> outer_;  // What numbers such runs, the fastest axis first.
  int64_t first_row_, rows_ = 1;
};

}  // namespace nearkit::detail
