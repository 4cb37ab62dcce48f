#pragma once

#include <string>
#include <string_view>

namespace nearkit::io {

/// Buffered writing to a borrowed descriptor. What is not flushed is dropped.
class Sink {
 public:
  explicit Sink(int descriptor) : descriptor_(descriptor) {}

  void write(std::string_view bytes) {
    if (buffer_.size() + bytes.size() > capacity) {
      flush();
      if (bytes.size() > capacity) return write_through(bytes);
    }
    buffer_ += bytes;
  }

  void flush();

 private:
  static constexpr size_t capacity = size_t{1} << 18;

  void write_through(std::string_view bytes) const;

  int descriptor_;
  std::string buffer_;
};

}  // namespace nearkit::io
