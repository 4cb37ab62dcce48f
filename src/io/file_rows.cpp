#include "io/file_rows.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "files/naming.h"
#include "io/array_reader.h"
#include "io/folder.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/source.h"
#include "io/table/text.h"
#include "nearkit/io.h"
#include "runtime/with_type.h"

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

/// Even opening a pipe would disturb its writer.
bool is_special(const std::string& path) {
  struct stat status{};
  return path == "-" || (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::unique_ptr<FileRows> FileRows::open(const std::string& path, const std::string& tensor) {
  auto rows = std::make_unique<FileRows>(path);
  if (io::is_folder(path)) {
    for (const std::string& shard : naming_errors(path, [&] { return list_shards(path); })) {
      naming_errors(shard, [&] { rows->add_shard(shard, tensor); });
    }
    if (rows->rows() == 0) reject(path, ": its shards have no rows");
  } else if (!naming_errors(path, [&] { return rows->add_part(path, tensor); }) || rows->rows() == 0) {
    rows.reset();
  }
  return rows;
}

bool FileRows::add_part(const std::string& path, const std::string& tensor) {
  if (is_special(path)) return false;
  file_ = std::make_unique<InputFile>(path);
  open_index_ = parts_.size();
  Part part{.path = path, .first_row = rows_, .stamp = file_->stamp()};
  if (!parse_header(part, tensor)) return false;
  rows_ += part.layout.shape[0];
  parts_.push_back(std::move(part));
  // Only advice: the system then reads further ahead.
  if (!parts_.back().layout.column_major) ::posix_fadvise(file_->get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  return true;
}

void FileRows::add_shard(const std::string& path, const std::string& tensor) {
  if (!add_part(path, tensor)) reject("is truncated, compressed, or no array of numbers that can be read in parts");
  const Part &first = parts_[0], &last = parts_.back();
  const auto require = [&](bool same, const auto& own, const auto& expected) {
    if (!same) reject("has ", own, ", but ", file_name(first.path), " has ", expected);
  };
  require(last.width == first.width, counted(last.width, "column"), first.width);
  require(last.layout.type == type(), detail::type_name(last.layout.type), detail::type_name(type()));
  const auto holding = [](const Part& part) { return part.tensor.empty() ? "no tensor" : quote(part.tensor); };
  require(tensor.empty() || last.tensor == first.tensor, holding(last), holding(first));
}

bool FileRows::parse_header(Part& part, const std::string& tensor) const {
  const int64_t size = file_->size();
  std::string head(std::min<size_t>(size, max_npy_header_bytes), '\0');
  file_->read(0, std::ssize(head), head.data());
  const std::optional<ElementType> vecs = vecs_type(part.path);
  const bool is_bin = bin_type(part.path).has_value();
  if ((vecs || is_bin) && has_extension(part.path, ".gz")) return false;
  Layout& layout = part.layout;
  if (vecs) {
    part.length_bytes = sizeof(int32_t);
    if (size < part.length_bytes) return false;
    const int64_t width = vecs_length(head.data()), stride = part.length_bytes + width * element_size(*vecs);
    if (width < 1 || size % stride != 0) return false;
    layout = {*vecs, {size / stride, width}, std::endian::little};
  } else if (!is_bin && is_safetensors(head, part.path)) {
    head.resize(safetensors_header_bytes(head, size));
    file_->read(0, std::ssize(head), head.data());
    part.tensor = tensor;
    layout = parse_safetensors_header(head, size, part.tensor);
  } else {
    if (!is_bin && (!is_array(head) || is_npy_of_texts(head))) return false;
    layout = io::parse_header(head, part.path);
    if (file_bytes(layout) != size || (layout.column_major && layout.shape.size() > 2)) return false;
  }
  part.width = flat_columns(layout);
  return part.width > 0;
}

std::vector<int64_t> FileRows::shape() const {
  std::vector<int64_t> axes = parts_[0].layout.shape;
  axes[0] = rows_;
  return axes;
}

/// The last that starts at or before the row, which passes over those without rows.
size_t FileRows::part_of(int64_t row) const {
  return std::ranges::upper_bound(parts_, row, {}, &Part::first_row) - parts_.begin() - 1;
}

std::string FileRows::describe_row(int64_t row) const {
  const Part& part = parts_[part_of(row)];
  return text(file_name(part.path), ": row ", row - part.first_row);
}

void FileRows::open_part(size_t index) {
  if (index == open_index_) return;
  auto file = std::make_unique<InputFile>(parts_[index].path);
  if (file->stamp() != parts_[index].stamp) InputFile::throw_changed();
  file_ = std::move(file);
  open_index_ = index;
}

void FileRows::pick_rows(int64_t first, int64_t count) {
  first_ = first;
  rows_ = count;
}

void FileRows::read_rows(const Part& part, int64_t first, int64_t count, char* out) {
  const int64_t size = element_size(type()), stride = part.length_bytes + part.width * size;
  if (part.length_bytes == 0 && columns_.empty())
    return file_->read(part.layout.header_bytes + first * stride, count * stride, out);
  const int64_t step = std::max<int64_t>(buffer_bytes / stride, 1);
  buffer_.resize(step * stride);
  for (const int64_t end = first + count; first < end; first += step) {
    const int64_t rows = std::min(step, end - first);
    file_->read(part.layout.header_bytes + first * stride, rows * stride, buffer_.data());
    for (int64_t i = 0; i < rows; ++i) {
      const char* values = &buffer_[i * stride + part.length_bytes];
      if (part.length_bytes > 0) check_vecs_length(first + i, vecs_length(values - part.length_bytes), part.width);
      if (columns_.empty()) out = std::copy_n(values, part.width * size, out);
      for (const int64_t column : columns_) copy_element(values + column * size, size, std::exchange(out, out + size));
    }
  }
}

void FileRows::read_columns(const Part& part, int64_t first, int64_t count, char* out) {
  const int64_t size = element_size(type()), step = buffer_bytes / size, row_bytes = cols() * size;
  buffer_.resize(buffer_bytes);
  for (int64_t from = 0; from < count; from += step) {
    const int64_t rows = std::min(step, count - from);
    for (int64_t col = 0; col < cols(); ++col) {
      const int64_t stored = columns_.empty() ? col : columns_[col];
      file_->read(part.layout.header_bytes + (stored * part.layout.shape[0] + first + from) * size, rows * size,
                  buffer_.data());
      for (int64_t i = 0; i < rows; ++i)
        copy_element(&buffer_[i * size], size, out + (from + i) * row_bytes + col * size);
    }
  }
}

void FileRows::read(int64_t first, int64_t count, void* out) {
  if (first < 0 || count < 0 || count > rows_ - first) {
    reject(path_, ": ", count, " rows from row ", first, " on are not among its ", rows_);
  }
  char* values = static_cast<char*>(out);
  for (int64_t row = first_ + first, end = row + count; row < end;) {
    const size_t index = part_of(row);
    const Part& part = parts_[index];
    const int64_t from = row - part.first_row, rows = std::min(end - row, part.layout.shape[0] - from);
    const int64_t bytes = rows * cols() * element_size(type());
    naming_errors(part.path, [&] {
      open_part(index);
      part.layout.column_major ? read_columns(part, from, rows, values) : read_rows(part, from, rows, values);
      // The values were checked on the first pass, and later passes rely on that.
      file_->check_unchanged();
    });
    if (part.layout.byte_order != std::endian::native) swap_byte_order(type(), values, bytes);
    row += rows;
    values += bytes;
  }
}

std::unique_ptr<RowSource> open_rows(const std::string& path) {
  const InputPath input = split_input_path(path);
  std::unique_ptr<FileRows> rows = FileRows::open(input.file, input.part);
  if (rows != nullptr && (input.part.empty() || !rows->tensor().empty())) return rows;
  reject(path, ": is not a complete, uncompressed .npy, safetensors, .fvecs, .fbin or IDX file with rows");
}

}  // namespace nearkit::io
