// Reads chosen rows of a binary file, or of a folder's shards, and no more of them. Errors begin with the file's name.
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
  /// Null unless it is a regular file in a format that can be read in parts, and as long as its header says. For a
  /// shard of a folder, that is an error. `tensor` matters only in a safetensors file.
  static std::unique_ptr<FileRows> open(const std::string& path, const std::string& tensor = "");

  [[nodiscard]] int64_t rows() const override { return rows_; }
  [[nodiscard]] int64_t cols() const override { return columns_.empty() ? parts_[0].width : std::ssize(columns_); }
  [[nodiscard]] ElementType type() const override { return parts_[0].layout.type; }
  void read(int64_t first, int64_t count, void* out) override;

  /// From now on, gives only these of the file's columns. None stands for all.
  void pick_columns(std::vector<int64_t> columns) { columns_ = std::move(columns); }
  /// From now on, gives only these of the file's rows.
  void pick_rows(int64_t first, int64_t count);

  /// The name of the tensor that is read, or empty in another format.
  [[nodiscard]] const std::string& tensor() const { return parts_[0].tensor; }
  [[nodiscard]] bool is_folder() const { return parts_[0].path != path_; }
  /// The axes before flattening, if nothing is picked.
  [[nodiscard]] std::vector<int64_t> shape() const;
  /// For a row of the whole folder, such as "part-2.npy: row 3".
  [[nodiscard]] std::string describe_row(int64_t row) const;

  /// Has no rows yet. Use open().
  explicit FileRows(std::string path) : path_(std::move(path)) {}

 private:
  struct Part {
    std::string path, tensor{};
    int64_t first_row = 0, width = 0;
    int64_t length_bytes = 0;  ///< Before each row of a .fvecs file and its kin.
    Layout layout{};
    InputFile::Stamp stamp{};  ///< Tells whether it is still the same file when it is opened again.
  };

  bool add_part(const std::string& path, const std::string& tensor);
  void add_shard(const std::string& path, const std::string& tensor);
  bool parse_header(Part& part, const std::string& tensor) const;
  [[nodiscard]] size_t part_of(int64_t row) const;
  void open_part(size_t index);
  void read_rows(const Part& part, int64_t first, int64_t count, char* out);
  void read_columns(const Part& part, int64_t first, int64_t count, char* out);

  std::string path_;
  std::vector<Part> parts_;
  /// One at a time, since a folder can hold more files than a process may have open.
  std::unique_ptr<InputFile> file_;
  size_t open_index_ = 0;
  int64_t first_ = 0, rows_ = 0;
  std::vector<int64_t> columns_;
  std::vector<char> buffer_;
};

}  // namespace nearkit::io
