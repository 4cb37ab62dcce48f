#include <cmath>
#include <functional>
#include <iomanip>
#include <memory>
#include <numeric>
#include <ranges>

#include "cli/files/files.h"
#include "nearkit/kl.h"

namespace nearkit::cli {
namespace {

using Shape = std::vector<int64_t>;

struct Request {
  std::string logp, reference, mask;
  KLOptions options;
  bool bfloat16 = false;
  std::string output, gradient;
  TableOptions table;
};

int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

/// Files flattens every axis after the first into columns. This takes them apart again.
ArrayView with_axes(Files& files, const std::string& role, const MatrixView& view, bool bfloat16 = false) {
  const Shape shape = files.shape(role).empty() ? Shape{view.rows(), view.cols()} : files.shape(role);
  Shape strides(shape.size(), view.row_stride_bytes());
  int64_t stride = view.col_stride_bytes();
  for (size_t axis = shape.size(); --axis > 0; stride *= shape[axis]) strides[axis] = stride;
  const bool holds_bits = bfloat16 && (view.type() == ElementType::int16 || view.type() == ElementType::uint16);
  return {view.data(), holds_bits ? ElementType::bfloat16 : view.type(), shape, strides};
}

/// A table always has two axes, so a single column or a single line stands for one.
ArrayView read_mask(Files& files) {
  ArrayView mask = with_axes(files, "mask", files.read_matrix("mask"));
  if (mask.shape().size() != 2 || (mask.shape()[0] > 1 && mask.shape()[1] > 1)) return mask;
  const int axis = mask.shape()[0] > 1 ? 0 : 1;
  return {mask.data(), mask.type(), {mask.shape()[axis]}, {mask.strides_bytes()[axis]}};
}

/// An array that the call is yet to fill. In CSV, each line runs along its last axis.
struct Output {
  Shape shape;
  std::variant<std::vector<double>, std::vector<float>> values;

  void send_to(Files& files, const std::string& path) const {
    files.add_array_writer(path, [this](io::Sink& sink, io::ArrayFormat format) {
      const bool flatten = format == io::ArrayFormat::csv && shape.size() > 2;
      const Shape axes = flatten ? Shape{size_of(shape) / shape.back(), shape.back()} : shape;
      std::visit([&](const auto& all) { io::write_values(sink, format, all, axes); }, values);
    });
  }
};

const char* name_of(KLDirection direction) { return direction == KLDirection::forward ? "forward" : "reverse"; }

/// JSON has no number for infinity. This is the spelling that both Python's float() and JavaScript's Number() read.
Value json_number(double value) { return std::isinf(value) ? Value(std::string("Infinity")) : Value(value); }

void describe(const Shape& shape, const KLOptions& options, const KLResult& result, Report& report) {
  constexpr size_t kRowsShown = 8;
  const auto digits = [](double value) { return text(std::setprecision(7), value); };
  report.say("data", joined(shape, " x "), options.logits ? " logits" : " log-probabilities");
  report.say("divergence", digits(result.value), " (", result.symmetric ? "symmetric" : name_of(result.direction),
             options.reduction == KLReduction::sum ? ", sum" : ", mean", " over rows)");
  report.say("range", digits(result.min), " to ", digits(result.max));
  if (!result.rows.empty()) {
    report.say("rows", joined(result.rows | std::views::take(kRowsShown) | std::views::transform(digits), " "),
               result.rows.size() > kRowsShown ? " ... (-o writes them all)" : "");
  }
  report.say_time();
}

void run(const Request& request, const CommonOptions& common) {
  Output output, gradient;
  Files files({{"logp", request.logp}, {"reference", request.reference}, {"mask", request.mask}}, common,
              request.table);
  output.send_to(files, request.output);
  gradient.send_to(files, request.gradient);

  KLOptions options = request.options;
  const ArrayView logp = with_axes(files, "logp", files.read_data("logp"), request.bfloat16);
  const ArrayView reference =
      with_axes(files, "reference", files.read_data("reference", files.column_names("logp")), request.bfloat16);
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

  Report report;
  KLResult result = files.run(report, options.execution, [&] { return kl_divergence(logp, reference, options); });
  report.fields = {{"rows", size_of(shape) / shape.back()},
                   {"columns", shape.back()},
                   {"kl_divergence", json_number(result.value)},
                   {"kl_min", json_number(result.min)},
                   {"kl_max", json_number(result.max)},
                   {"kl_direction", std::string(name_of(result.direction))},
                   {"kl_symmetric", result.symmetric}};
  describe(shape, options, result, report);
  if (options.reduction == KLReduction::none) {
    output = {Shape(shape.begin(), shape.end() - 1), std::move(result.rows)};
  } else {
    output.values = std::vector{result.value};
  }
  files.commit(report);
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
  add_table_arguments(arguments, request->table);
  return {"kl", "KL divergence of log-probabilities from a reference", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli
