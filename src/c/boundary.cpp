#include "c/boundary.h"

#include <array>
#include <cstdlib>

#include "runtime/context.h"

namespace nearkit::c {
namespace {

static_assert(NEARKIT_UINT8 == static_cast<int>(ElementType::uint8) &&
              NEARKIT_FLOAT64 == static_cast<int>(ElementType::float64) &&
              NEARKIT_DOT == static_cast<int>(Metric::dot));

/// Of a fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 512> last_error{};

nearkit_status record(nearkit_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

/// A job that the application's pool got.
void run_job(void* argument) {
  const std::unique_ptr<std::function<void()>> job(static_cast<std::function<void()>*>(argument));
  (*job)();
}

}  // namespace

nearkit_status record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    constexpr std::array kStatuses{NEARKIT_FAILURE, NEARKIT_INVALID_INPUT, NEARKIT_MEMORY_LIMIT, NEARKIT_CANCELLED};
    return record(kStatuses[static_cast<size_t>(error.kind())], error.what());
  } catch (const std::bad_alloc&) {
    return record(NEARKIT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(NEARKIT_FAILURE, error.what());
  } catch (...) {
    return record(NEARKIT_FAILURE, "a callback threw an exception");
  }
}

MatrixView view_of(nearkit_matrix matrix) {
  const nearkit_matrix packed = nearkit_matrix_of(matrix.data, matrix.type, matrix.rows, matrix.cols);
  if (matrix.col_stride_bytes == 0) {
    if (matrix.row_stride_bytes == 0) matrix = packed;
    if (std::abs(matrix.row_stride_bytes) >= packed.row_stride_bytes) matrix.col_stride_bytes = packed.col_stride_bytes;
  }
  const auto [data, type, rows, cols, row_stride, col_stride] = matrix;
  return {data, static_cast<ElementType>(type), rows, cols, row_stride, col_stride};
}

void check_struct_size(const char* name, size_t size) {
  constexpr size_t kLargest = 4096;
  if (size >= sizeof size && size <= kLargest && size % alignof(size_t) == 0) return;
  refuse(name, "the field `size` is ", size, ", but must be the size of the struct");
}

void read_struct(const char* name, const void* given, void* out, size_t size) {
  if (given == nullptr) return;
  const size_t given_size = *static_cast<const size_t*>(given), known = std::min(size, given_size);
  check_struct_size(name, given_size);
  const auto* bytes = static_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + given_size, [](char byte) { return byte != 0; })) {
    refuse(name, "a field is set that nearkit ", version(), " does not have");
  }
  std::memcpy(out, given, known);
}

Caller::Caller(const nearkit_execution* given) { read_struct("execution", given, &given_, sizeof given_); }

Execution Caller::execution() const {
  Execution execution{.threads = given_.threads, .memory = given_.memory, .stream = given_.stream};
  if (given_.target != nullptr) execution.target = given_.target;
  if (given_.profile != nullptr) execution.profile = Profile(given_.profile);
  if (given_.progress != nullptr) {
    execution.progress = [call = given_.progress, user = given_.user](const Progress& progress) {
      return call(user, std::string(progress.stage).c_str(), progress.done, progress.total) != 0;
    };
  }
  if (given_.submit != nullptr) {
    execution.submit = [call = given_.submit, user = given_.user](std::function<void()> job) {
      call(user, run_job, new std::function<void()>(std::move(job)));
    };
  }
  return execution;
}

void Caller::deliver(const std::string& target, std::span<const std::byte> values, void* out) const {
  if (out == nullptr || values.empty()) return;
  if (!detail::names_a_gpu(target)) return void(std::memcpy(out, values.data(), values.size()));
  const Execution where{.threads = 1, .target = target, .stream = given_.stream};
  const detail::Context context(where, "");
  context.deliver(values.data(), std::ssize(values), out);
  context.wait();
}

void Caller::warn(const std::vector<std::string>& warnings) const {
  if (given_.warn == nullptr) return;
  for (const std::string& warning : warnings) given_.warn(given_.user, warning.c_str());
}

}  // namespace nearkit::c

const char* nearkit_last_error() { return nearkit::c::last_error.data(); }

// This and a target's name are string literals, and so end in a zero.
const char* nearkit_version() { return nearkit::version().begin(); }

const char* nearkit_best_target() {
  const char* name = nullptr;
  nearkit::c::guarded([&] { name = nearkit::detail::best_cpu_target().name().begin(); });
  return name;
}

nearkit_matrix nearkit_matrix_of(const void* data, nearkit_type type, int64_t rows, int64_t cols) {
  const int64_t size = nearkit::element_size(static_cast<nearkit::ElementType>(type));
  return {data, type, rows, cols, static_cast<int64_t>(static_cast<uint64_t>(cols) * size), size};
}
