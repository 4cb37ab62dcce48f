#include "nearkit/quantize.h"

#include <array>
#include <numeric>
#include <set>

#include "fixture.h"
#include "nearkit/error.h"

namespace nearkit::test {
namespace {

using Rgba = std::array<uint8_t, 4>;

struct Picture {
  int64_t width, height, channels;
  std::vector<uint8_t> bytes;

  [[nodiscard]] ImageView view() const { return {bytes.data(), width, height, channels}; }
};

Rgba rgba_of(const uint8_t* values, int64_t channels) {
  const uint8_t alpha = channels % 2 == 0 ? values[channels - 1] : 255;
  return channels < 3 ? Rgba{values[0], values[0], values[0], alpha} : Rgba{values[0], values[1], values[2], alpha};
}

Rgba given(const Picture& picture, int64_t pixel) {
  return rgba_of(&picture.bytes[pixel * picture.channels], picture.channels);
}

Rgba entry(const QuantizeResult& result, int64_t index) {
  return rgba_of(&result.palette(index, 0), result.palette.cols);
}

Rgba shown(const QuantizeResult& result, int64_t pixel) { return entry(result, result.indices.values[pixel]); }

/// A colour's three coordinates over black, and then over white.
using Look = std::array<double, 6>;

Look look_of(const Rgba& color, ColorSpace space) {
  std::array<double, 3> tint{1.0 * color[0], 1.0 * color[1], 1.0 * color[2]}, white{255, 255, 255};
  if (space == ColorSpace::lab) {
    for (double& v : tint) v = v <= 10 ? v / 255 / 12.92 : std::pow((v / 255 + 0.055) / 1.055, 2.4);
    const auto f = [&](double r, double g, double b) {
      const double t = (r * tint[0] + g * tint[1] + b * tint[2]) / (r + g + b);
      return t > 216.0 / 24389 ? std::cbrt(t) : (24389.0 / 27 * t + 16) / 116;
    };
    const double x = f(0.4124564, 0.3575761, 0.1804375), y = f(0.2126729, 0.7151522, 0.0721750);
    tint = {116 * y - 16, 500 * (x - y), 200 * (y - f(0.0193339, 0.1191920, 0.9503041))};
    white = {100, 0, 0};
  }
  Look look{};
  for (int c = 0; c < 3; ++c) {
    look[c] = tint[c] * color[3] / 255;
    look[3 + c] = look[c] + white[c] * (255 - color[3]) / 255;
  }
  return look;
}

double error_between(const Look& a, const Look& b) {
  double sum = 0;
  for (int c = 0; c < 6; ++c) sum += (a[c] - b[c]) * (a[c] - b[c]);
  return sum / 2;
}

/// Ramps with noise. The kinds of alpha that occur depend on the dice.
Picture make_picture(Dice& dice, int64_t width, int64_t height, int64_t channels) {
  Picture picture{width, height, channels, {}};
  const int64_t noise = dice.one_of({0, 2, 40}), grain = dice.one_of({1, 1, 32}), kinds = dice.between(1, 7);
  for (int64_t pixel = 0; pixel < width * height; ++pixel) {
    for (int64_t c = 0; c < channels; ++c) {
      int64_t value =
          (pixel % width * (c + 1) + pixel / width * (3 - c) + dice.between(0, noise)) % 256 / grain * grain;
      if (channels % 2 == 0 && c == channels - 1) {
        int64_t kind = pixel / 7 % 3;
        while ((kinds >> kind & 1) == 0) kind = (kind + 1) % 3;
        value = kind == 0 ? 0 : kind == 1 ? 255 : std::clamp<int64_t>(value, 1, 254);
      }
      picture.bytes.push_back(static_cast<uint8_t>(value));
    }
  }
  return picture;
}

/// What holds with and without dithering.
void expect_consistent(const Picture& picture, int64_t k, const QuantizeResult& result) {
  ASSERT_LE(result.palette.rows, k);
  ASSERT_EQ(result.palette.cols, picture.channels);
  ASSERT_EQ(std::pair(result.indices.cols, result.indices.rows), std::pair(picture.width, picture.height));
  std::vector<int64_t> counts(result.palette.rows);
  std::set<Rgba> used;
  double error = 0;
  for (int64_t pixel = 0; pixel < picture.width * picture.height; ++pixel) {
    ++counts.at(result.indices.values[pixel]);
    const Rgba before = given(picture, pixel), after = shown(result, pixel);
    if (before[3] % 255 == 0) {
      ASSERT_EQ(after[3], before[3]) << "pixel " << pixel;
    }
    used.insert(after);
    error += error_between(look_of(before, ColorSpace::rgb), look_of(after, ColorSpace::rgb));
  }
  EXPECT_TRUE(same(result.counts, counts));
  EXPECT_EQ(std::ssize(used), result.palette.rows);
  EXPECT_NEAR(255.0 * 255 * 3 * std::pow(10, -result.psnr / 10),
              error / static_cast<double>(picture.width * picture.height), 1e-2);
  EXPECT_EQ(std::ssize(result.scores), result.iterations + 1);
  EXPECT_TRUE(std::is_sorted(result.scores.rbegin(), result.scores.rend()));
}

void expect_nearest(const Picture& picture, ColorSpace space, const QuantizeResult& result) {
  std::vector<Look> looks;
  looks.reserve(result.palette.rows);
  for (int64_t i = 0; i < result.palette.rows; ++i) looks.push_back(look_of(entry(result, i), space));
  double total = 0;
  for (int64_t pixel = 0; pixel < picture.width * picture.height; ++pixel) {
    const Rgba color = given(picture, pixel);
    const Look look = look_of(color, space);
    std::pair<double, int64_t> best(HUGE_VAL, 0);
    for (int64_t i = 0; i < result.palette.rows; ++i) {
      if (color[3] < 255 || entry(result, i)[3] == 255) best = std::min(best, {error_between(look, looks[i]), i});
    }
    const int32_t index = result.indices.values[pixel];
    if (space == ColorSpace::rgb && color[3] == 255) {
      ASSERT_EQ(index, best.second) << "pixel " << pixel;
    }
    // Other points are rounded to 2^-16.
    ASSERT_NEAR(std::sqrt(error_between(look, looks[index])), std::sqrt(best.first), 0x1p-13) << "pixel " << pixel;
    total += best.first;
  }
  EXPECT_NEAR(std::sqrt(result.scores.back()), std::sqrt(total / static_cast<double>(result.indices.values.size())),
              0x1p-13);
}

class Quantize : public OnTarget {
 protected:
  static QuantizeResult reduce(const Picture& picture, int64_t k, QuantizeOptions options = {}) {
    options.execution = execution(3);
    return quantize(picture.view(), k, options);
  }
};
INSTANTIATE_TEST_SUITE_P(, Quantize, testing::ValuesIn(target_names(std::nullopt)), name_of_case);

TEST_P(Quantize, TwoColorsComeBackAsTheyWere) {
  const Picture picture{3, 1, 3, {200, 10, 10, 1, 2, 3, 200, 10, 10}};
  for (const bool dither : {false, true}) {
    const QuantizeResult result = reduce(picture, 8, {.space = ColorSpace::lab, .dither = dither});
    EXPECT_TRUE(same(result.palette.values, {1, 2, 3, 200, 10, 10}));
    EXPECT_TRUE(same(result.indices.values, {1, 0, 1}));
    EXPECT_EQ(result.psnr, HUGE_VAL);
    EXPECT_EQ(result.target, GetParam());
  }
}

TEST_P(Quantize, ColorUnderAlphaZeroTakesNoEntry) {
  Picture picture{100, 2, 4, {}};
  for (uint8_t x = 0; x < 100; ++x) picture.bytes.insert(picture.bytes.end(), {x, 255, static_cast<uint8_t>(2 * x), 0});
  for (uint8_t x = 1; x <= 100; ++x) picture.bytes.insert(picture.bytes.end(), {0, 0, 0, x});
  const QuantizeResult result = reduce(picture, 2);
  expect_consistent(picture, 2, result);
  ASSERT_EQ(result.palette.rows, 2);
  EXPECT_EQ(entry(result, 0), (Rgba{0, 0, 0, 0}));
  // The faintest third of the shadow goes with the background.
  EXPECT_NEAR(entry(result, 1)[3], 67, 2);
  EXPECT_EQ(entry(result, 1)[1], 0);
}

TEST_P(Quantize, ACenterIsRounded) {
  EXPECT_TRUE(same(reduce({5, 1, 1, {127, 127, 128, 128, 128}}, 1).palette.values, {128}));
  EXPECT_TRUE(same(reduce({5, 1, 1, {127, 127, 127, 128, 128}}, 1).palette.values, {127}));
  EXPECT_TRUE(same(reduce({5, 1, 1, {127, 127, 128, 128, 128}}, 1, {.space = ColorSpace::lab}).palette.values, {128}));
}

TEST_P(Quantize, ALoneOpaquePixelKeepsAnEntry) {
  const Picture picture{5, 1, 2, {0, 0, 0, 200, 0, 201, 0, 202, 255, 255}};
  EXPECT_TRUE(same(reduce(picture, 3).palette.values, {0, 0, 0, 201, 255, 255}));
  expect_consistent(picture, 2, reduce(picture, 2));
  EXPECT_EQ(message_of([&] { reduce(picture, 1); }),
            "image: it has both clear and opaque pixels, which need a colour each, but k is 1");
}

TEST_P(Quantize, RandomPicturesMatchTheOracleAndTheBaseline) {
  for (int seed = 0; seed < (is_gpu() ? 8 : 40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    // Some are higher than a band of the dither, and some narrower than its slant.
    const bool high = seed % 5 == 0;
    const int64_t width = dice.between(1, high ? 12 : 70), height = high ? dice.between(119, 250) : dice.between(1, 40);
    const Picture picture = make_picture(dice, width, height, 4 - seed % 4);
    const int64_t k = dice.one_of({2, 3, 7, 33, seed % 8 == 0 ? 300 : 16});
    QuantizeOptions options{.space = seed / 4 % 2 == 0 ? ColorSpace::rgb : ColorSpace::lab,
                            .max_iter = dice.one_of({0, 1, 100}),
                            .seed = static_cast<uint64_t>(seed),
                            .execution = {.threads = 1, .target = "baseline"}};
    for (const bool dither : {false, true}) {
      options.dither = dither;
      const QuantizeResult result = reduce(picture, k, options), expected = quantize(picture.view(), k, options);
      expect_consistent(picture, k, result);
      if (!dither) expect_nearest(picture, options.space, result);
      EXPECT_LE(result.iterations, options.max_iter);
      EXPECT_TRUE(same(result.palette.values, expected.palette.values));
      EXPECT_TRUE(same(result.indices.values, expected.indices.values));
      EXPECT_TRUE(same(result.scores, expected.scores));
      EXPECT_EQ(result.psnr, expected.psnr);
    }
  }
}

TEST(QuantizeCall, ThreadsAndStridesLeaveNoTrace) {
  Dice dice(1);
  for (const int64_t channels : {3, 4}) {
    const Picture picture = make_picture(dice, 700, 500, channels);
    // The same lines from the bottom up, with gaps.
    const int64_t line = picture.width * channels, stride = line + 5;
    std::vector<uint8_t> flipped(stride * picture.height);
    for (int64_t y = 0; y < picture.height; ++y) {
      std::copy_n(&picture.bytes[y * line], line, &flipped[(picture.height - 1 - y) * stride]);
    }
    const ImageView view{&flipped[(picture.height - 1) * stride], picture.width, picture.height, channels, -stride};
    for (const bool dither : {false, true}) {
      const QuantizeResult one = quantize(picture.view(), 50, {.dither = dither, .execution = {.threads = 1}});
      const QuantizeResult five = quantize(view, 50, {.dither = dither, .execution = {.threads = 5}});
      EXPECT_EQ(one.palette.rows, 50);
      if (!dither) expect_nearest(picture, ColorSpace::rgb, five);
      EXPECT_TRUE(same(five.palette.values, one.palette.values));
      EXPECT_TRUE(same(five.indices.values, one.indices.values));
      EXPECT_TRUE(same(five.scores, one.scores));
      EXPECT_EQ(five.psnr, one.psnr);
    }
    EXPECT_NE(quantize(view, 50).palette.values, quantize(view, 50, {.seed = 1}).palette.values);
  }
}

TEST(QuantizeCall, DitheringKeepsTheLocalMeanAndShowsNoSeams) {
  Picture ramp{512, 360, 1, {}};
  for (int64_t pixel = 0; pixel < ramp.width * ramp.height; ++pixel) ramp.bytes.push_back(pixel % 512 / 2);
  // The mean absolute error of patches of 16 x 4 pixels, away from the ends that the palette does not reach.
  const auto patch_error = [&](const QuantizeResult& result, int64_t top) {
    double total = 0;
    for (int64_t left = 64; left < 448; left += 16) {
      int error = 0;
      for (int64_t i = 0; i < 64; ++i) {
        const int64_t pixel = (top + i / 16) * 512 + left + i % 16;
        error += shown(result, pixel)[0] - ramp.bytes[pixel];
      }
      total += std::abs(error) / 64.0;
    }
    return total / 24;
  };
  const QuantizeResult plain = quantize(ramp.view(), 4), dithered = quantize(ramp.view(), 4, {.dither = true});
  for (int64_t top = 8; top < 356; ++top) ASSERT_LT(patch_error(dithered, top), patch_error(plain, top) / 4) << top;
}

TEST(QuantizeCall, AFlatBackgroundDoesNotWeakenTheDither) {
  Picture icon{128, 1000, 2, std::vector<uint8_t>(256'000)};
  for (int64_t pixel = 0; pixel < 128 * 20; ++pixel) {
    icon.bytes[2 * pixel] = static_cast<uint8_t>(pixel % 128 * 2);
    icon.bytes[2 * pixel + 1] = 255;
  }
  const QuantizeResult plain = quantize(icon.view(), 5), dithered = quantize(icon.view(), 5, {.dither = true});
  int changed = 0;
  for (int64_t pixel = 0; pixel < 128 * 20; ++pixel) changed += shown(plain, pixel) != shown(dithered, pixel) ? 1 : 0;
  // Full diffusion moves a quarter of the pixels between the outer entries.
  EXPECT_GT(changed, 128 * 20 / 8);
}

TEST(QuantizeCall, BadCallsAreNamed) {
  const std::vector<uint8_t> bytes(12);
  const auto message = [](const ImageView& image, int64_t k = 2, const QuantizeOptions& options = {}) {
    return message_of([&] { quantize(image, k, options); });
  };
  const ImageView image{bytes.data(), 2, 2};
  EXPECT_EQ(message({bytes.data(), 0, 2}), "image: the size is 0 x 2, which holds no pixels");
  EXPECT_EQ(message({bytes.data(), 1 << 16, 1 << 15}), "image: the size is 65536 x 32768, above 2147483647 pixels");
  EXPECT_EQ(message({bytes.data(), 1, 1, 5}), "image: there are 5 channels, but must be from 1 to 4");
  EXPECT_EQ(message({nullptr, 1, 1}), "image: the pointer is null");
  EXPECT_EQ(message({bytes.data(), 2, 2, 3, 5}), "image: line_stride_bytes is 5, but a line takes 6 bytes");
  EXPECT_EQ(message(image, 0), "k is 0, but must be at least 1");
  EXPECT_EQ(message(image, 2, {.max_iter = -1}), "max_iter is -1, but must be at least 0");
  EXPECT_TRUE(message(image, 2, {.execution = {.memory = 1000}}).starts_with("the memory limit is 1000 bytes"));
}

TEST(QuantizeCall, EveryStageCanBeCancelled) {
  Dice dice(2);
  const Picture picture = make_picture(dice, 100, 100, 3);
  for (const std::string_view stage : {"quantize", "seeding", "iterating", "refining", "dithering"}) {
    const Execution execution{.progress = [&](const Progress& progress) { return progress.stage != stage; }};
    EXPECT_THROW(quantize(picture.view(), 8, {.dither = true, .execution = execution}), Cancelled) << stage;
  }
}

NEARKIT_SUITE(GivenPalette);

TEST_P(GivenPalette, EachPixelGetsItsNearestAndTheOrderStays) {
  Dice dice(4);
  Picture picture{40, 30, 3, {}};
  Matrix<uint8_t> palette{20, 3};
  for (int i = 0; i < 3600; ++i) picture.bytes.push_back(static_cast<uint8_t>(dice.between(0, 255)));
  for (int i = 0; i < 60; ++i)
    palette.values.push_back(i < 57 ? static_cast<uint8_t>(dice.between(0, 255)) : palette.values[i - 57]);
  for (const ColorSpace space : {ColorSpace::rgb, ColorSpace::lab}) {
    const QuantizeResult result = apply_palette(picture.view(), palette, {.space = space, .execution = execution()});
    EXPECT_EQ(result.palette, palette);
    std::vector<int64_t> counts(20);
    for (int64_t pixel = 0; pixel < 1200; ++pixel) {
      const auto gap = [&](const Rgba& color) {
        const Look a = look_of(given(picture, pixel), space), b = look_of(color, space);
        return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
      };
      for (int64_t other = 0; other < 20; ++other)
        ASSERT_LE(gap(shown(result, pixel)), gap(entry(result, other)) + 0.01);
      ++counts[result.indices.values[pixel]];
    }
    EXPECT_EQ(result.counts, counts);
    EXPECT_EQ(counts[19], 0) << "it repeats the first";
  }
}

TEST_P(GivenPalette, DitheringKeepsTheTone) {
  const Picture gray{64, 64, 1, std::vector<uint8_t>(4096, 100)};
  const auto whites = [&](const std::vector<uint8_t>& levels, bool dither) {
    return apply_palette(gray.view(), Matrix<uint8_t>{2, 1, levels}, {.dither = dither, .execution = execution()})
        .counts[0];
  };
  EXPECT_EQ(whites({255, 0}, false), 0);
  EXPECT_NEAR(static_cast<double>(whites({255, 0}, true)) / 4096, 100.0 / 255, 0.03);
  EXPECT_EQ(whites({255, 100}, true), 0);
  EXPECT_EQ(whites({255, 254}, true), 0);
}

TEST_P(GivenPalette, GainsTheColourOrTheClearEntryThatItNeeds) {
  const Picture icon{3, 1, 2, {9, 0, 250, 255, 5, 255}};
  const Matrix<uint8_t> palette{2, 3, {255, 255, 0, 0, 0, 90}};
  const QuantizeResult result = apply_palette(icon.view(), palette, {.execution = execution()});
  EXPECT_EQ(result.palette, (Matrix<uint8_t>{3, 4, {255, 255, 0, 255, 0, 0, 90, 255, 0, 0, 0, 0}}));
  EXPECT_EQ(result.indices.values, (std::vector{2, 0, 1}));
  EXPECT_TRUE(message_of([&] {
                apply_palette(icon.view(), Matrix<uint8_t>{1, 2, {9, 9}});
              }).starts_with("palette: it has no opaque"));
  EXPECT_EQ(message_of([&] { apply_palette(icon.view(), column({1})); }), "palette: the elements must be uint8");
}

}  // namespace
}  // namespace nearkit::test
