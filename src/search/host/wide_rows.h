// Where a wide screen gets a block's rows from: the caller's own bytes, a stored 8-bit copy, or a fresh encoding.
#pragma once

#include <vector>

#include "data/memory.h"
#include "search/host/encoder.h"

namespace nearkit::detail {

/// A block as the kernels take it. Row r of the block is row slots[r] here, or row r when `slots` is null.
struct WideBlock {
  kernels::ListedRows rows;
  const int32_t* slots = nullptr;
};

class WideRows {
 public:
  /// `type` is uint8 or float32. With `reused`, what can be computed once is stored if the memory allows.
  WideRows(Context& context, const Dataset& dataset, const Frame& frame, ElementType type, bool reused);

  /// The 8-bit value of the origin in each padded column.
  [[nodiscard]] Indices zero() const { return zero_; }

  WideBlock load(const Block& block, Indices rows, int worker);

 private:
  enum class Source { fresh, own_bytes, stored_bytes };

  struct Worker {
    Encoder::Scratch scratch;
    EncodedRows fresh;
    Storage<int32_t> slots;
  };

  WideBlock encode(const Block& block, Indices rows, Worker& worker) const;
  Array own_bytes(const Block& block, Worker& worker) const;

  OptionalClaim claim_;
  const Rows& points_;
  ElementType type_;
  int64_t padded_;
  Source source_ = Source::fresh;
  std::vector<int32_t> zero_;
  Encoder encoder_;
  EncodedRows stored_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail
