// k-means, quantize, interpolate and KL.
#include "c/boundary.h"

using namespace nearkit;
using namespace nearkit::c;

namespace {

MatrixView view_or_none(const nearkit_matrix* matrix) { return matrix != nullptr ? view_of(*matrix) : MatrixView(); }

/// All but the weights, whose number depends on the data.
KMeansOptions kmeans_options(const Options<nearkit_kmeans_options>& given) {
  auto all = fit_options<KMeansOptions>(given);
  all.initial_centers = view_or_none(given.initial_centers);
  all.metric = static_cast<Metric>(given.metric);
  return all;
}

}  // namespace

nearkit_status nearkit_kmeans(nearkit_matrix data, int64_t k, const nearkit_kmeans_options* options, double* centers,
                              int32_t* labels, int64_t* counts, nearkit_kmeans_summary* summary) {
  return guarded([&] {
    const Options given(options);
    const Summary out(summary);
    required("centers", centers);
    KMeansOptions all = kmeans_options(given);
    all.weights = buffer(given.weights, data.rows);
    const KMeansResult fit = kmeans(view_of(data), k, all);
    given.caller.deliver(fit, fit.centers.values, centers);
    given.caller.deliver(fit, fit.labels, labels);
    given.caller.deliver(fit, fit.counts, counts);
    out.write({0, fit.inertia, fit.iterations, fit.converged ? 1 : 0});
    given.caller.warn(fit.warnings);
  });
}

nearkit_status nearkit_kmeans_batch(const nearkit_kmeans_problem* problems, int64_t count, int64_t k,
                                    const nearkit_kmeans_options* options, double* centers, int32_t* labels,
                                    int64_t* counts, double* inertias, int32_t* iterations, uint8_t* converged) {
  return guarded([&] {
    const Options given(options);
    required("centers", centers);
    std::vector<KMeansProblem> all;
    for (const nearkit_kmeans_problem& one : buffer(required("problems", problems), count)) {
      all.push_back({view_of(one.data), buffer(one.weights != nullptr ? one.weights : given.weights, one.data.rows),
                     view_or_none(one.initial_centers)});
    }
    const KMeansBatchResult fits = kmeans_batch(all, k, kmeans_options(given));
    given.caller.deliver(fits, fits.centers.values, centers);
    given.caller.deliver(fits, fits.labels, labels);
    given.caller.deliver(fits, fits.counts, counts);
    given.caller.deliver(fits, fits.inertias, inertias);
    given.caller.deliver(fits, fits.iterations, iterations);
    given.caller.deliver(fits, fits.converged, converged);
    given.caller.warn(fits.warnings);
  });
}

nearkit_status nearkit_quantize(nearkit_image image, int64_t k, const nearkit_quantize_options* options,
                                uint8_t* palette, int32_t* indices, nearkit_quantize_summary* summary) {
  return guarded([&] {
    const Options given(options);
    const Summary out(summary);
    required("palette", palette);
    const QuantizeResult result =
        quantize({image.pixels, image.width, image.height, image.channels, image.line_stride_bytes}, k,
                 {.space = static_cast<ColorSpace>(given.space),
                  .dither = given.dither != 0,
                  .max_iter = or_default(given.max_iter, QuantizeOptions().max_iter),
                  .seed = given.seed,
                  .execution = given.caller.execution()});
    std::vector<uint8_t> colors;
    for (int64_t color = 0; color < k; ++color) {
      std::copy_n(&result.palette(std::min(color, result.palette.rows - 1), 0), image.channels,
                  std::back_inserter(colors));
    }
    given.caller.deliver(result, colors, palette);
    given.caller.deliver(result, result.indices.values, indices);
    out.write({0, result.palette.rows, result.psnr, result.iterations, 0});
    given.caller.warn(result.warnings);
  });
}

namespace {

nearkit_status interpolate_at(const nearkit_matrix& points, const nearkit_matrix& values, const auto& queries,
                              const nearkit_interpolate_options* options, double* means, int64_t* classes,
                              nearkit_interpolate_summary* summary) {
  return guarded([&] {
    const Options given(options);
    const Summary out(summary);
    if ((means == nullptr) == (classes == nullptr))
      refuse("means", "give either this or classes, and NULL for the other");
    const InterpolateOptions defaults;
    const InterpolateResult result =
        interpolate(view_of(points), view_of(values), queries,
                    {.k = given.k == 0 ? defaults.k : given.k,
                     .power = or_default(given.power, defaults.power),
                     .mode = means != nullptr ? InterpolateMode::mean : InterpolateMode::majority,
                     .radius = or_default(given.radius, defaults.radius),
                     .lonlat = given.lonlat != 0,
                     .execution = given.caller.execution()});
    given.caller.deliver(result, result.values.values, means);
    given.caller.deliver(result, result.classes, classes);
    const Bounds& edges = result.bounds;
    out.write({0, result.no_class, {edges.xmin, edges.ymin, edges.xmax, edges.ymax}});
    given.caller.warn(result.warnings);
  });
}

}  // namespace

nearkit_status nearkit_interpolate(nearkit_matrix points, nearkit_matrix values, nearkit_matrix queries,
                                   const nearkit_interpolate_options* options, double* means, int64_t* classes,
                                   nearkit_interpolate_summary* summary) {
  return interpolate_at(points, values, view_of(queries), options, means, classes, summary);
}

nearkit_status nearkit_interpolate_grid(nearkit_matrix points, nearkit_matrix values, int64_t width, int64_t height,
                                        const double* bounds, const nearkit_interpolate_options* options, double* means,
                                        int64_t* classes, nearkit_interpolate_summary* summary) {
  Grid grid{width, height};
  if (bounds != nullptr) grid.bounds = {bounds[0], bounds[1], bounds[2], bounds[3]};
  return interpolate_at(points, values, grid, options, means, classes, summary);
}

nearkit_status nearkit_kl_divergence(nearkit_matrix logp, nearkit_matrix reference, const nearkit_kl_options* options,
                                     double* values, nearkit_kl_summary* summary) {
  return guarded([&] {
    const Options given(options);
    const Summary out(summary);
    required("values", values);
    if (given.gradient_float32 != nullptr && given.gradient_float64 != nullptr) {
      refuse("options", "there are two gradients; set only one");
    }
    KLOptions all{.reduction = static_cast<KLReduction>(given.reduction),
                  .direction = static_cast<KLDirection>(given.direction),
                  .symmetric = given.symmetric != 0,
                  .clip = given.clip == 0 ? KLOptions().clip : given.clip,
                  .logits = given.logits != 0,
                  .mask = given.mask != nullptr ? ArrayView(given.mask, {logp.rows}) : ArrayView(),
                  .gradient = buffer(given.gradient_float32, logp.rows, logp.cols),
                  .execution = given.caller.execution()};
    if (given.gradient_float64 != nullptr) all.gradient = buffer(given.gradient_float64, logp.rows, logp.cols);
    const KLResult result = kl_divergence(ArrayView(view_of(logp)), ArrayView(view_of(reference)), all);
    if (result.rows.empty()) given.caller.deliver(result, std::vector{result.value}, values);
    given.caller.deliver(result, result.rows, values);
    out.write({0, result.min, result.max});
    given.caller.warn(result.warnings);
  });
}
