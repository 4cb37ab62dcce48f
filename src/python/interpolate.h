// The calls of nearkit._core that interpolate.
#pragma once

#include "nearkit/interpolate.h"
#include "python/call.h"

namespace nearkit::python {

inline InterpolateOptions interpolate_options(Call& call) {
  return {.k = call.integer<int64_t>("k"),
          .power = call.real("power"),
          .mode = call.choice<InterpolateMode>("mode", {"mean", "majority"}),
          .radius = call.real("radius"),
          .lonlat = call.flag("lonlat"),
          .execution = call.execution()};
}

/// Runs estimate(the queries), which are `at`, or without those the cells of a grid. Returns the means, the classes
/// and the value that stands for no class.
nb::object run_queries(Call& call, const auto& estimate) {
  InterpolateResult result;
  if (call.given("at")) {
    const MatrixView queries = call.matrix("at");
    result = call.run([&] { return estimate(queries); });
  } else {
    Grid grid{call.integer<int64_t>("width"), call.integer<int64_t>("height")};
    if (call.given("bounds")) {
      const std::vector<double> edges = call.array("bounds").values<double>();
      grid.bounds = {edges.at(0), edges.at(1), edges.at(2), edges.at(3)};
    }
    result = call.run([&] { return estimate(grid); });
  }
  return take_fields(result.values, result.classes, result.no_class);
}

inline nb::object call_interpolate(Call& call) {
  const MatrixView points = call.matrix("points"), values = call.matrix("values");
  const InterpolateOptions options = interpolate_options(call);
  return run_queries(call, [&](const auto& queries) { return interpolate(points, values, queries, options); });
}

inline Interpolator make_interpolator(Call& call) {
  const MatrixView points = call.matrix("points"), values = call.matrix("values");
  const InterpolateOptions options = interpolate_options(call);
  return call.run([&] { return Interpolator(points, values, options); });
}

inline nb::object query_interpolator(Call& call, const Interpolator& interpolator) {
  const QueryOptions options{call.execution()};
  return run_queries(call, [&](const auto& queries) { return interpolator.interpolate(queries, options); });
}

inline void define_interpolation(nb::module_& module) {
  module.def("interpolate", by_keywords(call_interpolate));
  module.def("make_interpolator", by_keywords(make_interpolator));
  nb::class_<Interpolator>(module, "Interpolator")
      .def("interpolate", by_keywords(query_interpolator))
      .def("size", &Interpolator::size);
}

}  // namespace nearkit::python
