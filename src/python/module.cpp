// nearkit._core: the library's calls, with keywords in and a tuple out. nearkit/_core.pyi lists them, and the Python
// files beside it give them their defaults and documentation.
#include <nanobind/stl/vector.h>

#include "data/convert.h"
#include "jobs/blocks/assign.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/models/model_checks.h"
#include "nearkit/nearkit.h"
#include "python/call.h"
#include "python/cuda.h"
#include "python/files.h"
#include "python/interpolate.h"
#include "python/neighbors.h"
#include "python/prepared.h"
#include "python/ranks.h"
#include "python/shards.h"
#include "python/sparse.h"
#include "runtime/context.h"

namespace nearkit::python {
namespace {

/// The fields that the options of all the fits share.
template <class Options>
Options fit_options(Call& call) {
  return {.init = call.choice<Init>("init", {"k-means++", "random", "hierarchical", "optimal"}),
          .candidates = call.integer<int>("candidates"),
          .n_init = call.integer<int>("n_init"),
          .max_iter = call.integer<int>("max_iter"),
          .min_improvement = call.real("min_improvement"),
          .tol = call.real("tol"),
          .weights = call.vector("sample_weight"),
          .seed = call.integer<uint64_t>("seed"),
          .execution = call.execution()};
}

/// Runs job(the rows of X), which may be sparse.
auto run_on_rows(Call& call, const auto& job) {
  if (!BorrowedSparse::describes(call["X"])) {
    const MatrixView dense = call.matrix("X");
    return call.run([&] { return job(dense); });
  }
  const BorrowedSparse sparse(call["X"]);
  return call.run([&] { return job(sparse.view); });
}

/// X may also be Shards, and with `ranks` it is this rank's share.
KMeansResult run_kmeans(Call& call, int64_t k, const KMeansOptions& options) {
  detail::Ranks alone;
  const bool in_group = call.given("ranks");
  detail::Ranks& ranks = in_group ? nb::cast<GroupRanks&>(call["ranks"]) : alone;
  const auto fit = [&](detail::FitInput rows) {
    return call.run([&] { return detail::kmeans(ranks, rows, k, options); });
  };
  if (ShardRows::describes(call["X"])) {
    ShardRows shards(call["X"]);
    return fit(shards);
  }
  if (in_group) return fit(call.matrix("X"));
  return run_on_rows(call, [&](const auto& data) { return kmeans(data, k, options); });
}

nb::object call_kmeans(DeviceCall& call) {
  const auto k = call.integer<int64_t>("k");
  auto options = fit_options<KMeansOptions>(call);
  options.initial_centers = call.matrix("centers");
  if (call.given("checkpoint")) options.checkpoint = checkpoint_of(call);
  options.metric = center_metric(call);
  KMeansResult fit = run_kmeans(call, k, options);
  return take_fields(fit.centers, fit.labels, fit.counts, fit.inertia, fit.scores, fit.iterations, fit.converged);
}

/// The arrays have three axes, and the same length in the first.
nb::object call_kmeans_batch(DeviceCall& call) {
  const auto k = call.integer<int64_t>("k");
  auto options = fit_options<KMeansOptions>(call);
  options.metric = center_metric(call);
  const auto array = [&](const char* name) { return call.given(name) ? &call.array(name) : nullptr; };
  const Borrowed &data = call.array("X"), *weights = array("weights"), *centers = array("centers");
  std::vector<KMeansProblem> problems(data.shape().at(0));
  for (int64_t i = 0; i < std::ssize(problems); ++i) {
    problems[i] = {data.layer(i), detail::first_column(weights != nullptr ? weights->layer(i) : MatrixView()),
                   centers != nullptr ? centers->layer(i) : MatrixView()};
  }
  KMeansBatchResult fits = call.run([&] { return kmeans_batch(problems, k, options); });
  return take_fields(fits.centers, fits.labels, fits.counts, fits.inertias, fits.iterations, fits.converged);
}

nb::object call_train_codebooks(Call& call) {
  const MatrixView data = call.matrix("X");
  const auto subspaces = call.integer<int64_t>("subspaces"), k = call.integer<int64_t>("k");
  const auto options = fit_options<CodebookOptions>(call);
  CodebookResult books = call.run([&] { return train_codebooks(data, subspaces, k, options); });
  return take_fields(books.centers, books.inertias, books.iterations);
}

/// The caller makes the array of codes, without gaps.
void call_encode(DeviceCall& call) {
  const MatrixView data = call.matrix("X"), centers = call.matrix("centers");
  const auto subspaces = call.integer<int64_t>("subspaces");
  const EncodeOptions options{call.execution()};
  call.array("codes").visit<uint8_t, uint16_t>(
      [&](auto codes) { call.run([&] { return encode(data, centers, subspaces, codes, options); }); });
}

nb::object to_python(AssignResult result) { return take_fields(result.labels, result.distances, result.inertia); }

nb::object call_assign(DeviceCall& call) {
  const MatrixView centers = call.matrix("centers");
  const AssignOptions options{center_metric(call), call.vector("sample_weight"), call.execution()};
  if (BorrowedSparse::describes(call["X"])) {
    const bool measured = !call.flag("labels_only");
    const BorrowedSparse sparse(call["X"]);
    return to_python(call.run([&] { return detail::assign(sparse.view, centers, options, measured); }));
  }
  const MatrixView data = call.matrix("X");
  const auto labels = call.room_on_device<int32_t>("i4", data.rows());
  const auto distances = call.room_on_device<double>("f8", data.rows());
  AssignResult result = call.run([&] {
    return detail::assign(data, centers, options, detail::Methods::from_environment(), {labels.first, distances.first});
  });
  return labels.array ? nb::make_tuple(labels.array, distances.array, result.inertia) : to_python(std::move(result));
}

nb::object call_aggregate(DeviceCall& call) {
  const MatrixView data = call.matrix("data");
  const VectorView labels = call.array("labels").any_vector();
  const auto k = call.integer<int64_t>("k");
  const AggregateOptions options{call.vector("weights"), call.execution()};
  AggregateResult result = call.run([&] { return aggregate(data, labels, k, options); });
  return take_fields(result.sums, result.weights, result.counts);
}

/// The caller makes the array of sums, without gaps.
void call_inclusive_scan(DeviceCall& call) {
  const VectorView values = call.array("values").any_vector();
  const ScanOptions options{call.execution()};
  call.array("sums").visit<int64_t, double>(
      [&](auto sums) { call.run([&] { return inclusive_scan(values, sums, options); }); });
}

nb::object call_train(Call& call) {
  const VectorView labels = call.vector("y");
  const auto per_label = call.integer<int64_t>("n_per_label");
  const auto options = fit_options<TrainOptions>(call);
  TrainResult result = run_on_rows(call, [&](const auto& data) { return train(data, labels, per_label, options); });
  PerLabelModel& model = result.model;
  return take_fields(model.labels, model.offsets, model.centers, model.counts, model.scores, result.iterations);
}

Matrix<double> copy_centers(Arguments& arguments) {
  const Borrowed& centers = arguments.array("centers");
  return {centers.matrix().rows(), centers.matrix().cols(), centers.values<double>()};
}

PerLabelModel copy_classifier(Arguments& arguments) {
  return {.labels = arguments.array("labels").values<int64_t>(),
          .offsets = arguments.array("offsets").values<int64_t>(),
          .centers = copy_centers(arguments)};
}

nb::object call_predict(Call& call) {
  const MatrixView data = call.matrix("X");
  const PerLabelModel model = copy_classifier(call);
  const PredictOptions options{call.flag("probabilities"), call.execution()};
  PredictResult<int64_t> result = call.run([&] { return predict(model, data, options); });
  return options.probabilities ? to_numpy(std::move(result.probabilities)) : to_numpy(std::move(result.labels));
}

/// Applies the rules of nearkit::io to the arrays of a model file.
void check_model(Arguments& arguments) {
  const auto take = [&]<class T>(const char* name, std::vector<T>& values) {
    if (arguments.given(name)) values = nb::cast<std::vector<T>>(arguments[name].attr("tolist")());
  };
  const auto check = [&](auto& model) {
    take("counts", model.counts);
    take("column_names", model.column_names);
    detail::ModelChecks("").check(model);
  };
  if (!arguments.given("offsets")) {
    const double score = arguments.given("score") ? arguments.real("score") : 0;
    KMeansModel model{.centers = copy_centers(arguments), .metric = center_metric(arguments), .score = score};
    take("means", model.means);
    take("scales", model.scales);
    return check(model);
  }
  PerLabelModel model = copy_classifier(arguments);
  take("scores", model.scores);
  take("label_names", model.label_names);
  check(model);
}

double call_silhouette_score(Call& call) {
  const VectorView labels = call.vector("labels");
  const SilhouetteOptions options{center_metric(call), call.integer<int64_t>("sample_size"),
                                  call.integer<uint64_t>("seed"), call.execution()};
  return run_on_rows(call, [&](const auto& data) { return silhouette_score(data, labels, options); }).score;
}

/// The image is uint8 with three axes, and has no gaps within a line.
nb::object call_quantize(Call& call) {
  const Borrowed& array = call.array("image");
  const std::vector<int64_t> shape = array.shape();
  const ImageView image{static_cast<const uint8_t*>(array.data()), shape.at(1), shape.at(0), shape.at(2),
                        array.strides().at(0)};
  const auto k = call.integer<int64_t>("k");
  const QuantizeOptions options{.space = call.choice<ColorSpace>("space", {"rgb", "lab"}),
                                .dither = call.flag("dither"),
                                .max_iter = call.integer<int>("max_iter"),
                                .seed = call.integer<uint64_t>("seed"),
                                .execution = call.execution()};
  const MatrixView palette = call.matrix("palette");
  const bool given = call.given("palette");
  QuantizeResult result =
      call.run([&] { return given ? apply_palette(image, palette, options) : quantize(image, k, options); });
  return take_fields(result.palette, result.indices, result.counts, result.scores, result.iterations, result.psnr);
}

ArrayView any_axes(const Borrowed& array) { return {array.data(), array.type(), array.shape(), array.strides()}; }

/// The caller makes the gradient's array, without gaps. `reference` is an array, or a callable that returns blocks.
nb::object call_kl_divergence(DeviceCall& call) {
  const ArrayView logp = any_axes(call.array("logp"));
  KLOptions options{.reduction = call.choice<KLReduction>("reduction", {"mean", "sum", "none"}),
                    .direction = call.choice<KLDirection>("direction", {"forward", "reverse"}),
                    .symmetric = call.flag("symmetric"),
                    .clip = call.real("clip"),
                    .logits = call.flag("logits"),
                    .mask = call.given("mask") ? any_axes(call.array("mask")) : ArrayView(),
                    .execution = call.execution()};
  if (call.given("gradient")) {
    call.array("gradient").visit<double, float>([&](auto room) { options.gradient = room; });
  }

  KLResult result;
  if (PyCallable_Check(call["reference"].ptr()) != 0) {
    std::optional<Borrowed> block;
    const std::function<ArrayView(int64_t, int64_t)> fetch = [&](int64_t first, int64_t count) {
      ArrayView view;
      call.call_back([&] {
        block.reset();
        view = any_axes(block.emplace("reference", call.layout(call["reference"](first, count))));
      });
      return view;
    };
    result = call.run([&] { return kl_divergence(logp, fetch, options); });
  } else {
    const ArrayView reference = any_axes(call.array("reference"));
    result = call.run([&] { return kl_divergence(logp, reference, options); });
  }
  return take_fields(result.value, result.min, result.max, result.rows);
}

nb::object list_targets() {
  nb::list list;
  for (const TargetInfo& info : targets()) {
    list.append(
        nb::make_tuple(info.name, info.kind == TargetKind::cpu ? "cpu" : "gpu", info.available, info.description));
  }
  return list;
}

/// The threads of a call that asks for none. The target is named so that no GPU driver is loaded.
int default_threads() {
  const Execution execution{.target = "baseline"};
  return detail::Context(execution, "threads").workers();
}

/// nanobind itself makes MemoryError of std::bad_alloc.
void translate(const std::exception_ptr& fault, void*) {
  try {
    std::rethrow_exception(fault);
  } catch (const InvalidInput& error) {
    PyErr_SetObject(PyExc_ValueError, readable(error.what()).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(PyExc_RuntimeError, readable(error.what()).ptr());
  }
}

void define(nb::module_& module) {
  // A daemon thread that is inside a call at exit keeps its objects, which is no leak to report.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = version();
  module.def("targets", list_targets);
  module.def("default_threads", default_threads);
  module.def("bfloat16_bits", bfloat16_bits);
  module.def("kmeans", by_keywords(call_kmeans));
  module.def("kmeans_batch", by_keywords(call_kmeans_batch));
  module.def("assign", by_keywords(call_assign));
  module.def("aggregate", by_keywords(call_aggregate));
  module.def("inclusive_scan", by_keywords(call_inclusive_scan));
  module.def("train", by_keywords(call_train));
  module.def("predict", by_keywords(call_predict));
  module.def("check_model", by_keywords(check_model));
  module.def("copy_access", by_keywords(copy_access));
  module.def("train_codebooks", by_keywords(call_train_codebooks));
  module.def("encode", by_keywords(call_encode));
  module.def("silhouette_score", by_keywords(call_silhouette_score));
  module.def("quantize", by_keywords(call_quantize));
  module.def("kl_divergence", by_keywords(call_kl_divergence));
  define_cuda(module);
  define_neighbors(module);
  define_interpolation(module);
  define_prepared(module);
  define_ranks(module);
}

}  // namespace
}  // namespace nearkit::python

/// threadpoolctl tells this module from others named _core by this symbol.
extern "C" NB_EXPORT void nearkit_python_module() {}

NB_MODULE(_core, module) { nearkit::python::define(module); }  // NOLINT(performance-unnecessary-value-param)
