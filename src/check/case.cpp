#include "check/case.h"

#include <algorithm>
#include <bit>
#include <iomanip>
#include <utility>

#include "runtime/text.h"

namespace nearkit::check {

template <class... Details>
void Tally::count(bool holds, std::string_view what, int64_t i, int64_t j, int64_t k, const Details&... details) {
  ++compared_;
  if (holds || mismatches_++ > 0) return;
  first_ = detail::text(std::setprecision(17), what, "(", i, ", ", j, k == 0 ? "" : detail::text(", ", k), ") is ",
                        details...);
}

void Tally::expect(bool holds, std::string_view what, int64_t i, int64_t j) { count(holds, what, i, j, 0, "wrong"); }

void Tally::same_bits(double found, double expected, std::string_view what, int64_t i, int64_t j, int64_t k) {
  const bool same = found == expected && std::bit_cast<uint64_t>(found) == std::bit_cast<uint64_t>(expected);
  count(same, what, i, j, k, found, ", not ", expected);
}

void Tally::same_integer(int64_t found, int64_t expected, std::string_view what, int64_t i, int64_t j, int64_t k) {
  count(found == expected, what, i, j, k, found, ", not ", expected);
}

void Tally::within(double found, double least, double most, std::string_view what, int64_t i, int64_t j) {
  count(found >= least && found <= most, what, i, j, 0, found, ", outside ", least, " to ", most);
}

void Tally::merge(const Tally& other, std::string_view place) {
  if (mismatches_ == 0 && other.mismatches_ > 0) first_ = detail::text(place, ": ", other.first_);
  compared_ += other.compared_;
  mismatches_ += other.mismatches_;
}

Work traffic(std::initializer_list<Tensor> arrays) {
  Work work;
  for (const Tensor& array : arrays) work.amount += array.bytes();
  return work;
}

Case::Case(Call call, Work work, Compare compare) : call_(std::move(call)), work_(work), compare_(std::move(compare)) {
  for (const Tensor& output : outputs()) initial_.emplace_back(output.memory().begin(), output.memory().end());
}

Tally Case::check() const {
  for (size_t i = 0; i < outputs().size(); ++i) std::ranges::copy(initial_[i], outputs()[i].memory().begin());
  call();
  return compare();
}

Tally Case::compare() const {
  Tally tally;
  compare_(tally);
  for (int64_t i = 0; i < std::ssize(outputs()); ++i) tally.expect(outputs()[i].guards_intact(), "guard of output", i);
  return tally;
}

}  // namespace nearkit::check
