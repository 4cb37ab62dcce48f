#include <cmath>
#include <functional>
#include <iomanip>
#include <memory>
#include <numeric>
#include <sstream>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/progress_bar.h"
#include "cli/stopwatch.h"
#include "cli/values.h"
#include "data/convert.h"
#include "nearkit/kl.h"

namespace nearkit::cli {
namespace {

using Shape = std::vector<int64_t>;

struct Request {
  std::string logp, reference, mask;
  KLOptions options;
  bool bfloat16 = false;
  std::string output, gradient;
};

Setter above_zero(double& variable) {
  return [&variable](const std::string& text) {
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), variable);
    if (status != std::errc() || end != text.data() + text.size() || !(variable > 0)) {
      reject_value(text, "a number above 0");
    }
  };
}

int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

/// Files flattens every axis after the first into columns. This takes them apart again.
ArrayView read_axes(Files& files, const std::string& role, const io::Names& like = {}, bool bfloat16 = false) {
  const MatrixView view = files.read_matrix(role, like);
  const Shape shape = files.shape(role).empty() ? Shape{view.rows(), view.cols()} : files.shape(role);
  Shape strides(shape.size(), view.row_stride_bytes());
  int64_t stride = view.col_stride_bytes();
  for (size_t axis = shape.size(); --axis > 0; stride *= shape[axis]) strides[axis] = stride;
  const bool holds_bits = bfloat16 && (view.type() == ElementType::int16 || view.type() == ElementType::uint16);
  return {view.data(), holds_bits ? ElementType::bfloat16 : view.type(), shape, strides};
}

/// A table always has two axes, so a single column or a single line stands for one.
ArrayView read_mask(Files& files) {
  ArrayView mask = read_axes(files, "mask");
  if (mask.shape().size() != 2 || (mask.shape()[0] > 1 && mask.shape()[1] > 1)) return mask;
  const int axis = mask.shape()[0] > 1 ? 0 : 1;
  return {mask.data(), mask.type(), {mask.shape()[axis]}, {mask.strides_bytes()[axis]}};
}

/// An array that the call is yet to fill. In CSV, each line runs along its last axis.
struct Output {
  Shape shape;
  std::variant<std::vector<double>, std::vector<float>> values;

  void send_to(Files& files, const std::string& path) const {
    if (path.empty()) return;
    files.add_writer(path, [this, format = Files::format_of(path)](io::Sink& sink) {
      const bool flatten = format == io::ArrayFormat::csv && shape.size() > 2;
      const Shape axes = flatten ? Shape{size_of(shape) / shape.back(), shape.back()} : shape;
      std::visit([&](const auto& all) { io::detail::write_values(sink, format, all, axes); }, values);
    });
  }
};

/// No log-probability is above 0, but for rounding. Only the start of the first row is looked at.
bool starts_above_zero(const ArrayView& array) {
  std::vector<double> row(std::min<int64_t>(array.shape().back(), 4096));
  const MatrixView first(array.data(), array.type(), 1, std::ssize(row), 0, array.strides_bytes().back());
  detail::convert_rows(first, 0, 1, ElementType::float64, row.data());
  return std::ranges::any_of(row, [](double value) { return value > 0.01; });
}

const char* name_of(KLDirection direction) { return direction == KLDirection::forward ? "forward" : "reverse"; }

/// JSON has no number for infinity. This is the spelling that both Python's float() and JavaScript's Number() read.
Value json_number(double value) { return std::isinf(value) ? Value(std::string("Infinity")) : Value(value); }

std::string summarize(const Shape& shape, const KLOptions& options, const KLResult& result, double seconds) {
  constexpr size_t kRowsShown = 8;
  std::ostringstream text;
  text << "data        ";
  for (size_t axis = 0; axis < shape.size(); ++axis) text << (axis > 0 ? " x " : "") << shape[axis];
  text << (options.logits ? " logits\n" : " log-probabilities\n") << std::setprecision(7);
  text << "divergence  " << result.value << " (" << (result.symmetric ? "symmetric" : name_of(result.direction))
       << (options.reduction == KLReduction::sum ? ", sum" : ", mean") << " over rows)\n";
  text << "range       " << result.min << " to " << result.max << "\n";
  if (!result.rows.empty()) {
    text << "rows       ";
    for (size_t row = 0; row < std::min(kRowsShown, result.rows.size()); ++row) text << " " << result.rows[row];
    text << (result.rows.size() > kRowsShown ? " ... (-o writes them all)\n" : "\n");
  }
  text << "time        " << std::fixed << std::setprecision(3) << seconds << " s on " << result.target << "\n";
  return text.str();
}

