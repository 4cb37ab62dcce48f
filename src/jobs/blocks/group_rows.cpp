#include <cmath>
#include <iomanip>
#include <numeric>
#include <utility>

#include "data/checks.h"
#include "data/convert.h"
#include "jobs/blocks/gather.h"
#include "runtime/fault.h"

namespace nearkit {
namespace detail {
namespace {

/// The labels, their ranks or a table of their span, the order, and the distinct labels with their offsets.
constexpr int64_t kGroupingRowBytes = 4 * sizeof(int64_t);

std::vector<int64_t> whole_numbers(Context& context, const MatrixView& view) {
  std::vector<int64_t> values(view.rows());
  context.for_blocks(view.rows(), 32 * kMaxBlockRows, [&](const Block& block, int) {
    const auto refuse_label = [&](int64_t i, auto value) {
      refuse({"labels", block.begin + i}, "is ", std::setprecision(17), value,
             ", but a label must be a whole number that int64 holds");
    };
    int64_t* out = &values[block.begin];
    if (is_integer(view.type())) {
      convert_rows(view, block.begin, block.size, ElementType::int64, out);
      for (int i = 0; view.type() == ElementType::uint64 && i < block.size; ++i) {
        if (out[i] < 0) refuse_label(i, static_cast<uint64_t>(out[i]));
      }
      return;
    }
    std::vector<double> reals(block.size);
    convert_rows(view, block.begin, block.size, ElementType::float64, reals.data());
    for (int i = 0; i < block.size; ++i) {
      if (!(reals[i] >= -0x1p63 && reals[i] < 0x1p63) || reals[i] != std::trunc(reals[i])) refuse_label(i, reals[i]);
      out[i] = static_cast<int64_t>(reals[i]);
    }
  });
  return values;
}

/// Returns the distinct values, and replaces each value with its position among them.
std::vector<int64_t> rank(std::vector<int64_t>& values, bool ordered) {
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const auto above_lowest = [low = static_cast<uint64_t>(*lowest)](int64_t x) {
    return static_cast<uint64_t>(x) - low;
  };
  std::vector<int64_t> distinct;
  if (ordered) {
    for (int64_t& value : values) {
      if (distinct.empty() || value != distinct.back()) distinct.push_back(value);
      value = std::ssize(distinct) - 1;
    }
  } else if (const uint64_t span = above_lowest(*highest); span < values.size()) {
    std::vector<int64_t> table(span + 1);
    for (const int64_t value : values) table[above_lowest(value)] = 1;
    for (int64_t at = 0, low = *lowest; at < std::ssize(table); ++at) {
      if (std::exchange(table[at], std::ssize(distinct)) != 0) distinct.push_back(low + at);
    }
    for (int64_t& value : values) value = table[above_lowest(value)];
  } else {
    std::vector<int64_t> sorted = values;
    std::sort(sorted.begin(), sorted.end());
    distinct.assign(sorted.begin(), std::unique(sorted.begin(), sorted.end()));
    for (int64_t& value : values) value = std::lower_bound(distinct.begin(), distinct.end(), value) - distinct.begin();
  }
  return distinct;
}

}  // namespace

GroupResult group_rows(Context& context, const VectorView& labels) {
  check_shape("labels", labels.column());
  context.require_memory(labels.size() * kGroupingRowBytes);
  std::vector<int64_t> ranks = whole_numbers(context, context.on_host(labels.column()));
  GroupResult groups;
  groups.ordered = std::is_sorted(ranks.begin(), ranks.end());
  groups.labels = rank(ranks, groups.ordered);

  // A counting sort. Rows are dealt from the last, so each offset falls from its label's end to its start.
  groups.offsets.resize(groups.labels.size() + 1);
  for (const int64_t label : ranks) ++groups.offsets[label];
  std::partial_sum(groups.offsets.begin(), groups.offsets.end(), groups.offsets.begin());
  if (groups.ordered) {
    std::shift_right(groups.offsets.begin(), groups.offsets.end(), 1);
    groups.offsets[0] = 0;
    groups.order = std::move(ranks);
    std::iota(groups.order.begin(), groups.order.end(), int64_t{0});
  } else {
    groups.order.resize(ranks.size());
    for (int64_t row = std::ssize(ranks); row-- > 0;) groups.order[--groups.offsets[ranks[row]]] = row;
  }
  context.release_memory(labels.size() * (kGroupingRowBytes - 8) - std::ssize(groups.labels) * 16);
  return groups;
}

}  // namespace detail

GroupResult group_rows(const VectorView& labels, const GroupOptions& options) {
  detail::Context context(options.execution, "group_rows");
  return context.finish(detail::group_rows(context, labels));
}

}  // namespace nearkit
