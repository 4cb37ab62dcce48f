// Shards, from _shards.py, as a RowSource.
#pragma once

#include <cstring>

#include "data/parts/stream.h"
#include "python/call.h"

namespace nearkit::python {

class ShardRows final : public RowSource {
 public:
  static bool describes(nb::handle rows) { return nb::hasattr(rows, "_stretch"); }

  /// Needs the GIL, as does the destructor.
  explicit ShardRows(nb::handle shards)
      : stretch_(shards.attr("_stretch")),
        rows_(static_cast<int64_t>(nb::len(shards))),
        cols_(nb::cast<int64_t>(shards.attr("shape")[1])),
        type_(Borrowed("shards", stretch_(0, 0)).type()) {}

  [[nodiscard]] int64_t rows() const override { return rows_; }
  [[nodiscard]] int64_t cols() const override { return cols_; }
  [[nodiscard]] ElementType type() const override { return type_; }

  /// In steps, since a lazy shard allocates what it returns.
  void read(int64_t first, int64_t count, void* out) override {
    const int64_t row_bytes = cols_ * element_size(type_), step = detail::kChunkBytes / row_bytes + 1;
    const Gil gil;
    for (int64_t done = 0; done < count; done += step) {
      const int64_t rows = std::min(step, count - done);
      const Borrowed values("shards", stretch_(first + done, first + done + rows));
      std::memcpy(static_cast<char*>(out) + done * row_bytes, values.data(), rows * row_bytes);
    }
  }

 private:
  nb::object stretch_;
  int64_t rows_, cols_;
  ElementType type_;
};

}  // namespace nearkit::python
