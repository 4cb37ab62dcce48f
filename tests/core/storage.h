// A table as a caller might hold it: in any element type and layout.
#pragma once

#include <cstddef>
#include <memory>

#include "oracle.h"

namespace nearkit::test {

constexpr int kElementTypes = 12;

enum class Layout { dense, padded, spread, transposed, reversed, unaligned };
constexpr int kLayouts = 6;

/// The nearest values that the type holds. 64-bit integers stay within what float64 holds too.
Table representable(Table table, ElementType type);

/// The elements end at a page that cannot be read, and the gaps between them hold NaN or the like. No sanitiser
/// sees into the kernels, so this is what catches a stray read there.
class Stored {
 public:
  /// The values are representable.
  Stored(const Table& table, ElementType type, Layout layout);

  [[nodiscard]] const MatrixView& view() const { return view_; }
  [[nodiscard]] VectorView column() const {
    return {view_.data(), view_.type(), view_.rows(), view_.row_stride_bytes()};
  }

 private:
  std::shared_ptr<std::byte> pages_;
  MatrixView view_;
};

}  // namespace nearkit::test
