// Reads chosen rows of a binary file, and no more of it. Errors begin with the file's name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "files/posix.h"
#include "io/layout.h"
#include "nearkit/row_source.h"

namespace nearkit::io {

class FileRows final : public RowSource {
 public:
  /// Null unless it is a regular file in a format that can be read in parts, and as long as its header says.
  static std::unique_ptr<FileRows> open(const std::string& path);

  [[nodiscard]] int64_t rows() const override { return rows_; }
  [[nodiscard]] int64_t cols() const override { return columns_.empty() ? width_ : std::ssize(columns_); }
  [[nodiscard]] ElementType type() const override { return layout_.type; }
  void read(int64_t first, int64_t count, void* out) override;

  /// From now on, gives only these of the file's columns. None stands for all.
  void pick_columns(std::vector<int64_t> columns) { columns_ = std::move(columns); }
  /// From now on, gives only these of the file's rows.
  void pick_rows(int64_t first, int64_t count);

  /// Only opens the file. Use open().
  explicit FileRows(const std::string& path) : path_(path), file_(path) {}

 private:
  bool parse_header();
  void read_bytes(int64_t at, int64_t size, char* out) const;
  void read_rows(int64_t first, int64_t count, char* out);
  void read_columns(int64_t first, int64_t count, char* out);

  std::string path_;
  InputFile file_;
  Layout layout_;
  int64_t length_bytes_ = 0;  ///< Before each row of a .fvecs file and its kin.
  int64_t width_ = 0, first_ = 0, rows_ = 0;
  std::vector<int64_t> columns_;
  std::vector<char> buffer_;
};

}  // namespace nearkit::io
