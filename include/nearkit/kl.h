// KL divergence between rows of log-probabilities. docs/guides/kl.md has the error bounds and PyTorch's equivalents.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "nearkit/array_view.h"
#include "nearkit/execution.h"

namespace nearkit {

enum class KLReduction { mean, sum, none };

enum class KLDirection {
  forward,  ///< The sum of exp(logp) * (logp - reference).
  reverse,  ///< The sum of exp(reference) * (reference - logp).
};

struct KLOptions {
  /// The mean is over rows, not elements.
  KLReduction reduction = KLReduction::mean;
  KLDirection direction = KLDirection::forward;
  /// Takes the average of both directions.
  bool symmetric = false;
  /// Limits each difference of logarithms to this magnitude, which is above 0.
  double clip = std::numeric_limits<double>::infinity();
  /// Applies a log-softmax to the rows of both inputs first. Otherwise they are used as they are.
  bool logits = false;
  /// 1 for a row that counts and 0 for one that is left out, whose values are not checked. Its shape is that of logp
  /// without the last axis, or one axis of as many values. A default view keeps every row.
  ArrayView mask{};
  /// If not empty, takes the gradient with respect to logp: of the value, or under `none` of each row's own divergence.
  /// It has as many values as logp, the last axis varying fastest, and overlaps no input. Masked rows get 0. After an
  /// error its contents are unspecified.
  std::variant<std::span<float>, std::span<double>> gradient{};
  Execution execution{};
};

struct KLResult {
  double value = 0;          ///< The sum of the rows under `sum`, and otherwise their mean.
  double min = 0;            ///< The smallest row that is not masked.
  double max = 0;            ///< The largest.
  std::vector<double> rows;  ///< Under `none`, each row's divergence, or 0 where it is masked.
  KLDirection direction = KLDirection::forward;
  bool symmetric = false;
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Compares the rows along the last axis. The inputs have one shape, and each is float16, bfloat16, float32 or float64.
/// A term whose weight is exp(-infinity) is 0. Otherwise -infinity on the other side makes the row +infinity, unless
/// it is clipped. NaN and +infinity are refused.
KLResult kl_divergence(const ArrayView& logp, const ArrayView& reference, const KLOptions& options = {});

/// The same, with the reference under the name `field` in a batch.
KLResult kl_divergence(const ArrayView& logp, const std::map<std::string, ArrayView>& batch, const std::string& field,
                       const KLOptions& options = {});

/// The same, with the reference a block at a time. `reference(first, count)` returns `count` rows, from row `first` on,
/// as an array of two axes that stays valid until its next call. It is called on the calling thread, once for each
/// block and in order. The result has the same bits as with the whole array.
KLResult kl_divergence(const ArrayView& logp, const std::function<ArrayView(int64_t first, int64_t count)>& reference,
                       const KLOptions& options = {});

/// A callback cannot return a Matrix by value, which would be gone before it was read. Return a reference to one.
template <class Callback>
  requires requires(std::invoke_result_t<Callback, int64_t, int64_t> block) { block.values; } &&
               (!std::is_reference_v<std::invoke_result_t<Callback, int64_t, int64_t>>)
KLResult kl_divergence(const ArrayView& logp, Callback reference, const KLOptions& options = {}) = delete;

}  // namespace nearkit
