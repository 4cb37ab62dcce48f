// A file's contents in memory.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

namespace nearkit::io {

class InputFile;

inline constexpr int64_t no_limit = std::numeric_limits<int64_t>::max();
/// For Execution::memory, where 0 sets no limit.
inline int64_t limit_of(int64_t memory) { return memory > 0 ? memory : no_limit; }

/// Read-only bytes that are mapped or allocated. Copies share them.
struct Bytes {
  std::shared_ptr<const void> owner;
  std::string_view view;
  int64_t allocated = 0;  ///< What they take of a memory limit: 0 when mapped.
};

/// Grows as data arrives, so that its size follows what a file holds and not what it claims.
class GrowingBuffer {
 public:
  explicit GrowingBuffer(int64_t memory_limit) : memory_limit_(memory_limit) {}
  GrowingBuffer(const GrowingBuffer&) = delete;
  GrowingBuffer& operator=(const GrowingBuffer&) = delete;
  ~GrowingBuffer();

  /// Adds `count` bytes for the caller to fill. Passing the memory limit is an error.
  char* extend(size_t count);
  [[nodiscard]] size_t size() const { return size_; }
  Bytes release();

 private:
  int64_t memory_limit_;
  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// The number that up to 8 bytes stand for.
inline uint64_t unsigned_from(std::string_view bytes, std::endian order) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[order == std::endian::big ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// Maps a regular file, and reads anything else to its end. "-" is standard input.
Bytes load_file(const std::string& path, int64_t memory_limit);
Bytes load_file(const InputFile& file, int64_t memory_limit);

/// Reads a byte of every page, so that later work does not wait for the disk.
void touch_pages(const Bytes& bytes);

}  // namespace nearkit::io