Report run(const Request& request, const CommonOptions& common) {
  Output output, gradient;
  Files files({{"logp", request.logp}, {"reference", request.reference}, {"mask", request.mask}}, common);
  output.send_to(files, request.output);
  gradient.send_to(files, request.gradient);

  KLOptions options = request.options;
  const ArrayView logp = read_axes(files, "logp", {}, request.bfloat16);
  const ArrayView reference = read_axes(files, "reference", files.column_names("logp"), request.bfloat16);
  if (!request.mask.empty()) options.mask = read_mask(files);
  const Shape& shape = logp.shape();
  if (!request.gradient.empty()) {
    gradient.shape = shape;
    files.count_memory(size_of(shape) * (logp.type() == ElementType::float64 ? 8 : 4));
    if (logp.type() == ElementType::float64) {
      options.gradient = gradient.values.emplace<std::vector<double>>(size_of(shape));
    } else {
      options.gradient = gradient.values.emplace<std::vector<float>>(size_of(shape));
    }
  }
  options.execution = files.execution();

  const Stopwatch stopwatch;
  KLResult result = files.naming_inputs([&] {
    const ProgressBar bar(options.execution, common.quiet);
    return kl_divergence(logp, reference, options);
  });
  const double seconds = stopwatch.seconds();
  if (shape.back() == 1) {
    result.warnings.emplace_back("logp: each row has a single value; a distribution runs along the last axis");
  }
  // No two distributions give less than 0, and rounding to bfloat16 explains only a few hundredths.
  if (result.min < -0.5 && std::isinf(options.clip)) {
    result.warnings.emplace_back("a row is well below 0, so the inputs are not normalized; for logits, give --logits");
  } else if (!options.logits && request.mask.empty() && (starts_above_zero(logp) || starts_above_zero(reference))) {
    result.warnings.emplace_back(
        "some values are above 0, so they are not log-probabilities; take the logarithm, or give --logits");
  }

  Report report{.target = result.target,
                .seconds = seconds,
                .warnings = result.warnings,
                .fields = {{"rows", size_of(shape) / shape.back()},
                           {"columns", shape.back()},
                           {"kl_divergence", json_number(result.value)},
                           {"kl_min", json_number(result.min)},
                           {"kl_max", json_number(result.max)},
                           {"kl_direction", std::string(name_of(result.direction))},
                           {"kl_symmetric", result.symmetric}},
                .summary = summarize(shape, options, result, seconds)};
  if (options.reduction == KLReduction::none) {
    output = {Shape(shape.begin(), shape.end() - 1), std::move(result.rows)};
  } else {
    output.values = std::vector{result.value};
  }
  files.commit(report);
  return report;
}

}  // namespace

Command kl_command() {
  using enum KLReduction;
  using enum KLDirection;
  const auto request = std::make_shared<Request>();
  KLOptions& options = request->options;
  std::vector<Argument> arguments{
      {"LOGP", "", "Log-probabilities along the last axis: .npy, FILE.npz:NAME or a table", name(request->logp), true},
      {"REFERENCE", "", "Log-probabilities of the same shape", name(request->reference), true},
      {"--reduction", "NAME", "mean over rows (default), sum, or none for a value for each row",
       choice(options.reduction, {{"mean", mean}, {"sum", sum}, {"none", none}})},
      {"--direction", "NAME", "forward (default) weighs by LOGP, and reverse by REFERENCE",
       choice(options.direction, {{"forward", forward}, {"reverse", reverse}})},
      {"--symmetric", "", "Average the two directions", flag(options.symmetric)},
      {"--clip", "C", "Limit each difference of logarithms to between -C and C", above_zero(options.clip)},
      {"--logits", "", "Apply a log-softmax to both inputs first", flag(options.logits)},
      {"--mask", "FILE", "1 for each row that counts, and 0 for padding", name(request->mask)},
      {"--bfloat16", "", "Take 16-bit integers as the bits of bfloat16, which .npy lacks", flag(request->bfloat16)},
      {"-o", "OUT", "Write the value, or under none each row's, as .npy or .csv", name(request->output)},
      {"--gradient", "OUT", "Write the gradient with respect to LOGP, as .npy or .csv", name(request->gradient)},
  };
  return {"kl", "KL divergence of log-probabilities from a reference", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli
