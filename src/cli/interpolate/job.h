// An interpolation as the tool knows it, whether from the user's files or from a saved case.
#pragma once

#include <memory>
#include <optional>

#include "cli/files/files.h"
#include "nearkit/interpolate.h"

namespace nearkit::cli {

struct InterpolationJob {
  MatrixView points{}, values{}, queries{};
  std::optional<Grid> grid{};  ///< In place of the queries.
  InterpolateOptions options{};
  io::Names texts{};  ///< What the classes 0, 1, ... stand for, where they are text.
  std::vector<std::string> warnings{};
  /// The memory of those views that no Files holds.
  std::vector<std::shared_ptr<const void>> storage{};

  [[nodiscard]] bool votes() const { return options.mode == InterpolateMode::majority; }

  /// Keeps the values, and returns a view of them.
  template <class T>
  MatrixView hold(std::vector<T> numbers, int64_t cols) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(numbers));
    storage.push_back(kept);
    return {kept->data(), cols > 0 ? std::ssize(*kept) / cols : 0, cols};
  }
};

/// Fills the views from the roles "points" and, without a grid, "queries". The values get the role "values".
void read_inputs(Files& files, bool queries_have_columns, InterpolationJob& job);

/// A saved case is a .npz of the format "nearkit.interpolation".
void write_case(io::Sink& sink, const InterpolationJob& job);
InterpolationJob read_case(const std::string& path, int64_t memory_limit);

}  // namespace nearkit::cli
