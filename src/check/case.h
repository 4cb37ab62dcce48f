// One call of a kernel, with its inputs and the means to judge its outputs.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "check/tensor.h"
#include "runtime/compiled_kernel.h"

namespace nearkit::check {

/// Counts comparisons. `what` names an output, and the indices an element of it. A NaN never passes.
class Tally {
 public:
  void expect(bool holds, std::string_view what, int64_t i = 0, int64_t j = 0);
  void same_bits(double found, double expected, std::string_view what, int64_t i = 0, int64_t j = 0, int64_t k = 0);
  void same_integer(int64_t found, int64_t expected, std::string_view what, int64_t i = 0, int64_t j = 0,
                    int64_t k = 0);
  void within(double found, double least, double most, std::string_view what, int64_t i = 0, int64_t j = 0);
  void near(double found, double expected, double error, std::string_view what, int64_t i = 0, int64_t j = 0) {
    within(found, expected - error, expected + error, what, i, j);
  }

  /// Each element has the bits of the expected value at its indices.
  void each(const Tensor& found, std::string_view what, const auto& expected) {
    found.for_each([&](int64_t i, int64_t j, int64_t k) {
      const auto value = at_index(expected, i, j, k);
      found.type() == ElementType::int64 || found.type() == ElementType::uint64
          ? same_integer(found.at<int64_t>(i, j, k), static_cast<int64_t>(value), what, i, j, k)
          : same_bits(found(i, j, k), static_cast<double>(value), what, i, j, k);
    });
  }

  /// Adds the counts of another tally, whose first mismatch happened at `place`.
  void merge(const Tally& other, std::string_view place);

  [[nodiscard]] int64_t compared() const { return compared_; }
  [[nodiscard]] int64_t mismatches() const { return mismatches_; }
  [[nodiscard]] const std::string& first_mismatch() const { return first_; }

 private:
  template <class... Details>
  void count(bool holds, std::string_view what, int64_t i, int64_t j, int64_t k, const Details&... details);

  int64_t compared_ = 0, mismatches_ = 0;
  std::string first_;
};

/// What limits a kernel. A multiply-add counts as two operations, and bytes are those read plus those written.
enum class Unit { bytes, float32_operations, float64_operations, int8_operations };

struct Work {
  Unit unit = Unit::bytes;
  int64_t amount = 0;
};

/// The bytes in these arrays. One that is read and written is listed twice.
Work traffic(std::initializer_list<Tensor> arrays);

/// A kernel with its arguments, which it keeps alive. Scalars must have the exact type.
struct Call {
  detail::CompiledKernel kernel;
  std::vector<detail::Argument> arguments{};
  std::vector<Tensor> arrays{}, outputs{};
  Work work{};  // That of reading or writing each array once.

  void add(Element auto scalar) { arguments.emplace_back(scalar); }
  void add(const Tensor& array) {
    arguments.emplace_back(arrays.emplace_back(array));
    work.amount += array.bytes();
  }

  [[nodiscard]] Call with(const auto&... more) const {
    Call call = *this;
    (call.add(more), ...);
    return call;
  }

  /// The outputs come last.
  [[nodiscard]] Call into(const auto&... written) const {
    Call call = with(written...);
    call.outputs = {written...};
    return call;
  }
};

/// Judges one call on the outputs as they are now, which matters where a kernel updates them in place.
using Compare = std::function<void(Tally&)>;

/// Tally::each, for a kernel that has one output.
Compare exactly(const Tensor& found, std::string_view what, const auto& expected) {
  return [=](Tally& tally) { tally.each(found, what, expected); };
}

/// Calls judge(tally, i) for each i below `count`.
Compare per_row(int64_t count, const auto& judge) {
  return [=](Tally& tally) {
    for (int64_t i = 0; i < count; ++i) judge(tally, i);
  };
}

/// Calls judge(tally, i, j) for each element of a matrix.
Compare per_element(const Tensor& found, const auto& judge) {
  return [=](Tally& tally) { found.for_each([&](int64_t i, int64_t j, int64_t) { judge(tally, i, j); }); };
}

class Case {
 public:
  Case(Call call, Work work, Compare compare);
  Case(const Call& call, Compare compare) : Case(call, call.work, std::move(compare)) {}

  /// Keeps something alive that the call needs.
  void hold(std::shared_ptr<void> needed) { held_ = std::move(needed); }

  /// Calls the kernel and does nothing else. This is what gets timed.
  void call() const { call_.kernel.with_transfers(call_.arguments); }

  /// Puts the outputs back as they started, calls the kernel and compares.
  [[nodiscard]] Tally check() const;

  /// Judges the outputs as they stand. A write outside an output counts as a mismatch too.
  [[nodiscard]] Tally compare() const;

  [[nodiscard]] const std::vector<Tensor>& outputs() const { return call_.outputs; }
  [[nodiscard]] Work work() const { return work_; }

 private:
  std::shared_ptr<void> held_;
  Call call_;
  std::vector<std::vector<std::byte>> initial_;
  Work work_;
  Compare compare_;
};

}  // namespace nearkit::check
