#include "jobs/neighbors/sweep/query_block.h"

#include <limits>

namespace nearkit::detail {
namespace {

/// Queries go through float64 this many values at a time.
constexpr int64_t kTileValues = 4096;

double largest_of(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// A query's length does not change its neighbours under dot, and the slack is least where it is near the rows'.
/// Multiplies it by a power of two, and returns the exponent.
int match_length(std::span<double> query, double length) {
  const double largest = largest_of(query);
  if (largest == 0) return 0;
  const int exponent =
      std::ilogb(length / std::sqrt(std::sqrt(static_cast<double>(query.size())))) - std::ilogb(largest);
  const double half = std::ldexp(1.0, exponent / 2), rest = std::ldexp(1.0, exponent - exponent / 2);
  for (double& value : query) value = value * half * rest;
  return exponent;
}

/// The length of the frame's origin, in the frame.
double origin_length(const Base& base) {
  double sum = 0;
  for (int64_t col = 0; col < base.cols(); ++col) {
    const double coordinate = base.frame.unscaled_origin(col) * base.frame.scale();
    sum += coordinate * coordinate;
  }
  return std::sqrt(sum);
}

double product_with_origin(const Base& base, std::span<const double> query) {
  double sum = 0;
  for (int64_t col = 0; col < base.cols(); ++col)
    sum += query[col] * (base.frame.unscaled_origin(col) * base.frame.scale());
  return sum;
}

}  // namespace

void QueryBlock::load(Target host, const Base& base, const PackedBase& packed, const Dataset& queries,
                      const Block& block) {
  const int64_t cols = base.cols();
  panels_ = &packed.panels();
  norm_gap_ = 2.0 * base.frame.slack() / base.norm_factor();
  clamped_gap_ = base.frame.clamps() ? base.frame.slack() * Frame::kLimit * Frame::kLimit / 2 : HUGE_VAL;
  type_ = packed.type();
  padded_ = EncodedRows::padded_cols(packed.cols(base));
  encoded_.reserve(block.size, padded_ * element_size(type_));
  tolerances_.assign(block.size, {});
  lengths_.resize(block.size);

  // Moving the base changes all of a query's products by the same amount, but the query itself has to stay.
  const bool dot = base.metric() == Metric::dot;
  const std::optional<Frame> identity = dot ? std::optional(base.frame.identity()) : std::nullopt;
  const Frame& frame = identity ? *identity : base.frame;
  const bool may_be_far = !dot && queries.range.largest * frame.scale() > Frame::kLimit;
  const int64_t tile_rows = std::clamp<int64_t>(kTileValues / cols, 1, block.size);
  const Rows tile(MatrixView(tile_.reserve(tile_rows * cols), tile_rows, cols));
  // Queries within the frame's range need no detour through float64.
  const bool as_given = !dot && !may_be_far && frame.serves(queries.points.type());
  const Encoder encoder(host, frame, as_given ? queries.points : tile, {}, packed.cols(base));
  for (int64_t first = 0; first < block.size; first += tile_rows) {
    const Indices picks = all_rows(std::min(tile_rows, block.size - first));
    const int64_t begin = as_given ? block.begin + first : 0;
    for (const int32_t i : as_given ? Indices() : picks) {
      const std::span<double> query(&tile_[i * cols], cols);
      queries.points.fetch(block.begin + first + i, query.data(), rows_);
      double& allowance = tolerances_[first + i].allowance;
      if (dot) {
        // The float64 products that define the result can underflow, and so tie.
        const int exponent = match_length(query, packed.typical_length()) + std::ilogb(base.frame.scale());
        allowance = std::ldexp(static_cast<double>(cols), exponent - 1072);
        tolerances_[first + i].exponent = exponent + 1;
        tolerances_[first + i].offset = 2 * product_with_origin(base, query);
      } else if (may_be_far && largest_of(query) * frame.scale() > Frame::kLimit) {
        std::ranges::fill(query, 0);
        allowance = std::numeric_limits<double>::infinity();
      }
    }
    encoder.encode(type_, begin, picks, encoded_, first, encoder_);
    if (type_ == ElementType::float32) std::fill_n(&encoded_.residuals[first], picks.size(), 0.0F);
  }

  const double slack = frame.slack(), margin = frame.margin();
  const double rounding = dot ? origin_length(base) * static_cast<double>(cols + 4) * 0x1p-52 : 0;
  const int exponent = 2 * std::ilogb(frame.scale()) + std::ilogb(base.square_factor());
  const double reach = 2 * packed.greatest_length(), least_share = static_cast<double>(cols + 16) * 0x1p-33;
  for (int i = 0; i < block.size; ++i) {
    const double norm = encoded_.norms[i], own_slack = 2 * slack * norm;
    lengths_[i] = std::sqrt(norm);
    Tolerance& tolerance = tolerances_[i];
    // The rounding of a query's own norm moves all its scores alike, so a distant one needs only a share of the slack.
    const double share = dot || lengths_[i] <= reach ? 1 : std::max(reach / lengths_[i], least_share);
    tolerance.relative *= share;
    tolerance.allowance += own_slack * share + 0x1p23 * margin * margin / share;
    if (dot) {
      tolerance.allowance += 8 * lengths_[i] * (margin + rounding);
      // A clamped row scores lower than this, and so is always confirmed.
      if (frame.clamps()) tolerance.least = -0x1p76;
    } else {
      tolerance.shift = norm * (1 + slack);
      tolerance.exponent = exponent;
      tolerance.offset = own_slack * (1 - share) - tolerance.shift;
    }
  }
}

}  // namespace nearkit::detail
