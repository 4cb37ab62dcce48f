// A k-means fit for each label. A label's rows are used in place where they are adjacent, and gathered where a copy
// fits in half of the input. Only one label can be larger than that: it is fitted on all the rows, and the others
// get the weight 0. Sparse rows need no copy, but follow the same rule for the sake of the same bits.
#include <cmath>

#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "data/sparse/sparse_rows.h"
#include "jobs/blocks/gather.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/kmeans/many_fits.h"
#include "jobs/kmeans/options.h"
#include "nearkit/models.h"
#include "runtime/warning.h"

namespace nearkit {
namespace detail {
namespace {

struct TrainTuning {
  /// A label's copy may take half of the input and this much more. That decides how it is fitted, and so its centers.
  int64_t copy_bytes = 16 << 20;
  /// What is left of the promised 64 MB for the copy and the fits together.
  int64_t spare_bytes = 40 << 20;
  size_t most_warnings = 10;
};
constexpr TrainTuning kTuning;

/// The centers that some weighted row chose.
struct LabelFit {
  std::vector<double> centers{};
  std::vector<int64_t> counts{};
  double score = 0;
  int iterations = 0;
  bool cut_short = false;  ///< Centers are missing because max_iter came first, not for want of rows.
};

class Trainer {
 public:
  Trainer(Context& context, const Dataset& data, const GroupResult& groups, int64_t per_label,
          const TrainOptions& options)
      : context_(context),
        data_(data.raw.view()),
        groups_(groups),
        per_label_(per_label),
        options_(options),
        dataset_(data),
        row_bytes_(data.cols() * element_size(data_.type())),
        half_input_(data.rows() * (row_bytes_ / 2 + kBytes<double>)) {}

  std::vector<LabelFit> fit_all() {
    const int64_t count = std::ssize(groups_.labels), workers = context_.workers();
    int64_t centers = 0, neediest = 0;
    std::vector<FitSize> sizes(count);
    for (int64_t label = 0; label < count; ++label) {
      centers += k_of(label);
      neediest = std::max(neediest, copy_bytes(label) + least_bytes(label, workers));
      sizes[label] = {fitted_rows(label), data_.cols(), k_of(label), copy_bytes(label) + least_bytes(label, 1)};
    }
    // The centers are held twice while the model is put together.
    constexpr int64_t kHeapBytesOfFit = 64;
    const int64_t kept =
        center_bytes(2, centers, data_.cols() + 1) + count * (kBytes<LabelFit, FitSize> + kHeapBytesOfFit);
    const int64_t grouping = data_.rows() * kBytes<int64_t> + count * kBytes<int64_t, int64_t>;
    context_.require_memory(kept + neediest);
    const int64_t half_row = dataset_.raw.stored_cols() * element_size(data_.type()) / 2;
    int64_t room =
        std::max(neediest, data_.rows() * (half_row + kAllowedRowBytes - kBytes<int64_t>)+kTuning.spare_bytes);
    if (const int64_t limit = context_.memory_limit(); limit > 0) room = std::min(room, limit - kept - grouping);

    std::vector<LabelFit> fits(count);
    // A thread keeps the room for its copies, or the heap would grow with each new size.
    PerWorker<Storage<std::byte>> copies(context_);
    fit_many(context_, "train", sizes, room, [&](int64_t label, const Allowance& allowance, int worker) {
      Storage<std::byte> own;
      fits[label] = fit(label, allowance, allowance.threads == 1 ? copies[worker] : own);
    });
    return fits;
  }

 private:
  [[nodiscard]] std::span<const int64_t> rows_of(int64_t label) const {
    return {&groups_.order[groups_.offsets[label]],
            static_cast<size_t>(groups_.offsets[label + 1] - groups_.offsets[label])};
  }
  [[nodiscard]] int64_t k_of(int64_t label) const { return std::min(per_label_, std::ssize(rows_of(label))); }

