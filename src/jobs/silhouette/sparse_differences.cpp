#include "jobs/silhouette/sparse_differences.h"

#include <numeric>

namespace nearkit::detail {
namespace {

/// With more rows the kernel adds more zeros, and with fewer the merges take longer than it does.
constexpr int64_t kBundleRows = 8, kFilledRows = 64;

/// Gives the columns of both lists their places in the union, and returns its size. It does not branch on which comes
/// next, and loads both successors before it knows.
int64_t merge(const int32_t* a, const int32_t* b, int32_t* a_places, int32_t* b_places) {
  int32_t place = 0, left = a[0], right = b[0];
  for (int64_t i = 0, j = 0; std::min(left, right) != INT32_MAX; ++place) {
    a_places[i] = b_places[j] = place;
    const int32_t takes_a = -static_cast<int32_t>(left <= right), takes_b = -static_cast<int32_t>(right <= left);
    left ^= (left ^ a[i + 1]) & takes_a;
    right ^= (right ^ b[j + 1]) & takes_b;
    i -= takes_a;
    j -= takes_b;
  }
  return place;
}

}  // namespace

SparseDifferences::SparseDifferences(const Kernel<kernels::DifferenceMatrix>& kernel, const Rows& rows)
    : kernel_(kernel),
      rows_(rows),
      panel_(kernel.parameter("panel")),
      filled_(rows.cols() <= 3 * kBundleRows * rows.stored_cols()) {}

SparseDifferences::Bundles SparseDifferences::bundle(std::span<const int64_t> rows) const {
  const int64_t size = filled_ ? kFilledRows : std::max(kBundleRows, panel_);
  Bundles bundles(ceil_div(std::ssize(rows), size));
  RowScratch scratch;
  for (const int64_t* next = rows.data(); Bundle& bundle : bundles) {
    bundle.rows = std::min(size, rows.data() + rows.size() - next);
    for (int32_t i = 0; i < bundle.rows; ++i) {
      const auto [columns, values] = rows_.sparse()->read(*next++, ElementType::float64, scratch);
      for (size_t j = 0; j < columns.size(); ++j)
        bundle.entries.push_back({columns[j], i, static_cast<const double*>(values)[j]});
    }
    bundle.entries.shrink_to_fit();
    if (filled_) {
      bundle.columns.resize(rows_.cols());
      std::iota(bundle.columns.begin(), bundle.columns.end(), 0);
    } else {
      std::ranges::sort(bundle.entries, {}, &Bundle::Entry::column);
      for (Bundle::Entry& entry : bundle.entries) {
        if (bundle.columns.empty() || bundle.columns.back() != entry.column) bundle.columns.push_back(entry.column);
        entry.column = static_cast<int32_t>(bundle.columns.size() - 1);
      }
    }
    bundle.columns.insert(bundle.columns.end(), 2, INT32_MAX);
  }
  return bundles;
}

void SparseDifferences::measure(const Bundle& a, const Bundle& b, double* out, int64_t stride, Scratch& scratch) const {
  int32_t* a_places = scratch.places.reserve(std::ssize(a.columns) + std::ssize(b.columns));
  int32_t* b_places = a_places + a.columns.size();
  const int64_t width = std::max<int64_t>(merge(a.columns.data(), b.columns.data(), a_places, b_places), 1);
  const int64_t count = ceil_div(b.rows, panel_), lane_mask = panel_ - 1;
  double *rows = scratch.rows.reserve(a.rows * width, 0), *panels = scratch.panels.reserve(count * panel_ * width, 0);
  const auto for_entries = [&, panel = panel_](const auto& visit) {
    for (const Bundle::Entry& entry : a.entries) visit(rows[entry.row * width + a_places[entry.column]], entry.value);
    for (const auto& [column, row, value] : b.entries)
      visit(panels[(row & ~lane_mask) * width + b_places[column] * panel + (row & lane_mask)], value);
  };
  for_entries([](double& place, double value) { place = value; });
  kernel_({Array::matrix(rows, a.rows, width), Array(panels, {{panel_}, {width, panel_}, {count, width * panel_}}),
           Array::matrix(out, a.rows, b.rows, stride)});
  for_entries([](double& place, double) { place = 0; });
}

void SparseDifferences::measure(const Bundles& a, const Bundles& b, double* out, int64_t stride,
                                Scratch& scratch) const {
  for (const Bundle& rows : a) {
    for (double* part = out; const Bundle& others : b) {
      measure(rows, others, part, stride, scratch);
      part += others.rows;
    }
    out += rows.rows * stride;
  }
}

}  // namespace nearkit::detail
