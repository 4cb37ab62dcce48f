// Every row of the kernel table against its reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "../required_targets.h"
#include "check/table_row.h"

namespace nearkit::check {

void PrintTo(const TableRow& row, std::ostream* out) { *out << row.name(); }

namespace {

class Kernels : public testing::TestWithParam<TableRow> {
 protected:
  void SetUp() override {
    if (!GetParam().available()) test::skip_or_fail(std::string(GetParam().target()), "see nearkit info");
  }

  static void expect_right(const Tally& tally) {
    EXPECT_EQ(tally.mismatches(), 0) << "of " << tally.compared() << ", first at " << tally.first_mismatch();
  }

  static void sweep(const std::vector<Shape>& shapes) {
    Tally tally;
    uint64_t seed = 0;
    for (const Shape& shape : shapes) tally.merge(GetParam().check(shape, seed++), "shape");
    expect_right(tally);
  }

  /// Every size up to one past two whole steps, and past the widest vector in any case.
  static int64_t sizes_to_sweep(std::string_view step) {
    const detail::KernelRow& row = GetParam().row();
    const bool has_step = row.parameters.find(step) != std::string_view::npos;
    return std::max(has_step ? 2 * detail::CompiledKernel(GetParam().kernel(), row, nullptr).parameter(step) : 0, 32) +
           1;
  }

  /// Damages the first and the last element of each output in turn, and expects a mismatch each time.
  static void expect_noticed(const std::function<void(const Tensor&, int64_t, int64_t, int64_t)>& damage) {
    const Case one = GetParam().make_case({.shape = {37, 19, 11}});
    for (const Tensor& output : one.outputs()) {
      for (const int64_t last : {0, 1}) {
        ASSERT_EQ(one.check().mismatches(), 0);
        damage(output, last * (output.extent(0) - 1), last * (output.extent(1) - 1), last * (output.extent(2) - 1));
        EXPECT_GT(one.compare().mismatches(), 0) << "output " << &output - one.outputs().data() << ", last " << last;
      }
    }
  }
};

TEST_P(Kernels, EveryRemainderOfRows) {
  std::vector<Shape> shapes;
  for (int64_t rows = 1; rows <= sizes_to_sweep("tile"); ++rows) shapes.push_back({rows, 1 + rows % 9, 1 + rows % 5});
  for (const int64_t rows : {63, 64, 65, 95, 96, 97, 191, 193, 255, 257, 1025}) shapes.push_back({rows, 5, 7});
  sweep(shapes);
}

TEST_P(Kernels, EveryWidth) {
  std::vector<Shape> shapes;
  for (int64_t cols = 1; cols <= 65; ++cols) shapes.push_back({17 + cols % 4, cols, 1 + cols % 3});
  for (const int64_t cols : {127, 128, 129, 257, 784, 1031}) shapes.push_back({3, cols, 2});
  sweep(shapes);
}

TEST_P(Kernels, EveryRemainderOfCenters) {
  std::vector<Shape> shapes;
  for (int64_t k = 1; k <= sizes_to_sweep("panel"); ++k) shapes.push_back({9 + k % 3, 1 + k % 6, k});
  for (const int64_t k : {63, 64, 65}) shapes.push_back({9, 3, k});
  shapes.push_back({100, 3, 300});
  sweep(shapes);
}

TEST_P(Kernels, ManySeeds) { sweep(std::vector<Shape>(24, {41, 18, 35})); }

TEST_P(Kernels, AWrongOutputIsCounted) {
  for (const double wrong : {HUGE_VAL, -HUGE_VAL, std::nan("")}) {
    expect_noticed([&](const Tensor& output, int64_t i, int64_t j, int64_t k) {
      if (output.type() >= ElementType::float32) return output.set(wrong, i, j, k);
      std::byte* element = output.address(i, j, k);
      std::transform(element, element + element_size(output.type()), element, std::bit_not());
    });
  }
}

TEST_P(Kernels, AWriteOutsideAnOutputIsCounted) {
  expect_noticed(
      [](const Tensor& output, int64_t i, int64_t j, int64_t k) { output.set(0, i + j + k == 0 ? -1 : i + 1, j, k); });
}

/// Exact kernels cannot be off by the last bit, and bounds cannot be off by a thousandth either way.
TEST_P(Kernels, ASmallErrorIsCounted) {
  const std::set<std::string_view> exact{
      "accept_seed",    "add_savings",      "aggregate",         "argmin",       "confirm_cosine", "confirm_squared",
      "convert_rows",   "cosine_distances", "count_marks",       "draw_rows",    "find_ties",      "frame_rows",
      "gather",         "gather_columns",   "keep_ledger",       "list_pairs",   "mark_bytes",     "mark_far",
      "mark_floats",    "move_rows",        "nearest_listed",    "next_centers", "next_round",     "pick_rows",
      "probe",          "sampling_sums",    "scan_sums",         "scan_totals",  "score",          "tile_savings",
      "select_nearest", "sequence",         "squared_distances", "to_columns",   "unit_rows",      "weigh_rows"};
  if (exact.contains(GetParam().kernel())) {
    return expect_noticed(
        [](const Tensor& output, int64_t i, int64_t j, int64_t k) { *output.address(i, j, k) ^= std::byte{1}; });
  }
  const Case one = GetParam().make_case({.shape = {37, 19, 11}});
  for (const Tensor& output : one.outputs()) {
    for (const double factor : {0.999, 1.001}) {
      ASSERT_EQ(one.check().mismatches(), 0);
      const double before = output();
      output.set(output.type() >= ElementType::float32 ? before * factor : before > 0 ? before / 2 : before + 1);
      EXPECT_GT(one.compare().mismatches(), 0) << "output " << &output - one.outputs().data() << " times " << factor;
    }
  }
}

std::string test_name(const testing::TestParamInfo<TableRow>& info) {
  std::string name = info.param.name();
  name.insert(name.rfind('/'), "_");
  std::ranges::replace_if(name, [](char c) { return c == '/' || c == '-'; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Table, Kernels, testing::ValuesIn(table_rows()), test_name);

}  // namespace
}  // namespace nearkit::check