  [[nodiscard]] bool adjacent(int64_t label) const {
    return rows_of(label).back() - rows_of(label).front() + 1 == std::ssize(rows_of(label));
  }
  [[nodiscard]] bool masked(int64_t label) const {
    return !adjacent(label) && std::ssize(rows_of(label)) * row_bytes_ > half_input_ + kTuning.copy_bytes;
  }
  [[nodiscard]] bool gathered(int64_t label) const {
    return dataset_.raw.sparse() == nullptr && !adjacent(label) && !masked(label);
  }
  [[nodiscard]] int64_t fitted_rows(int64_t label) const {
    return masked(label) ? data_.rows() : std::ssize(rows_of(label));
  }

  /// The label's rows, if they are gathered, and its weights.
  [[nodiscard]] int64_t copy_bytes(int64_t label) const {
    return fitted_rows(label) *
           ((gathered(label) ? row_bytes_ : 0) + (masked(label) || dataset_.weights.given() ? kBytes<double> : 0));
  }

  [[nodiscard]] int64_t least_bytes(int64_t label, int64_t threads) const {
    return least_fit_bytes(dataset_, fitted_rows(label), k_of(label), threads);
  }

  [[nodiscard]] std::vector<double> weights_of(int64_t label) const {
    if (!masked(label) && !dataset_.weights.given()) return {};
    const std::span<const int64_t> rows = rows_of(label);
    std::vector<double> weights(fitted_rows(label));
    const bool in_all = masked(label);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      double& weight = weights[in_all ? rows[i] : i] = 1;
      if (dataset_.weights.given()) convert_rows(options_.weights.column(), rows[i], 1, ElementType::float64, &weight);
    }
    return weights;
  }

  [[nodiscard]] Dataset all_rows_with(Context& inner, const VectorView& weights) const {
    Dataset all = dataset_;
    all.weights = Weights(inner, weights);
    return all;
  }

  /// The variance of the label's rows over that of all the rows, by which `tol` must be scaled for a masked fit.
  [[nodiscard]] double share_of_variance(int64_t label, const Allowance& allowance) const {
    std::vector<uint8_t> mask(data_.rows());
    for (const int64_t row : rows_of(label)) mask[row] = 1;
    const auto variance = [&](const VectorView& weights) {
      Context inner(context_, allowance);
      return kmeans(inner, all_rows_with(inner, weights), 1, {.max_iter = 1}).scores.back();
    };
    const double whole = variance({});
    return whole > 0 ? variance(mask) / whole : 1;
  }

  LabelFit fit(int64_t label, Allowance allowance, Storage<std::byte>& copy) const {
    const std::span<const int64_t> rows = rows_of(label);
    const std::vector<double> weights = weights_of(label);
    if (!weights.empty() && *std::max_element(weights.begin(), weights.end()) == 0) return {};
    // Labels come largest first, so what an earlier one left of the room is enough for this one.
    if (gathered(label)) copy.reserve(std::ssize(rows) * row_bytes_);
    if (allowance.memory > 0) allowance.memory -= copy.capacity() + std::ssize(weights) * kBytes<double>;
    Context inner(context_, allowance);

    std::optional<SparseRows> picked;
    const Dataset own = [&] {
      if (masked(label)) return all_rows_with(inner, weights);
      if (const SparseRows* all = dataset_.raw.sparse())
        return valid_dataset(inner, picked.emplace(all->picked(rows)), weights);
      if (adjacent(label)) return valid_dataset(inner, row_range(data_, rows.front(), std::ssize(rows)), weights);
      copy_rows(inner, data_, rows, copy.data());
      return valid_dataset(inner, dense_view(copy.data(), data_.type(), std::ssize(rows), data_.cols()), weights);
    }();
    const double share = masked(label) && options_.tol > 0 ? share_of_variance(label, allowance) : 1;
    const KMeansResult result = kmeans(inner, own, k_of(label), fit_options(options_), share);

    std::vector<int64_t> counts = result.counts;
    for (size_t row = 0; row < weights.size(); ++row) counts[result.labels[row]] -= weights[row] == 0 ? 1 : 0;
    const bool cut_short = !result.converged && std::ranges::count(counts, 0) > 0;
    LabelFit kept{.score = result.scores.back(), .iterations = result.iterations, .cut_short = cut_short};
    for (int64_t center = 0; center < result.centers.rows; ++center) {
      if (counts[center] == 0) continue;
      kept.counts.push_back(counts[center]);
      kept.centers.insert(kept.centers.end(), &result.centers(center, 0), &result.centers(center, 0) + data_.cols());
    }
    return kept;
  }

