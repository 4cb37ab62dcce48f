#include "files/bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "files/naming.h"
#include "files/posix.h"

namespace nearkit::io {
namespace {

Bytes read_to_end(const Descriptor& file, int64_t memory_limit) {
  GrowingBuffer buffer(memory_limit);
  std::array<char, 1 << 16> chunk{};
  while (const ssize_t count = ::read(file.get(), chunk.data(), chunk.size())) {
    if (count > 0) {
      std::copy_n(chunk.data(), count, buffer.extend(static_cast<size_t>(count)));
    } else if (errno != EINTR) {
      throw_system_error("read");
    }
  }
  return buffer.release();
}

}  // namespace

GrowingBuffer::~GrowingBuffer() { std::free(data_); }

char* GrowingBuffer::extend(size_t count) {
  const auto limit = static_cast<size_t>(memory_limit_);
  if (count > limit - size_) {
    reject("cannot be used in place, and a copy needs more than the ", limit, " bytes that the memory limit leaves");
  }
  if (size_ + count > capacity_) {
    // realloc moves a large block by remapping its pages, so growing neither copies nor doubles the memory in use.
    const size_t capacity = std::clamp(2 * capacity_, size_ + count, limit);
    void* grown = std::realloc(data_, capacity);
    if (grown == nullptr) throw std::bad_alloc();
    data_ = static_cast<char*>(grown);
    capacity_ = capacity;
  }
  return data_ + std::exchange(size_, size_ + count);
}

Bytes GrowingBuffer::release() {
  char* data = std::exchange(data_, nullptr);
  const size_t size = std::exchange(size_, 0);
  capacity_ = 0;
  return {std::shared_ptr<void>(data, [](void* block) { std::free(block); }), {data, size}, static_cast<int64_t>(size)};
}

Bytes load_file(const std::string& path, int64_t memory_limit) { return load_file(InputFile(path), memory_limit); }

Bytes load_file(const InputFile& file, int64_t memory_limit) {
  if (file.is_regular() && file.size() > 0) {
    const auto size = static_cast<size_t>(file.size());
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start != MAP_FAILED) {
      return {std::shared_ptr<void>(start, [size](void* mapping) { ::munmap(mapping, size); }),
              {static_cast<const char*>(start), size}};
    }
    // ENODEV: this file system cannot map files, so the file is read instead.
    if (errno != ENODEV) throw_system_error("map");
  }
  return read_to_end(file, memory_limit);
}

void touch_pages(const Bytes& bytes) {
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  const volatile char* data = bytes.view.data();
  for (size_t at = 0; at < bytes.view.size(); at += page) {
    [[maybe_unused]] const char touched = data[at];
  }
}

}  // namespace nearkit::io
