// The kernels that make and follow lists of rows.
#include <algorithm>
#include <numeric>

#include "check/recipes.h"

namespace nearkit::check {
namespace {

using enum ElementType;

/// What an output holds where the kernel has to leave it alone.
constexpr double kUntouched = -7;

/// Small enough for any of the types.
Tensor small_values(Setup& s, int64_t count, int64_t kinds) {
  return Tensor(s.type, {count}).fill([&](int64_t, int64_t) { return s.below(kinds) - 1; });
}

/// Wide shapes make long lists, of many blocks of the scan. An irregular list ends early.
Case list_case(Setup& s) {
  const bool longest = s.shape.cols > 1000 && s.values == Values::spread;
  const int64_t size = s.shape.rows * s.shape.cols * (longest ? 180 : 1),
                tested = s.irregular ? s.below(size + 1) : size;
  const int64_t kinds = s.values == Values::ties ? 1 : s.values == Values::ragged ? 50 : 2;
  const Tensor a = small_values(s, size, kinds), b = small_values(s, size, s.irregular ? 2 : kinds);
  const Tensor rows = Tensor(int32, {size}).fill([&](int64_t i, int64_t) { return i < tested ? 3 * i : -9; });
  const Tensor list(int32, {size + 2});
  const auto compare = [=](Tally& tally) {
    int64_t kept = 0;
    for (int64_t i = 0; i < tested; ++i) {
      if (a(i) > b(i)) continue;
      tally.same_integer(list.at<int32_t>(kept), rows.at<int32_t>(i), "list", kept);
      ++kept;
    }
    for (int64_t i = kept; i <= size; ++i) tally.same_integer(list.at<int32_t>(i), -1 - tested, "list", i);
    tally.same_integer(list.at<int32_t>(size + 1), kept, "count");
  };
  return {s.call(rows, a, b, list), {list}, traffic({rows, a, b, list}), compare};
}

Case gather_case(Setup& s) {
  const Tensor values = small_values(s, s.stored_rows(), 1 << 30), list = s.row_list(), out(s.type, {s.shape.rows});
  const auto compare = [=](Tally& tally) {
    for (int64_t i = 0; i < out.extent(0); ++i) tally.same_bits(out(i), values(list.at<int32_t>(i)), "out", i);
  };
  return {s.call(list, values, out), {out}, traffic({list, out, out}), compare};
}

Case scatter_case(Setup& s) {
  const int64_t entries = s.shape.rows, size = s.irregular ? 3 * entries : entries;
  std::vector<int32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 0; i < size; ++i) std::swap(order[i], order[i + s.below(size - i)]);
  const int64_t listed = s.irregular ? s.below(entries + 1) : entries;
  const Tensor list = Tensor(int32, {entries}).fill([&](int64_t i, int64_t) { return i < listed ? order[i] : -1 - i; });
  const Tensor values = small_values(s, entries, 1 << 30);
  const Tensor out = Tensor(s.type, {size}).fill([](int64_t, int64_t) { return kUntouched; });
  const auto compare = [=](Tally& tally) {
    for (int64_t i = 0; i < size; ++i) tally.same_bits(out(order[i]), i < listed ? values(i) : kUntouched, "out", i);
  };
  return {s.call(list, values, static_cast<int32_t>(size), out), {out}, traffic({list, values, values}), compare};
}

Case sequence_case(Setup& s) {
  const double first = s.type == float64 ? s.value(float64) : static_cast<double>(s.below(2000) - 500);
  const auto step = static_cast<int32_t>(s.irregular ? s.below(7) - 3 : 1);
  const Tensor out(s.type, {s.shape.rows});
  const auto compare = [=](Tally& tally) {
    for (int64_t i = 0; i < out.extent(0); ++i) {
      tally.same_bits(out(i), first + static_cast<double>(step * i), "out", i);
    }
  };
  return {s.call(first, step, out), {out}, traffic({out}), compare};
}

}  // namespace

Recipe recipes::list_rows() { return {list_case, {{{65536}}}}; }
Recipe recipes::gather() { return {gather_case, {{{65536}}}}; }
Recipe recipes::scatter() { return {scatter_case, {{{4096}}}}; }
Recipe recipes::sequence() { return {sequence_case, {{{65536}}}}; }

}  // namespace nearkit::check
