// For each of several points, the rows that it is closer to than their nearest seed was. The lists share a fixed
// amount of memory. When that runs out the last list is given up, so those that remain are complete.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/storage.h"

namespace nearkit::detail {

class GainLists {
 public:
  struct Gain {
    int64_t row;
    double distance;
  };

  explicit GainLists(int64_t bytes) : pages_(bytes / kPageBytes), gains_(pages_ * kPageGains) {}

  /// Starts this many empty lists.
  void reset(int count) {
    lists_.assign(count, {});
    count_ = count;
    free_.resize(pages_);
    // The lowest pages are used first, so that those never needed are never touched.
    for (int64_t i = 0; i < pages_; ++i) free_[i] = pages_ - 1 - i;
  }

  /// The lists that have not been given up.
  [[nodiscard]] int count() const { return count_; }

  /// Any thread may call it.
  void append(int index, std::span<const Gain> gains) {
    const std::lock_guard lock(mutex_);
    List& list = lists_[index];
    while (!gains.empty() && index < count_) {
      const int64_t used = list.size % kPageGains;
      if (used == 0 && free_.empty()) {
        free_ = std::move(lists_[--count_].pages);
        continue;
      }
      if (used == 0) {
        list.pages.push_back(free_.back());
        free_.pop_back();
      }
      const int64_t count = std::min(std::ssize(gains), kPageGains - used);
      std::copy_n(gains.begin(), count, &gains_[list.pages.back() * kPageGains + used]);
      list.size += count;
      gains = gains.subspan(count);
    }
  }

  /// Calls visit(gains) for each page of a list.
  template <class Visit>
  void for_each(int index, const Visit& visit) const {
    int64_t left = lists_[index].size;
    for (const int64_t page : lists_[index].pages) {
      visit(std::span<const Gain>(&gains_[page * kPageGains], std::min(left, kPageGains)));
      left -= kPageGains;
    }
  }

 private:
  /// A page's number is kept in `free_` and in a list, which may have room for twice as many.
  static constexpr int64_t kPageGains = 128, kPageBytes = kPageGains * sizeof(Gain) + 3 * sizeof(int64_t);

  struct List {
    std::vector<int64_t> pages;
    int64_t size = 0;
  };

  int64_t pages_;
  Storage<Gain> gains_;
  std::vector<int64_t> free_;
  std::vector<List> lists_;
  std::atomic<int> count_ = 0;
  std::mutex mutex_;
};

}  // namespace nearkit::detail
