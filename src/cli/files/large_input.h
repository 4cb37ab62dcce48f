// A command's main input, which is held in memory if it fits there, and streamed otherwise.
#pragma once

#include <memory>
#include <string>

#include "cli/files/files.h"
#include "data/parts/ranks.h"
#include "runtime/storage.h"

namespace nearkit::cli {

class LargeInput {
 public:
  /// As Files::read_data, for this rank's share of the rows. `centers` is how many the job keeps.
  /// With `hold`, or where rows are to be skipped, the input is never streamed.
  LargeInput(Files& files, const std::string& role, const io::Names& like, int64_t centers, const detail::Ranks& ranks,
             bool hold = false);

  /// All the rows, if the input is held or is a table.
  [[nodiscard]] const MatrixView& whole() const { return whole_; }
  /// Goes on with other rows in place of those.
  void replace(const MatrixView& whole);

  /// Of the whole input.
  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t cols() const { return cols_; }

  [[nodiscard]] int64_t first_own_row() const { return first_; }
  [[nodiscard]] int64_t own_rows() const { return count_; }
  [[nodiscard]] bool streamed() const { return streamed_; }

  /// Calls `job` with this rank's rows, as a RowSource or a MatrixView.
  template <class Job>
  auto visit(const Job& job) {
    return streamed_ ? job(static_cast<RowSource&>(*file_)) : job(own_);
  }

  /// Any rows of the whole input, valid until the next call. Not while a job reads it.
  MatrixView row(int64_t index, int64_t count = 1);

  /// Every rank gets the labels of any rows of the whole input. Each gives those of its `own` rows.
  std::vector<int32_t> share_labels(detail::Ranks& ranks, std::span<const int32_t> own, int64_t index,
                                    int64_t count) const {
    std::vector<int32_t> labels(count);
    const int64_t end = std::min(index + count, first_ + count_);
    for (int64_t row = std::max(index, first_); row < end; ++row) labels[row - index] = own[row - first_];
    ranks.overlay(std::span(labels));
    return labels;
  }

  /// The summary's line about the input, after its label.
  [[nodiscard]] std::string describe() const;

 private:
  void take_share(int64_t rows, int64_t cols);
  MatrixView read(int64_t count, detail::Storage<std::byte>& room);

  int64_t rows_ = 0, cols_ = 0, first_ = 0, count_ = 0;
  int rank_, ranks_;
  bool streamed_ = false;
  std::unique_ptr<io::FileRows> file_;
  MatrixView whole_, own_;
  detail::Storage<std::byte> share_, row_;
};

}  // namespace nearkit::cli
