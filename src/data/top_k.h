// The k lowest of a stream of values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "runtime/recycler.h"

namespace nearkit::detail {

/// Up to 64 values are kept sorted. More are collected unsorted, and thinned now and then.
template <class T>
class TopK {
 public:
  /// Only values below `cutoff` will be kept. With k = 0, all of those are.
  void reset(size_t k, const T& cutoff) {
    k_ = k == 0 ? SIZE_MAX / 2 : k;
    cutoff_ = cutoff;
    values_.clear();
    if (Recycler::current() != nullptr) values_.reserve(k + k / 4);  // So that no data needs more.
  }

  /// No value from here up can be among the k. It may lag behind the k-th lowest until thin() is called.
  [[nodiscard]] const T& cutoff() const { return cutoff_; }

  /// Takes a value below the cutoff.
  void add(const T& value) {
    if (k_ > kMostSorted) {
      values_.push_back(value);
      if (values_.size() == k_ || values_.size() >= k_ + k_ / 4) thin();
      return;
    }
    if (values_.size() < k_) values_.push_back(value);
    T* place = &values_.back();
    for (; place != values_.data() && value < place[-1]; --place) *place = place[-1];
    *place = value;
    if (values_.size() == k_) cutoff_ = values_.back();
  }

  /// Brings the cutoff down to the k-th lowest, if there are so many.
  void thin() {
    if (k_ <= kMostSorted || values_.size() < k_) return;
    select(values_.data(), values_.data() + k_ - 1, values_.data() + values_.size());
    values_.resize(k_);
    cutoff_ = values_.back();
  }

  [[nodiscard]] size_t size() const { return values_.size(); }

  std::span<const T> sorted() {
    thin();
    if (k_ > kMostSorted) std::sort(values_.begin(), values_.end());
    return values_;
  }

 private:
  static constexpr size_t kMostSorted = 64;

  /// As std::nth_element, whose branches are coin tosses. Long lists are first narrowed down without any.
  static void select(T* begin, T* nth, T* end) {
    constexpr int kMostRounds = 24, kShort = 8;
    for (int round = 0; round < kMostRounds && end - begin > kShort; ++round) {
      const auto [low, high] = std::minmax(*begin, end[-1]);
      const T pivot = std::clamp(*nth, low, high);
      T* split = begin;
      for (T* at = begin; at != end; ++at) {
        const T value = *at;
        *at = *split;
        *split = value;
        split += static_cast<int>(value < pivot);
      }
      if (split == begin) break;
      (nth < split ? end : begin) = split;
    }
    std::nth_element(begin, nth, end);
  }

  size_t k_ = 1;
  T cutoff_{};
  Vector<T> values_;
};

}  // namespace nearkit::detail
