// NumPy's .npz: a zip archive of .npy files. Members are named here as NumPy names them, without the ".npy".
// Errors do not name the file: see naming_errors.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/sink.h"
#include "io/npy.h"
#include "nearkit/matrix.h"

struct zip;
struct zip_source;

namespace nearkit::io {

bool is_npz(std::string_view file);

/// Use one from one thread at a time.
class NpzReader {
 public:
  /// `memory_limit` bounds what each member may allocate.
  explicit NpzReader(Bytes file, int64_t memory_limit = no_limit);

  /// In the order of the archive.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool contains(std::string_view name) const;
  [[nodiscard]] int64_t memory_limit() const { return memory_limit_; }

  /// The member's .npy file, which outlives the reader. A stored one is used in place, at any alignment, and
  /// `allocated` is then the archive's. A wrong checksum is an error, as is a missing member.
  [[nodiscard]] Bytes member(std::string_view name) const;

 private:
  [[nodiscard]] Bytes read(uint64_t index) const;

  Bytes file_;
  int64_t memory_limit_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  zip_source* source_ = nullptr;  ///< What the archive reads the file through, and owns.
  std::vector<std::string> names_;
};

/// Members are stored without compression or dates, so the same arrays give the same bytes.
class NpzWriter {
 public:
  /// Borrows `values`, which are in C order, until write().
  void add(const std::string& name, ElementType type, const void* values, std::span<const int64_t> shape);

  template <Element T>
  void add(const std::string& name, const Matrix<T>& matrix) {
    add(name, element_type_of<T>(), matrix.values.data(), std::vector{matrix.rows, matrix.cols});
  }
  template <Element T>
  void add(const std::string& name, const std::vector<T>& values) {
    add(name, element_type_of<T>(), values.data(), std::vector<int64_t>{std::ssize(values)});
  }
  template <Element T>
  void add(const std::string& name, Matrix<T>&& temporary) = delete;
  template <Element T>
  void add(const std::string& name, std::vector<T>&& temporary) = delete;

  /// These copy their values. The first two make arrays without axes.
  template <Element T>
  void add(const std::string& name, T value) {
    const std::string_view bytes(reinterpret_cast<const char*>(&value), sizeof value);
    members_.push_back({name, format_npy_header(element_type_of<T>(), {}).append(bytes)});
  }
  void add_text(const std::string& name, const std::string& text);
  void add(const std::string& name, std::span<const std::string> texts);

  void write(Sink& sink) const;

 private:
  struct Member {
    std::string name;
    std::string head;
    std::string_view borrowed{};  ///< Follows the head.
  };
  std::vector<Member> members_;
};

}  // namespace nearkit::io
