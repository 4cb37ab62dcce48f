#include <array>
#include <bit>
#include <cmath>

#include "jobs/quantize/palette.h"

namespace nearkit::detail {
namespace {

/// Bands are dithered apart from each other, so that threads can share them. A band first runs through the last
/// lines of the one above, so that its errors have built up where it starts, and no seam shows.
constexpr int kBandLines = 120, kLeadLines = 8, kLines = kBandLines + kLeadLines;
static_assert(kLines == kDitherLines);

/// The share of the error that the smoothest pixels take, in 256ths.
constexpr int32_t kStrongest = 240;

/// In typical errors: the roughness at which that share reaches 0, and the most that a coordinate is moved. A higher
/// limit sprinkles far entries over areas that lie outside the palette's hull.
constexpr double kRough = 6, kLimit = 2;
/// A given palette may lie so far from the picture that the limit would pass the kernel's range.
constexpr double kLargestLimit = 4095;

/// The steps of fixed point in a unit of each space, which keep every coordinate within the kernel's range.
constexpr float kRgbScale = 8, kLabScale = 16;

/// Squared errors below two levels of RGB, or 0.6 in CIELAB, show no band, and diffusing them would
/// only grow the file.
constexpr int32_t kLeastInRgb = 16 * 16, kLeastInLab = 10 * 10;

/// As in generators/algorithms/diffusion.h, which describes the arrays.
constexpr int kRing = 4;

using kernels::FixedPoint;

FixedPoint to_fixed(const Points& points, int64_t row, float scale) {
  FixedPoint fixed{};
  for (int64_t c = 0; c < points.cols(); ++c) fixed[c] = static_cast<int16_t>(points(row, c) * scale);
  return fixed;
}

/// The root mean square error of the pixels that have one. A flat or clear background must not weaken the dither.
double typical_error(const DistinctColors& distinct, const Palette& palette) {
  int64_t pixels = 0;
  for (int64_t i = 0; i < distinct.size(); ++i) {
    pixels += distinct.colors[i] == palette.entries[palette.labels[i]] ? 0 : distinct.weights[i];
  }
  return std::sqrt(palette.errors.back() / static_cast<double>(pixels));
}

class Ditherer {
 public:
  Ditherer(QuantizeJob& job, const ColorData& data, const Palette& palette)
      : job_(job),
        kernel_(job.target(), ElementType::int64),
        tile_(kernel_.parameter("tile")),
        clear_position_(data.distinct.has_clear() ? 0 : -1),
        least_(data.space.is_lab() ? kLeastInLab : kLeastInRgb),
        colors_(data.points.rows()) {
    const std::vector<Color>& entries = palette.entries;
    const float scale = data.space.is_lab() ? kLabScale : kRgbScale;
    job.for_blocks(data.points.rows(), 1 << 14, [&](const Block& block, int) {
      for (int64_t i = block.begin; i < block.begin + block.size; ++i) {
        colors_[i] = std::bit_cast<int64_t>(to_fixed(data.points, i, scale));
      }
    });
    const Points centers = data.space.points(entries);
    std::vector<FixedPoint> fixed(entries.size());
    for (int64_t i = 0; i < centers.rows(); ++i) fixed[i] = to_fixed(centers, i, scale);
    palette_ = {fixed, first_opaque(entries)};

    const Space with_alpha(job, job.options().space, true, false);
    clear_ = to_fixed(with_alpha.points(std::array{kClear}), 0, scale);
    const double error = std::max(typical_error(data.distinct, palette) * scale, 1.0);
    slope_ = static_cast<int32_t>(256 * kStrongest / (kRough * error));
    limit_ = static_cast<int32_t>(std::ceil(std::min(kLimit * error, kLargestLimit)));
  }

