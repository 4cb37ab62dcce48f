#include "io/file_rows.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "files/naming.h"
#include "io/array_reader.h"
#include "io/layout.h"
#include "io/npy.h"
#include "io/table/text.h"
#include "nearkit/io.h"

namespace nearkit::io {
namespace {

/// Bytes that need sorting out pass through a buffer that stays in cache.
constexpr int64_t buffer_bytes = 128 << 10;

/// A copy of a known size needs no call.
void copy_element(const char* from, int64_t size, char* to) {
  if (size == 1) *to = *from;
  if (size == 2) std::memcpy(to, from, 2);
  if (size == 4) std::memcpy(to, from, 4);
  if (size == 8) std::memcpy(to, from, 8);
}

}  // namespace

std::unique_ptr<FileRows> FileRows::open(const std::string& path) {
  // Even opening a pipe would disturb its writer.
  struct stat status{};
  if (path == "-" || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) return nullptr;
  return naming_errors(path, [&] {
    auto rows = std::make_unique<FileRows>(path);
    if (!rows->parse_header()) rows.reset();
    return rows;
  });
}

bool FileRows::parse_header() {
  const int64_t size = file_.size();
  std::string head(std::min<size_t>(size, max_npy_header_bytes), '\0');
  read_bytes(0, std::ssize(head), head.data());
  if (const std::optional<ElementType> type = vecs_type(path_)) {
    length_bytes_ = sizeof(int32_t);
    if (size < length_bytes_ || has_extension(path_, ".gz")) return false;
    width_ = vecs_length(head.data());
    const int64_t stride = length_bytes_ + width_ * element_size(*type);
    if (width_ < 1 || size % stride != 0) return false;
    layout_ = {*type, {size / stride, width_}, std::endian::little};
  } else {
    if (!is_array(head) || is_npy_of_texts(head)) return false;
    layout_ = io::parse_header(head);
    if (file_bytes(layout_) != size || size == layout_.header_bytes) return false;
    if (layout_.column_major && layout_.shape.size() > 2) return false;
    width_ = (size - layout_.header_bytes) / element_size(layout_.type) / layout_.shape[0];
  }
  rows_ = layout_.shape[0];
  // Only advice: the system then reads further ahead.
  if (!layout_.column_major) ::posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  return true;
}

void FileRows::pick_rows(int64_t first, int64_t count) {
  first_ = first;
  rows_ = count;
}

void FileRows::read_bytes(int64_t at, int64_t size, char* out) const {
  for (int64_t done = 0; done < size;) {
    const ssize_t count = ::pread(file_.get(), out + done, size - done, at + done);
    if (count == 0) InputFile::throw_changed();
    if (count < 0 && errno != EINTR) throw_system_error("read");
    done += std::max<ssize_t>(count, 0);
  }
}

void FileRows::read_rows(int64_t first, int64_t count, char* out) {
  const int64_t size = element_size(type()), stride = length_bytes_ + width_ * size;
  if (length_bytes_ == 0 && columns_.empty())
    return read_bytes(layout_.header_bytes + first * stride, count * stride, out);
  const int64_t step = std::max<int64_t>(buffer_bytes / stride, 1);
  buffer_.resize(step * stride);
  for (const int64_t end = first + count; first < end; first += step) {
    const int64_t rows = std::min(step, end - first);
    read_bytes(layout_.header_bytes + first * stride, rows * stride, buffer_.data());
    for (int64_t i = 0; i < rows; ++i) {
      const char* values = &buffer_[i * stride + length_bytes_];
      if (length_bytes_ > 0) check_vecs_length(first + i, vecs_length(values - length_bytes_), width_);
      if (columns_.empty()) out = std::copy_n(values, width_ * size, out);
      for (const int64_t column : columns_) copy_element(values + column * size, size, std::exchange(out, out + size));
    }
  }
}

void FileRows::read_columns(int64_t first, int64_t count, char* out) {
  const int64_t size = element_size(type()), step = buffer_bytes / size, row_bytes = cols() * size;
  buffer_.resize(buffer_bytes);
  for (int64_t from = 0; from < count; from += step) {
    const int64_t rows = std::min(step, count - from);
    for (int64_t col = 0; col < cols(); ++col) {
      const int64_t stored = columns_.empty() ? col : columns_[col];
      read_bytes(layout_.header_bytes + (stored * layout_.shape[0] + first + from) * size, rows * size, buffer_.data());
      for (int64_t i = 0; i < rows; ++i)
        copy_element(&buffer_[i * size], size, out + (from + i) * row_bytes + col * size);
    }
  }
}

void FileRows::read(int64_t first, int64_t count, void* out) {
  naming_errors(path_, [&] {
    if (first < 0 || count < 0 || count > rows_ - first) {
      reject(count, " rows from row ", first, " on are not among its ", rows_);
    }
    char* values = static_cast<char*>(out);
    layout_.column_major ? read_columns(first_ + first, count, values) : read_rows(first_ + first, count, values);
    if (layout_.byte_order != std::endian::native)
      swap_byte_order(type(), values, count * cols() * element_size(type()));

    // The values were checked on the first pass, and later passes rely on that.
    file_.check_unchanged();
  });
}

std::unique_ptr<RowSource> open_rows(const std::string& path) {
  if (std::unique_ptr<RowSource> rows = FileRows::open(path)) return rows;
  reject(path, ": is not a complete, uncompressed .npy, .fvecs, .bvecs, .ivecs or IDX file with rows");
}

}  // namespace nearkit::io
