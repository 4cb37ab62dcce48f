// Product quantization: k-means on each slice of the columns, and each row's nearest center in each.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nearkit/kmeans.h"

namespace nearkit {

/// As KMeansOptions, with other defaults: many short fits gain little from a careful start or from late iterations.
struct CodebookOptions {
  Init init = Init::random;
  int candidates = 0;
  int n_init = 1;
  int max_iter = 25;
  double min_improvement = 1e-4;
  double tol = 0;
  VectorView weights{};
  uint64_t seed = 0;
  Execution execution{};
};

struct CodebookResult {
  /// subspaces * k rows of columns / subspaces values: the k centers of the first slice, then those of the second.
  Matrix<double> centers;
  std::vector<double> inertias;  ///< Of each slice. Their sum is the squared error of the rows' codes.
  std::vector<int> iterations;   ///< Of each slice.
  std::string target;            ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Cuts the columns into `subspaces` equal slices, and fits k centers to each, up to 65,536. A slice gets the bits that
/// kmeans() gives it with the same options.
CodebookResult train_codebooks(const MatrixView& data, int64_t subspaces, int64_t k = 256,
                               const CodebookOptions& options = {});

struct EncodeOptions {
  Execution execution{};
};

struct EncodeResult {
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Writes rows * subspaces codes, row after row: the label that assign() gives each slice. `centers` are laid out as in
/// CodebookResult. Codes of 8 bits serve up to k = 256. It reads the rows once.
EncodeResult encode(const MatrixView& data, const MatrixView& centers, int64_t subspaces, std::span<uint8_t> codes,
                    const EncodeOptions& options = {});
EncodeResult encode(const MatrixView& data, const MatrixView& centers, int64_t subspaces, std::span<uint16_t> codes,
                    const EncodeOptions& options = {});

}  // namespace nearkit
