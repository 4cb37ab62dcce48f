// One call of a kernel, with its inputs and the means to judge its outputs.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "check/tensor.h"

namespace nearkit::check {

/// Counts comparisons. `what` names an output, and the indices an element of it. A NaN never passes.
class Tally {
 public:
  void expect(bool holds, std::string_view what, int64_t i = 0, int64_t j = 0);
  void same_bits(double found, double expected, std::string_view what, int64_t i = 0, int64_t j = 0);
  void same_integer(int64_t found, int64_t expected, std::string_view what, int64_t i = 0, int64_t j = 0);
  void within(double found, double least, double most, std::string_view what, int64_t i = 0, int64_t j = 0);
  /// Each element of a vector or a matrix has the bits of expected(i, j). Its integers must be below 2^53.
  void each(const Tensor& found, std::string_view what, const ByIndex& expected);

  /// Adds the counts of another tally, whose first mismatch happened at `place`.
  void merge(const Tally& other, std::string_view place);

  [[nodiscard]] int64_t compared() const { return compared_; }
  [[nodiscard]] int64_t mismatches() const { return mismatches_; }
  [[nodiscard]] const std::string& first_mismatch() const { return first_; }

 private:
  template <class... Details>
  void count(bool holds, std::string_view what, int64_t i, int64_t j, const Details&... details);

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

/// A call that keeps its arguments. The work is that of reading or writing each array among them once.
struct Call {
  std::function<void()> run;
  std::vector<Tensor> outputs;
  Work work;
};

class Case {
 public:
  /// `compare` judges one call on the outputs as they are now, which matters where a kernel updates them in place.
  Case(std::function<void()> call, std::vector<Tensor> outputs, Work work, std::function<void(Tally&)> compare);
  Case(const Call& call, std::function<void(Tally&)> compare) : Case(call, call.work, std::move(compare)) {}
  Case(const Call& call, Work work, std::function<void(Tally&)> compare)
      : Case(call.run, call.outputs, work, std::move(compare)) {}

  /// Keeps something alive that the call needs.
  void hold(std::shared_ptr<void> needed) { held_ = std::move(needed); }

  /// Calls the kernel and does nothing else. This is what gets timed.
  void call() const { call_(); }

  /// Puts the outputs back as they started, calls the kernel and compares.
  [[nodiscard]] Tally check() const;

  /// Judges the outputs as they stand. A write outside an output counts as a mismatch too.
  [[nodiscard]] Tally compare() const;

  [[nodiscard]] const std::vector<Tensor>& outputs() const { return outputs_; }
  [[nodiscard]] Work work() const { return work_; }

 private:
  std::shared_ptr<void> held_;
  std::function<void()> call_;
  std::vector<Tensor> outputs_;
  std::vector<std::vector<std::byte>> initial_;
  Work work_;
  std::function<void(Tally&)> compare_;
};

}  // namespace nearkit::check