  /// Reads the positions in `lines`, and writes indices over those from `lead` on.
  void run(std::span<int32_t* const> lines, int64_t lead, int64_t width, int worker) const {
    Rings rings;
    const int64_t clear = std::bit_cast<int64_t>(clear_), height = std::ssize(lines);
    for (auto& step : rings.points) step.fill(clear);
    for (int64_t step = 0; step < width + 2 * (height - 1); ++step) {
      if (worker == 0 && step % 1024 == 0) job_.poll();
      // The lines from `top` to `bottom` have a pixel in this step. One that has ended goes on with clear pixels
      // until its rings hold nothing else.
      const int64_t top = std::max<int64_t>(0, (step - width + 2) / 2), bottom = std::min(height, step / 2 + 1);
      const int64_t first = std::max<int64_t>(top - kRing / 2, 0) / tile_ * tile_;
      int64_t* const points = &rings.points[step % kRing][1];
      std::fill(points + first, points + top, clear);
      for (int64_t y = top; y < bottom; ++y) points[y] = colors_[lines[y][step - 2 * y]];
      diffuse(rings, static_cast<int32_t>(step % kRing), first, round_up(bottom, tile_) - first);
      for (int64_t y = std::max(top, lead); y < bottom; ++y) {
        int32_t& pixel = lines[y][step - 2 * y];
        pixel = pixel == clear_position_ ? 0 : palette_.entry(rings.chosen[y]);
      }
    }
  }

 private:
  static constexpr int64_t kStride = kLines + 32;

  struct Rings {
    std::array<std::array<int64_t, kStride>, kRing> points{};
    std::array<std::array<std::array<int16_t, kStride>, 4>, kRing> errors{};
    std::array<int32_t, kLines> chosen{};
  };

  void diffuse(Rings& rings, int32_t slot, int64_t first, int64_t count) const {
    const auto errors = [&](int c) { return Array::vector(&rings.errors[slot][c][first + 1], count); };
    kernel_({Array::matrix(&rings.points[0][first], kRing, count + 1, kStride),
             Array(&rings.errors[0][0][first], {{count + 1}, {4, kStride}, {kRing, 4 * kStride}}), slot,
             palette_.packed(), int32_t{clear_[3]}, kStrongest, slope_, least_, limit_,
             std::span(&rings.chosen[first], count), errors(0), errors(1), errors(2), errors(3)});
  }

  QuantizeJob& job_;
  Kernel<kernels::DiffuseErrors> kernel_;
  int64_t tile_;
  int32_t clear_position_, least_;
  Storage<int64_t> colors_;
  kernels::DiffusionPalette palette_;
  FixedPoint clear_{};
  int32_t slope_ = 0, limit_ = 0;
};

}  // namespace

void dither(QuantizeJob& job, const ColorData& data, const Palette& palette, Matrix<int32_t>& pixels) {
  const int64_t width = pixels.cols, bands = ceil_div(pixels.rows, kBandLines), lead_size = kLeadLines * width;
  job.require_memory(data.points.rows() * kBytes<int64_t> + (bands - 1) * lead_size * kBytes<int32_t>);
  job.report({"dithering", 0, 1});
  const Ditherer ditherer(job, data, palette);
  // The band above overwrites these lines.
  const Storage<int32_t> leads((bands - 1) * lead_size);
  for (int64_t band = 1; band < bands; ++band) {
    std::copy_n(&pixels(band * kBandLines - kLeadLines, 0), lead_size, &leads[(band - 1) * lead_size]);
  }
  job.for_blocks(pixels.rows, kBandLines, [&](const Block& band, int worker) {
    const int64_t lead = band.index > 0 ? kLeadLines : 0;
    std::vector<int32_t*> lines;
    lines.reserve(lead);
    for (int64_t y = 0; y < lead; ++y) lines.push_back(&leads[(band.index - 1) * lead_size + y * width]);
    for (int64_t y = 0; y < band.size; ++y) lines.push_back(&pixels(band.begin + y, 0));
    ditherer.run(lines, lead, width, worker);
  });
}

}  // namespace nearkit::detail
