// The rows of a base that a search may find.
#pragma once

#include <vector>

#include "runtime/context.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// Its copies share their memory.
class Mask {
 public:
  /// Allows all the rows.
  explicit Mask(int64_t rows) : rows_(rows), count_(rows) {}
  /// Throws unless `allowed` is empty, or has a 0 or a 1 for each row. It must outlive the mask.
  Mask(Context& context, const VectorView& allowed, int64_t rows);
  /// Takes a 0 or a 1 for each row.
  Mask(Storage<uint8_t> flags, int64_t rows);

  /// Null if all are allowed.
  [[nodiscard]] const uint8_t* flags() const { return count_ == rows_ ? nullptr : flags_; }
  [[nodiscard]] bool allows(int64_t row) const { return count_ == rows_ || flags_[row] != 0; }
  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] bool is_full() const { return count_ == rows_; }

  /// The mask of `count` rows from `begin` on.
  [[nodiscard]] Mask part(int64_t begin, int64_t count) const;

  /// Lists up to `most` allowed rows from `begin` up to `end`, counted from `begin`. Returns where it stopped.
  int64_t list(int64_t begin, int64_t end, int64_t most, Vector<int32_t>& positions) const;

 private:
  int64_t rows_, count_;
  const uint8_t* flags_ = nullptr;
  std::shared_ptr<const Storage<uint8_t>> converted_;
};

}  // namespace nearkit::detail
