// Kernels that are set up once and then called many times, as in a real-time loop. They write into the caller's
// buffers, and give the bits of the plain calls. docs/guides/prepared.md shows them at work.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearkit/nearest.h"

namespace nearkit {
namespace detail {
class Workspace;
}

/// What they have in common. Each owns its scratch and serves one caller at a time. After a first call of a given
/// shape and type, the same call allocates nothing and starts no thread.
///
/// In their Execution, `threads` = 0 means the calling thread alone, and further threads are kept between calls.
/// `memory` limits all that the object holds. Under a GPU target, what they do not allocate again is the device's
/// memory.
///
/// An output has exactly the size that is stated, and overlaps no input. After an error its contents are unspecified,
/// and the object is as it was. Data with no rows is no error.
class PreparedKernel {
 public:
  /// The target that runs.
  [[nodiscard]] std::string_view target() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const;

 protected:
  explicit PreparedKernel(std::unique_ptr<detail::Workspace> workspace);
  PreparedKernel(PreparedKernel&&) noexcept;
  PreparedKernel& operator=(PreparedKernel&&) noexcept;
  ~PreparedKernel();

  /// Throws if this was moved from.
  [[nodiscard]] detail::Workspace& workspace() const;

 private:
  std::unique_ptr<detail::Workspace> workspace_;
};

struct AssignerOptions {
  Metric metric = Metric::l2;
  Execution execution{};
};

/// assign(), for centers that are checked and packed once. It holds its own copy of them.
class Assigner : public PreparedKernel {
 public:
  explicit Assigner(const MatrixView& centers, const AssignerOptions& options = {});

  /// Writes each row's nearest center, and its distance unless `distances` is empty.
  void run(const MatrixView& data, std::span<int32_t> labels, std::span<double> distances = {});

  /// Replaces the centers, which may have another shape. The next run() packs them.
  void set_centers(const MatrixView& centers);

  /// The copy, in float64. It is valid until the centers are replaced.
  [[nodiscard]] MatrixView centers() const;
};

struct AggregatorOptions {
  Execution execution{};
};

/// aggregate(), for rows that come in batches. The sums are exact until they are read, so neither the order of the rows
/// nor their split into batches and aggregators changes a bit. No value or weight may be above 1e130 in magnitude.
class Aggregator : public PreparedKernel {
 public:
  /// For labels from 0 to k - 1, and rows of `cols` columns. k * cols is at most 2^28.
  Aggregator(int64_t k, int64_t cols, const AggregatorOptions& options = {});

  /// Adds each row to its label. No weights means 1 each.
  void add(const MatrixView& data, const VectorView& labels, const VectorView& weights = {});

  /// Adds all that another of the same shape holds.
  void merge(const Aggregator& other);

  /// Writes the totals so far: k * cols sums of weight * row, k sums of weights and k counts. Any may be empty.
  void read(std::span<double> sums, std::span<double> weights = {}, std::span<int64_t> counts = {});

  void clear();
};

struct ScannerOptions {
  Execution execution{};
};

/// inclusive_scan(). Each call starts from 0.
class Scanner : public PreparedKernel {
 public:
  explicit Scanner(const ScannerOptions& options = {});

  void run(const VectorView& values, std::span<int64_t> sums);
  void run(const VectorView& values, std::span<double> sums);
};

struct SearcherOptions {
  int64_t k = 1;
  /// An empty target or profile is the one that the index was prepared with. Threads share out the queries.
  Execution execution{};
};

/// SearchIndex::search(), with one caller's scratch. Any number of searchers may share an index, and keep it alive.
class Searcher : public PreparedKernel {
 public:
  explicit Searcher(const SearchIndex& index, const SearcherOptions& options = {});

  /// Writes k indices for each query, the nearest first, and their distances unless `distances` is empty.
  void run(const MatrixView& queries, std::span<int64_t> indices, std::span<double> distances = {});
};

}  // namespace nearkit
