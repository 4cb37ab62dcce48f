// The rows that are searched, and a range of them packed for the screen.
#pragma once

#include <optional>

#include "jobs/neighbors/mask.h"
#include "search/host/encoder.h"
#include "search/methods.h"

namespace nearkit::detail {

/// As dataset_in_place, for rows that are searched or searched for. A device does not search the very widest.
Dataset searched_dataset(Context& context, std::string_view name, const MatrixView& rows, Metric metric);

struct Base {
  /// These take checked rows: on the host, and wherever they lie.
  explicit Base(const Dataset& checked);
  static Base of(Context& context, const Dataset& checked);
  /// Checks a caller's rows. Those that `allowed` leaves out may hold anything.
  static Base of(Context& context, const MatrixView& rows, Metric metric, const VectorView& allowed);
  /// For a search that confirms every pair, and so can leave the check to the distances: a bad row's are not finite,
  /// or under cosine perhaps 0. No value of the rows' type may be too large. They are not read here.
  static Base unread(Context& context, const MatrixView& rows, const Dataset& queries);

  Dataset dataset;
  /// Made from the base alone, with room for queries a good deal larger.
  Frame frame;
  /// Whether some rows that the mask leaves out must not be read.
  bool has_holes = false;
  bool is_checked = true;

  [[nodiscard]] Metric metric() const { return dataset.metric; }
  [[nodiscard]] int64_t rows() const { return dataset.rows(); }
  [[nodiscard]] int64_t cols() const { return dataset.cols(); }

  /// What turns a distance into a squared one. Between unit vectors, that is twice the cosine distance.
  [[nodiscard]] int square_factor() const { return metric() == Metric::cosine ? 2 : 1; }

  /// A row's part of a score is this times its squared length. Under dot that is only the slack.
  [[nodiscard]] float norm_factor() const { return (metric() == Metric::dot ? 0.0F : 1.0F) - frame.slack(); }
};

/// Consecutive rows of the base. Positions within them fit in 32 bits.
struct RowRange {
  static constexpr int64_t kMaxRows = 1 << 30;

  int64_t begin = 0, count = 0;
};

class PackedBase {
 public:
  /// It may leave out all but the first `cols` columns. Its scores then bound a distance only from below.
  explicit PackedBase(int64_t cols) : leading_cols_(cols) {}
  PackedBase() = default;

  /// `type` is uint8 or float32. The memory of an earlier packing is used again.
  void pack(Context& context, const Base& base, RowRange range, ElementType type);
  /// The same for the next `count` rows that the mask allows, from `begin` on. It may find fewer, or none.
  void pack(Context& context, const Base& base, const Mask& mask, int64_t begin, int64_t count, ElementType type);
  /// Packs `count` rows in 8 bits, which `make` gives `part_rows` at a time. That is a multiple of kRowPadding.
  void pack(Context& context, const Base& base, int64_t count, int64_t part_rows,
            const std::function<Rows(RowRange)>& make);

  /// In place of packing the whole base: reads what panels().bytes() held, which must outlive this.
  void borrow(const Base& base, Panels::Layout saved, const std::byte* bytes);

  static Panels::Layout layout(Target target, ElementType type) {
    return Panels::Layout::of(Kernel<kernels::ScoresWide>(target, type));
  }

  /// What pack() allocates for each row.
  static int64_t row_bytes(Target target, int64_t cols, ElementType type);

  /// The rows that it covers, and how many of those it holds.
  [[nodiscard]] RowRange range() const { return range_; }
  [[nodiscard]] int64_t count() const { return count_; }
  /// Where in the range one of the rows that it holds lies.
  [[nodiscard]] int32_t position(int64_t at) const {
    return count_ == range_.count ? static_cast<int32_t>(at) : picks_[at];
  }
  [[nodiscard]] int64_t cols(const Base& base) const { return leading_cols_ > 0 ? leading_cols_ : base.cols(); }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] const Panels& panels() const { return panels_; }

  /// The median length of some of the rows, in the frame.
  [[nodiscard]] double typical_length() const { return typical_length_; }
  [[nodiscard]] double greatest_length() const { return greatest_length_; }

  /// Whether trials have shown that even float32 products leave too many doubts.
  [[nodiscard]] bool crowded() const { return crowded_; }
  void set_crowded(bool crowded) { crowded_ = crowded; }

  /// Whether the kernel of this target can read the panels.
  [[nodiscard]] bool suits(Target target) const;

 private:
  void fill(Context& context, const Base& base, Indices picks, ElementType type);
  void measure_lengths(const Base& base);

  int64_t leading_cols_ = 0;
  RowRange range_;
  int64_t count_ = 0;
  Vector<int32_t> picks_;
  ElementType type_ = ElementType::uint8;
  Panels panels_;
  double typical_length_ = 1, greatest_length_ = 0;
  bool crowded_ = false;
};

}  // namespace nearkit::detail
