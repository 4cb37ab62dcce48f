// Lists of a chunk's rows on the device: the constant ones, and those that a test of the rows makes.
#pragma once

#include "data/chunks.h"
#include "kernels/lists.h"
#include "runtime/storage.h"

namespace nearkit::detail {

class DeviceLists {
 public:
  static constexpr Footprint kFootprint{.scratch = kBytes<int32_t, int32_t>};

  explicit DeviceLists(const Chunks& chunks)
      : target_(chunks.target()),
        all_(chunks.sequence(ElementType::int32, 0, 1)),
        ones_(chunks.sequence(ElementType::int32, 1)) {}

  /// 0, 1, ..., count - 1.
  [[nodiscard]] Array all_rows(int64_t count) const { return all_.first(count); }
  [[nodiscard]] Array ones(int64_t count) const { return ones_.first(count); }

  /// Copies values(list(i)) to element i of `out`. The list is not empty.
  void gather(const Array& list, const Array& values, const DeviceArray& out) const {
    Kernel<kernels::Gather>(target_, values.type)({list, values, out.first(list.cols())});
  }

 private:
  Target target_;
  DeviceArray all_, ones_;
};

/// The entries of another list that passed a test, in their order. Kernels can follow it before the host knows its
/// length, since negative entries fill it up.
class FoundRows {
 public:
  /// With the kernel's masks, which take a quarter of a byte for a row, in blocks of 4,096 rows.
  static constexpr Footprint kFootprint{.scratch = kBytes<int32_t> + 1, .fixed = 2048 + kBytes<int32_t, int32_t>};

  explicit FoundRows(const Chunks& chunks)
      : target_(chunks.target()), entries_(chunks.device(), ElementType::int32, chunks.plan().chunk_rows + 2) {}

  /// Keeps rows(i) where a(i) <= b(i). Returns the list, which has the size of `rows`.
  Array find(const Array& rows, const Array& a, const Array& b) {
    size_ = rows.cols();
    Kernel<kernels::ListRows>(target_, a.type)({rows, a, b, entries_.first(size_ + 2)});
    return entries_.first(size_);
  }

  [[nodiscard]] Array first(int64_t count) const { return entries_.first(count); }

  /// Brings back the number of rows found, and nothing else.
  [[nodiscard]] int32_t count() const { return entry(size_ + 1); }

  struct Summary {
    int64_t found, tested;
    std::vector<int32_t> first;  // All the rows that were found, unless they are more than were expected.
  };

  /// One download, if no more than `expected` rows were found.
  [[nodiscard]] Summary summary(int64_t expected) const {
    std::vector<int32_t> rows = entries_.download<int32_t>(std::min(expected, size_) + 1);
    const bool whole = rows.back() < 0;
    const int32_t end = whole ? rows.back() : entry(size_);
    std::erase(rows, end);
    return {whole ? std::ssize(rows) : count(), -1 - int64_t{end}, std::move(rows)};
  }

  [[nodiscard]] std::vector<int32_t> download(int64_t count) const { return entries_.download<int32_t>(count); }

 private:
  [[nodiscard]] int32_t entry(int64_t index) const {
    int32_t value = 0;
    entries_.download(&value, 1, index);
    return value;
  }

  Target target_;
  DeviceArray entries_;
  int64_t size_ = 0;
};

}  // namespace nearkit::detail
