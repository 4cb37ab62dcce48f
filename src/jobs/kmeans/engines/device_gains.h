// For each candidate of a pool, the rows that it may bring closer than their nearest seeds, with their distances.
#pragma once

#include "kernels/draws.h"
#include "search/pairs/dataset.h"

namespace nearkit::detail {

class DeviceGains {
 public:
  static constexpr int64_t kPairBytes = kBytes<int32_t, int32_t, double>;
  static constexpr Footprint kFootprint{.optional = ListShape().row_pairs * kPairBytes};

  /// `closest` has each chunk's distances to the nearest seeds. They only ever fall, so a list stays complete.
  DeviceGains(DeviceDataset& data, const std::vector<DeviceArray>& closest) : data_(data), closest_(closest) {}

  /// Takes a new pool, and keeps each chunk's list if there is room. The others are made again in every for_each.
  void list(const Array& pool) {
    pool_ = pool;
    data_.screen().set_centers(pool);
    lists_.clear();
    int64_t room = data_.chunks.plan().optional_bytes;
    data_.chunks.for_each([&](const Block& chunk) {
      List& own = lists_.emplace_back(List{.size = count(chunk)});
      const bool alone = data_.chunks.count() == 1;
      if (own.size == 0 ||
          own.size > (alone ? data_.list.capacity() : std::min(data_.list.capacity(), room / kPairBytes)))
        return;
      own.gains = window(chunk, 0, own.size);
      if (alone) return;
      room -= own.size * kPairBytes;
      own.gains = {own.keep(queue(), own.gains->row_index), own.keep(queue(), own.gains->slot_index),
                   own.keep(queue(), own.gains->distances)};
    });
  }

  [[nodiscard]] bool all_kept() const {
    return std::ranges::all_of(lists_, [](const List& own) { return own.size == 0 || own.gains; });
  }

  void for_each(const std::function<void(const Block& chunk, const kernels::Gains&)>& visit) {
    data_.chunks.for_each([&](const Block& chunk) {
      const List& own = lists_[chunk.index];
      if (own.gains) return visit(chunk, *own.gains);
      const int64_t size = own.size == 0 ? 0 : count(chunk), step = data_.list.capacity();
      for (int64_t first = 0; first < size; first += step)
        visit(chunk, window(chunk, first, std::min(step, size - first)));
    });
  }

 private:
  struct List {
    int64_t size = 0;
    std::optional<kernels::Gains> gains{};
    std::vector<DeviceArray> copies{};

    Array keep(Queue& queue, const Array& values) {
      queue.copy(values, copies.emplace_back(queue, values.type, size).all());
      return copies.back().all();
    }
  };

  [[nodiscard]] Queue& queue() const { return data_.chunks.queue(); }

  int64_t count(const Block& chunk) {
    data_.screen().limit_by_squares(closest_[chunk.index].matrix(chunk.size, 1));
    data_.screen().mark(chunk, data_.list);
    data_.list.count(1);
    return data_.list.download_total();
  }

  kernels::Gains window(const Block& chunk, int64_t first, int64_t size) {
    const Pairs pairs = data_.list.window(first, size);
    data_.screen().refine(chunk, pairs);
    data_.confirm(chunk, pool_, Metric::l2, pairs);
    return {pairs.rows, pairs.centers, pairs.distances};
  }

  DeviceDataset& data_;
  const std::vector<DeviceArray>& closest_;
  Array pool_;
  std::vector<List> lists_;
};

}  // namespace nearkit::detail
