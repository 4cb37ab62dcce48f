// The screens' bounds against the true distances, on inputs that leave them as little room as possible.
#include <array>
#include <cmath>

#include "fixture.h"
#include "search/host/cascade.h"

namespace nearkit::test {
namespace {

using detail::ScreenKind;

NEARKIT_CPU_SUITE(Screens);

constexpr int64_t kPairs = 37;
constexpr std::array<int64_t, 6> kWidths{1, 2, 15, 32, 129, 1000};

/// Row i is built against center i. Behind the pairs come rows of zeros, so that the frame's origin is zero.
struct Pairs {
  Table rows, centers;
};

/// `build` gives one coordinate of a row and of its center.
Pairs make_pairs(int64_t cols, const std::function<std::pair<double, double>(int64_t pair, int64_t col)>& build) {
  Pairs pairs{{12 * kPairs, cols, std::vector<double>(12 * kPairs * cols)},
              {kPairs, cols, std::vector<double>(kPairs * cols)}};
  for (int64_t i = 0; i < kPairs; ++i) {
    for (int64_t j = 0; j < cols; ++j) std::tie(pairs.rows(i, j), pairs.centers(i, j)) = build(i, j);
  }
  return pairs;
}

/// Checks the pairs' rows and one row of zeros. Returns the highest ratio of a lower bound to the distance between
/// a row and its own center.
long double check_screen(const Execution& execution, ScreenKind kind, const MatrixView& view, const Pairs& pairs,
                         const std::vector<long double>& distances) {
  detail::Context context(execution, "test");
  detail::Dataset dataset = detail::make_dataset(context, view, Metric::l2, {});
  const Table centers = detail::admit_centers(context, "centers", pairs.centers, dataset);
  detail::Cascade cascade(context, dataset, {.screen = kind}, kPairs, true);
  EXPECT_EQ(cascade.frame().unscaled_origin(0), 0);
  const auto truth = [&](int64_t row, int64_t center) {
    return distances[row * kPairs + center] * cascade.frame().scale();
  };

  const detail::Groups groups(kPairs);
  long double tightest = 0;
  const auto check_block = [&](detail::Screen& screen, const detail::Block& block, int worker) {
    const detail::Indices rows = detail::all_rows(kPairs + 1);
    std::vector<int32_t> position(detail::kMaxBlockRows);
    std::vector<float> upper(position.size()), lower(position.size()), second(position.size());
    screen.load(block, rows, worker);
    screen.nearest(rows, groups.range(0), {position.data(), upper.data(), lower.data(), second.data()}, worker);
    const detail::LowerBounds each = screen.lower_bounds(rows, groups.range(0), worker);
    for (const int32_t row : rows) {
      ASSERT_LT(position[row], kPairs);
      ASSERT_GE(upper[row], truth(row, position[row])) << "row " << row;
      for (int64_t center = 0; center < kPairs; ++center) {
        const float own = each.values[row * each.row_stride + center * each.center_stride];
        const float bound = std::max({own, lower[row], center == position[row] ? lower[row] : second[row]});
        ASSERT_LE(bound, truth(row, center)) << "row " << row << ", center " << center;
        if (row == center && own > 0) tightest = std::max(tightest, own / truth(row, center));
      }
    }
  };
  cascade.pass(centers, groups, [&](detail::Screen& screen, const detail::Block& block, int worker) {
    if (block.index == 0) check_block(screen, block, worker);
    return detail::WorkCounts{};
  });
  return tightest;
}

/// Checks every screen, with the rows in this type. Returns the least of what check_screen does.
long double check_screens(const Execution& execution, Pairs pairs, ElementType type) {
  pairs.rows = representable(pairs.rows, type);
  std::vector<long double> distances;
  for (int64_t row = 0; row <= kPairs; ++row) {
    for (int64_t center = 0; center < kPairs; ++center) {
      distances.push_back(oracle::true_distance(pairs.rows, row, pairs.centers, center));
    }
  }
  const Stored stored(pairs.rows, type, Layout::dense);
  long double loosest = 1;
  for (const ScreenKind kind :
       {ScreenKind::bytes, ScreenKind::int16, ScreenKind::floats, ScreenKind::products, ScreenKind::differences}) {
    SCOPED_TRACE(testing::Message() << "screen " << static_cast<int>(kind) << ", type " << static_cast<int>(type)
                                    << ", " << pairs.rows.cols << " columns");
    loosest = std::min(loosest, check_screen(execution, kind, stored.view(), pairs, distances));
  }
  return loosest;
}

void check_in_all_types(const Execution& execution, const Pairs& pairs) {
  for (const ElementType type : {ElementType::uint8, ElementType::float32, ElementType::float64}) {
    check_screens(execution, pairs, type);
  }
}

TEST_P(Screens, HoldWhenBothResidualsLieAlongTheDifference) {
  Dice dice(1);
  for (const int64_t cols : kWidths) {
    for (const double residual : {0.499, -0.499, 0.5, -0.5}) {
      // The first column makes the 8-bit step 1. The others round apart, or together, by `residual` on both sides.
      const Pairs pairs = make_pairs(cols, [&](int64_t pair, int64_t col) {
        const auto middle = static_cast<double>(dice.between(-60, 60)), gap = static_cast<double>(pair + 1);
        const double sign = dice.one_of({-1, 1});
        return col == 0 ? std::pair(127.0, 127.0)
                        : std::pair(middle + sign * residual, middle + sign * (gap - residual));
      });
      check_in_all_types(execution(), pairs);
    }
  }
}

TEST_P(Screens, HoldWhenEachResidualLiesAlongTheOtherVector) {
  Dice dice(1);
  for (const int64_t cols : kWidths) {
    for (const double residual : {0.499, -0.499}) {
      const Pairs pairs = make_pairs(cols, [&](int64_t, int64_t col) {
        const double sign = dice.one_of({-1, 1});
        return col == 0 ? std::pair(127.0, 127.0) : std::pair(sign * (120 + residual), sign * (100 + residual));
      });
      for (const ElementType type : {ElementType::float32, ElementType::float64}) {
        const long double loosest = check_screens(execution(), pairs, type);
        // Even the 8-bit bound is all but reached, so a smaller allowance would show.
        if (cols == 129 && residual > 0) {
          EXPECT_GT(loosest, 0.99);
        }
      }
    }
  }
}

TEST_P(Screens, HoldWhenEveryValueRoundsTheSameWay) {
  for (const int64_t cols : kWidths) {
    // Midpoints of float32 values just above 128, where rounding is coarsest, a few steps apart.
    check_in_all_types(execution(), make_pairs(cols, [&](int64_t pair, int64_t) {
                         const double middle = 128 + static_cast<double>(pair) * 0x1p-5 + 0x1p-17;
                         const double nudge = pair % 2 == 0 ? 0x1p-40 : -0x1p-40;
                         return std::pair(middle - nudge, middle + static_cast<double>(pair % 5) * 0x1p-16 + nudge);
                       }));
  }
}

TEST_P(Screens, HoldOnCentersOneUlpApart) {
  for (const int64_t cols : kWidths) {
    Table center = make_table(1, Pattern::blobs, 1, cols);
    const Table rows = make_table(1, Pattern::blobs, kPairs, cols);
    check_in_all_types(execution(), make_pairs(cols, [&](int64_t pair, int64_t col) {
                         if (col == pair % cols) center(0, col) = std::nextafter(center(0, col), 0);
                         return std::pair(rows(pair, col), center(0, col));
                       }));
  }
}

TEST_P(Screens, HoldFarFromTheOriginAtAnyScale) {
  Dice dice(1);
  for (const int64_t cols : {1, 15, 129}) {
    for (const double place : {1e-300, 1e-40, 250.0, 1e37, 1e150}) {
      for (const double spread : {1e-2, 1e-4, 1e-7}) {
        const auto near = [&] { return place * (1 + spread * dice.noise()); };
        check_in_all_types(execution(), make_pairs(cols, [&](int64_t, int64_t) { return std::pair{near(), near()}; }));
      }
    }
  }
}

TEST_P(Screens, HoldWhenAnOutlierPushesTheRestIntoUnderflow) {
  Dice dice(1);
  for (const int64_t cols : {2, 33}) {
    for (const double outlier : {1e25, 1e30, 1e33, 1e36, 1e52, 1e58}) {
      check_in_all_types(execution(), make_pairs(cols, [&](int64_t pair, int64_t) {
                           return std::pair{128 + 99 * dice.noise(), pair == 0 ? outlier : 128 + 99 * dice.noise()};
                         }));
    }
  }
}

}  // namespace
}  // namespace nearkit::test
