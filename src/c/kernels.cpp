// The assigner, the aggregator and the scanner.
#include "c/boundary.h"
#include "data/convert.h"

using namespace nearkit;
using namespace nearkit::c;

struct nearkit_assigner {
  Assigner kernel;
};

nearkit_status nearkit_assigner_create(nearkit_matrix centers, const nearkit_assigner_options* options,
                                       nearkit_assigner** out) {
  return create(options, out, [&](const auto& given) {
    return nearkit_assigner{Assigner(view_of(centers), {static_cast<Metric>(given.metric), given.caller.execution()})};
  });
}

nearkit_status nearkit_assigner_run(nearkit_assigner* assigner, nearkit_matrix rows, int32_t* labels,
                                    double* distances) {
  return guarded([&] {
    if (rows.rows != 0) required("labels", labels);
    required("assigner", assigner)->kernel.run(view_of(rows), buffer(labels, rows.rows), buffer(distances, rows.rows));
  });
}

nearkit_status nearkit_assigner_set_centers(nearkit_assigner* assigner, nearkit_matrix centers) {
  return guarded([&] { required("assigner", assigner)->kernel.set_centers(view_of(centers)); });
}

void nearkit_assigner_destroy(nearkit_assigner* assigner) { delete assigner; }

struct nearkit_aggregator {
  Aggregator kernel;
  int64_t k, cols;
};

nearkit_status nearkit_aggregator_create(int64_t k, int64_t cols, const nearkit_aggregator_options* options,
                                         nearkit_aggregator** out) {
  return create(options, out, [&](const auto& given) {
    return nearkit_aggregator{Aggregator(k, cols, {given.caller.execution()}), k, cols};
  });
}

nearkit_status nearkit_aggregator_add(nearkit_aggregator* aggregator, nearkit_matrix rows, const int32_t* labels,
                                      const double* weights) {
  return guarded([&] {
    required("aggregator", aggregator)->kernel.add(view_of(rows), {labels, rows.rows}, buffer(weights, rows.rows));
  });
}

nearkit_status nearkit_aggregator_merge(nearkit_aggregator* aggregator, const nearkit_aggregator* other) {
  return guarded([&] { required("aggregator", aggregator)->kernel.merge(required("other", other)->kernel); });
}

nearkit_status nearkit_aggregator_read(nearkit_aggregator* aggregator, double* sums, double* weights, int64_t* counts) {
  return guarded([&] {
    auto& [kernel, k, cols] = *required("aggregator", aggregator);
    kernel.read(buffer(sums, k, cols), buffer(weights, k), buffer(counts, k));
  });
}

nearkit_status nearkit_aggregator_clear(nearkit_aggregator* aggregator) {
  return guarded([&] { required("aggregator", aggregator)->kernel.clear(); });
}

void nearkit_aggregator_destroy(nearkit_aggregator* aggregator) { delete aggregator; }

struct nearkit_scanner {
  Scanner kernel;
};

nearkit_status nearkit_scanner_create(const nearkit_scanner_options* options, nearkit_scanner** out) {
  return create(options, out, [](const auto& given) { return nearkit_scanner{Scanner({given.caller.execution()})}; });
}

namespace {

template <class T>
nearkit_status scan(nearkit_scanner* scanner, const nearkit_matrix& values, T* sums) {
  return guarded([&] {
    if (values.cols != 1) refuse("values", "there are ", values.cols, " columns, but a scan takes one");
    if (values.rows != 0) required("sums", sums);
    required("scanner", scanner)->kernel.run(detail::first_column(view_of(values)), buffer(sums, values.rows));
  });
}

}  // namespace

nearkit_status nearkit_scanner_run_int64(nearkit_scanner* scanner, nearkit_matrix values, int64_t* sums) {
  return scan(scanner, values, sums);
}

nearkit_status nearkit_scanner_run_float64(nearkit_scanner* scanner, nearkit_matrix values, double* sums) {
  return scan(scanner, values, sums);
}

void nearkit_scanner_destroy(nearkit_scanner* scanner) { delete scanner; }
