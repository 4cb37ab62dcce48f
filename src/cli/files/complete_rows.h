// --missing skip: leaves out the rows that have a gap, and puts them back in the outputs.
#pragma once

#include "cli/files/files.h"
#include "runtime/storage.h"

namespace nearkit::cli {

class CompleteRows {
 public:
  /// Does nothing unless `files` skips rows. Otherwise it narrows what was read for the role "data", and its weights
  /// and labels if there are any, to the rows that have all their values. The new views last as long as this.
  void narrow(Files& files, MatrixView& data, VectorView& weights, io::Labels& labels);

  [[nodiscard]] int64_t skipped() const { return rows_ - std::ssize(kept_); }

  /// Where a row of the input is among those that were kept.
  [[nodiscard]] std::optional<int64_t> position(int64_t row) const;

  /// As Files::add_output, for values with a row for each that was kept. The others get `gap`.
  template <class Values, class T>
  void add_output(Files& files, const std::string& path, const Values& values, T gap) const {
    files.add_array_writer(path, [this, &values, gap](io::Sink& sink, io::ArrayFormat format) {
      skipped() == 0 ? io::write_array(sink, format, values) : io::write_array(sink, format, spread(values, gap));
    });
  }

  /// The count, for JSON and the summary.
  void describe(Report& report) const;

 private:
  template <class T>
  [[nodiscard]] std::vector<T> spread(const std::vector<T>& values, std::type_identity_t<T> gap,
                                      int64_t cols = 1) const {
    std::vector<T> all(rows_ * cols, gap);
    for (int64_t i = 0; i < std::ssize(kept_); ++i) std::copy_n(&values[i * cols], cols, &all[kept_[i] * cols]);
    return all;
  }
  template <class T>
  [[nodiscard]] Matrix<T> spread(const Matrix<T>& matrix, T gap) const {
    return {rows_, matrix.cols, spread(matrix.values, gap, matrix.cols)};
  }

  MatrixView gather(Files& files, const MatrixView& all, detail::Storage<std::byte>& room) const;

  int64_t rows_ = 0;           // Of the input, or 0 if none is skipped.
  std::vector<int64_t> kept_;  // Likewise.
  detail::Storage<std::byte> data_, weights_;
};

}  // namespace nearkit::cli
