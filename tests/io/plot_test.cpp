#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "io/plot/axes.h"
#include "io/plot/kmeans_plot.h"
#include "io/plot/projection.h"

namespace nearkit::test {
namespace {

/// The mean place of the pixels of exactly this colour in a box, or NaN if there are none.
io::Point middle_of(const io::Image& image, io::Color color, const io::Box& box) {
  io::Point sum;
  double count = 0;
  for (int64_t y = box.top; y < box.bottom(); ++y) {
    for (int64_t x = box.left; x < box.right(); ++x) {
      const uint8_t* pixel = &image.pixels(y * image.width + x, 0);
      if (io::Color{pixel[0], pixel[1], pixel[2]} != color) continue;
      sum = {sum.x + static_cast<double>(x) + 0.5, sum.y + static_cast<double>(y) + 0.5};
      ++count;
    }
  }
  return {sum.x / count, sum.y / count};
}

std::string labels(io::Interval interval, int most, double least_step = 0) {
  std::string text;
  for (const io::Tick& tick : io::round_ticks(interval, most, least_step)) text += tick.label + " ";
  return text;
}

TEST(Plot, TicksAreRoundAndDistinct) {
  EXPECT_EQ(labels({-0.05, 0.31}, 5), "0.0 0.1 0.2 0.3 ");
  EXPECT_EQ(labels({178605, 181390}, 4), "179000 180000 181000 ");
  EXPECT_EQ(labels({-0.1, 2.1}, 10, 1), "0 1 2 ");
  EXPECT_EQ(labels({-1e308, 1e308}, 4), "-1e+308 0 1e+308 ");
  EXPECT_EQ(labels({1e9, 1e9 + 2}, 3), "1000000000 1000000001 1000000002 ");
  EXPECT_EQ(labels({7, 7}, 5), "7 ");
  EXPECT_EQ(labels({0, 0}, 5, 1), "0 ");
}

TEST(Plot, DrawingIsPlacedAndClipped) {
  io::Canvas canvas(40, 30);
  canvas.fill({-5, -5, 7, 9}, io::ink);
  EXPECT_EQ(middle_of(canvas.image(), io::ink, {0, 0, 40, 30}).y, 2);
  const io::Color red{255, 0, 0};
  canvas.disc({20, 10}, 4, red);
  canvas.disc({1e300, NAN}, 4, red);
  canvas.line({-1e9, -50}, {1e9, -50}, 1, red);
  EXPECT_EQ(middle_of(canvas.image(), red, {0, 0, 40, 30}).x, 20);

  const auto drawn = [](const std::string& text) {
    io::Canvas small(30, 30);
    small.text(-3, 15, text);
    return small.image().pixels;
  };
  EXPECT_NE(drawn("ab"), drawn("ba"));
}

TEST(Plot, TheSequentialMapGrowsLighter) {
  double previous = -1;
  for (int step = 0; step <= 20; ++step) {
    const io::Color color = io::sequential_color(step / 20.0);
    const double lightness = 0.2 * color.red + 0.7 * color.green + 0.1 * color.blue;
    EXPECT_GT(lightness, std::exchange(previous, lightness));
  }
  EXPECT_EQ(io::sequential_color(NAN), io::sequential_color(-3));
  EXPECT_EQ(io::sequential_color(9), io::sequential_color(1));
}

TEST(Plot, PrincipalComponentsAtAnyScale) {
  for (const double scale : {1.0, 1e-150, 1e150}) {
    // Along (0.6, 0.8, 0) the rows are 10 from the mean, along (0, 0, 1) 5, and along (0.8, -0.6, 0) 1.
    Matrix<double> rows{6, 3, {6, 8, 0, -6, -8, 0, 0, 0, 5, 0, 0, -5, 0.8, -0.6, 0, -0.8, 0.6, 0}};
    for (double& value : rows.values) value = (value + 100) * scale;
    const io::Projection plane = io::principal_plane(rows);
    EXPECT_NEAR(plane.variance_shares[0], 100.0 / 126, 1e-6);
    EXPECT_NEAR(plane.variance_shares[1], 25.0 / 126, 1e-6);
    EXPECT_NEAR(plane({&rows(0, 0), 3}).x / scale, 10, 1e-3);
    EXPECT_NEAR(plane({&rows(3, 0), 3}).y / scale, -5, 1e-3);
  }
  EXPECT_EQ(io::principal_plane({2, 3, std::vector(6, 0.1)}).variance_shares[0], 0);
}

TEST(Plot, ClustersStandWhereTheirRowsAre) {
  for (const int64_t cols : {1, 2, 5}) {
    KMeansResult fit;
    fit.centers = {2, cols, std::vector<double>(2 * cols, 1)};
    std::fill_n(fit.centers.values.begin(), cols, 0);
    fit.labels = {0, 1, 1};
    fit.scores = {2, 0};
    const auto read_row = [&](int64_t row, std::span<double> values) {
      std::fill(values.begin(), values.end(), fit.labels[row]);
    };
    const io::Image image = io::plot_kmeans(read_row, fit, {});
    const io::Box left{0, 0, image.width * 5 / 8, image.height};
    const io::Point low = middle_of(image, io::categorical_color(0), left);
    const io::Point high = middle_of(image, io::categorical_color(1), left);
    EXPECT_GT(high.x - low.x, 500);
    EXPECT_NEAR(low.y - high.y, cols > 2 ? 0 : 590, 10);
    const auto score_height = [&](int64_t from) {
      return middle_of(image, io::categorical_color(0), {from, 0, 100, image.height}).y;
    };
    EXPECT_LT(score_height(1000), score_height(1200));
  }
}

TEST(Plot, ClassesGetColoursThatDiffer) {
  for (int64_t i = 0; i < 95; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      const io::Color a = io::categorical_color(i), b = io::categorical_color(j);
      ASSERT_GT(std::hypot(a.red - b.red, a.green - b.green, a.blue - b.blue), 35) << i << " and " << j;
    }
  }
}

TEST(Plot, NoTwoCharactersLookAlike) {
  // Without a font for them, Pango draws their codes.
  const auto drawn = [](const std::string& text) {
    io::Canvas canvas(60, 30);
    canvas.text(2, 15, text);
    return canvas.image().pixels.values;
  };
  EXPECT_NE(drawn("身高"), drawn("体重"));
  EXPECT_NE(drawn("身高"), drawn("??"));
}

}  // namespace
}  // namespace nearkit::test
