// The processes that make one fit together. All that they exchange is sums of integers, which no order changes.
//
// Every exchange begins with a sum of one fixed size, whose first word counts the ranks that have failed. A rank that
// throws joins that sum in place of whichever exchange the others come to next, so none of them waits for ever.
#pragma once

#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace nearkit::detail {

class Ranks {
 public:
  /// One process by itself.
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// How many of the ranks share this machine.
  [[nodiscard]] int on_machine() const { return on_machine_; }

  /// Runs `work`, within which all exchanges take place. If it throws on any rank it throws on all, with the message
  /// and fields of the lowest that failed. Nothing can be exchanged after that.
  void together(const std::function<void()>& work);

  /// Replaces each word by its sum over the ranks. All ranks make the same calls with the same sizes.
  void sum(std::span<int64_t> words);
  /// The same as a function.
  auto summer() {
    return [this](std::span<int64_t> words) { sum(words); };
  }

  /// Gives all ranks the values that each filled in. Every byte must be 0 on all ranks but one.
  template <class T>
  void overlay(std::span<T> values) {
    if (size_ == 1 || values.empty()) return;
    std::vector<int64_t> words((values.size_bytes() + 7) / 8);
    std::memcpy(words.data(), values.data(), values.size_bytes());
    sum(words);
    std::memcpy(static_cast<void*>(values.data()), words.data(), values.size_bytes());
  }

  /// Every rank's value, in the order of the ranks.
  template <class T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(size_);
    std::memset(static_cast<void*>(all.data()), 0, all.size() * sizeof(T));
    all[rank_] = own;
    overlay(std::span(all));
    return all;
  }

  /// Replaces a vector or a string by that of rank `from`.
  template <class Values>
  void broadcast(Values& values, int from) {
    int64_t count = rank_ == from ? std::ssize(values) : 0;
    sum({&count, 1});
    if (rank_ != from) values.assign(count, {});
    overlay(std::span(values));
  }

 protected:
  void set_place(int rank, int size, int on_machine) {
    rank_ = rank;
    size_ = size;
    on_machine_ = on_machine;
  }

  /// The bare sum. An exception from it means that the ranks can no longer reach each other.
  virtual void add_up(std::span<int64_t> /*words*/) {}

 private:
  void exchange(std::span<int64_t> words);
  [[noreturn]] void throw_first_failure(const std::exception_ptr& own);

  int rank_ = 0, size_ = 1, on_machine_ = 1;
  bool ended_ = false;
};

}  // namespace nearkit::detail