  Context& context_;
  const MatrixView& data_;
  const GroupResult& groups_;
  int64_t per_label_;
  const TrainOptions& options_;
  const Dataset& dataset_;
  int64_t row_bytes_, half_input_;
};

std::string shortfall(const LabelFit& fit, int64_t per_label, bool weighted) {
  const size_t count = fit.counts.size();
  if (count == 0) return "has no weight, so it is left out";
  const std::string few = text("has only ", counted(count, "distinct row"), weighted ? " with weight" : "");
  return text(fit.cut_short ? "reached max_iter with empty clusters" : few, ", so it gets ", counted(count, "center"),
              " in place of ", per_label);
}

TrainResult train(Context& context, const Dataset& data, const VectorView& labels, int64_t per_label,
                  const TrainOptions& options) {
  check_size("labels", labels, data.rows());
  if (per_label < 1) refuse_value("per_label", per_label, "but must be at least 1");
  if (is_computed(options.init)) refuse_start(options.init, "which a classifier does not take");
  const GroupResult groups = group_rows(context, labels);
  const std::vector<LabelFit> fits = Trainer(context, data, groups, per_label, options).fit_all();

  TrainResult result;
  PerLabelModel& model = result.model;
  model.offsets = {0};
  model.centers.cols = data.cols();
  size_t values = 0, short_labels = 0;
  for (const LabelFit& fit : fits) values += fit.centers.size();
  if (values == 0) refuse("weights", "all ", data.rows(), " are 0");
  model.centers.values.reserve(values);
  for (size_t label = 0; label < fits.size(); ++label) {
    const LabelFit& fit = fits[label];
    if (std::ssize(fit.counts) < per_label && ++short_labels <= kTuning.most_warnings) {
      Place place("labels");
      place.label = groups.labels[label];
      const std::string cause = shortfall(fit, per_label, options.weights.size() > 0);
      warn(context, {.place = place, .cause = cause, .few_clusters = true});
    }
    if (fit.counts.empty()) continue;
    model.labels.push_back(groups.labels[label]);
    model.offsets.push_back(model.centers.rows += std::ssize(fit.counts));
    model.centers.values.insert(model.centers.values.end(), fit.centers.begin(), fit.centers.end());
    model.counts.insert(model.counts.end(), fit.counts.begin(), fit.counts.end());
    model.scores.push_back(fit.score);
    result.iterations.push_back(fit.iterations);
  }
  if (short_labels > kTuning.most_warnings) {
    const std::string cause = text("in all, ", short_labels, " labels get fewer than ", per_label, " centers");
    warn(context, {.place = "labels", .cause = cause, .few_clusters = true});
  }
  return result;
}

}  // namespace
}  // namespace detail

TrainResult train(const MatrixView& data, const VectorView& labels, int64_t per_label, const TrainOptions& options) {
  using namespace detail;
  Context context(options.execution, "train");
  return context.finish(
      train(context, make_dataset(context, data, Metric::l2, options.weights), labels, per_label, options));
}

TrainResult train(const SparseView& data, const VectorView& labels, int64_t per_label, const TrainOptions& options) {
  using namespace detail;
  Context outer(options.execution, "train");
  return run_on_host(outer, [&](Context& context) {
    return train(context, SparseDataset(context, data, Metric::l2, options.weights).dataset(), labels, per_label,
                 options);
  });
}

}  // namespace nearkit
