// The prepared kernels of nearkit._core, which _prepared.py wraps. Outputs are writable arrays
// without gaps.
#pragma once

#include <nanobind/stl/unique_ptr.h>

#include <cstring>

#include "nearkit/prepared.h"
#include "python/call.h"

namespace nearkit::python {

/// A kernel whose calls release the GIL, and which therefore refuses a second caller.
template <class Kernel>
class Prepared {
 public:
  /// Keeps other callers out while it lives. It is made and destroyed under the GIL.
  class Turn {
   public:
    Turn(Prepared& owner, Call& call) : owner_(owner) {
      owner.check_idle();
      owner.call_ = &call;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { owner_.call_ = nullptr; }

   private:
    Prepared& owner_;
  };

  /// The kernel's constructor takes `arguments` and then `options`, whose execution is filled in here.
  Prepared(Call& call, auto options, const auto&... arguments) {
    options.execution = call.execution();
    options.execution.progress = [this](const Progress& progress) { return call_->report(progress); };
    const Turn turn(*this, call);
    call.run([&] { kernel_.emplace(arguments..., options); });
    for (const std::string& warning : kernel_->warnings()) call.warn({.cause = warning});
  }
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;

  /// Calls job(the kernel) without the GIL.
  void use(Call& call, const auto& job) {
    static_cast<void>(call.target_for(std::string(kernel_->target())));  // It refuses a device's arrays on the CPU.
    const Turn turn(*this, call);
    call.run([&] { job(*kernel_); });
  }

  void check_idle() const {
    if (call_ != nullptr) throw Error("a prepared kernel serves one caller at a time, so give each thread its own");
  }

  [[nodiscard]] const Kernel& kernel() const { return *kernel_; }

 private:
  Call* call_ = nullptr;  // The running one, if any.
  std::optional<Kernel> kernel_;
};

inline auto make_assigner(DeviceCall& call) {
  const MatrixView centers = call.matrix("centers");
  return std::make_unique<Prepared<Assigner>>(call, AssignerOptions{center_metric(call)}, centers);
}

inline void run_assigner(DeviceCall& call, Prepared<Assigner>& self) {
  const MatrixView data = call.matrix("X");
  const std::span labels = call.output<int32_t>("labels");
  const std::span distances = call.output<double>("distances");
  self.use(call, [&](Assigner& assigner) { assigner.run(data, labels, distances); });
}

inline void set_centers(DeviceCall& call, Prepared<Assigner>& self) {
  const MatrixView centers = call.matrix("centers");
  self.use(call, [&](Assigner& assigner) { assigner.set_centers(centers); });
}

inline nb::object get_centers(const Prepared<Assigner>& self) {
  self.check_idle();
  const MatrixView own = self.kernel().centers();
  const auto* first = static_cast<const double*>(own.data());
  return to_numpy(Matrix<double>{own.rows(), own.cols(), {first, first + own.rows() * own.cols()}});
}

/// Whether its centers have the bits of this float64 array without gaps.
inline bool holds_centers(const Prepared<Assigner>& self, nb::handle array) {
  self.check_idle();
  const Borrowed other("centers", array);
  const MatrixView own = self.kernel().centers();
  const std::span values = other.span<double>();
  return other.shape() == std::vector{own.rows(), own.cols()} &&
         std::memcmp(values.data(), own.data(), values.size_bytes()) == 0;
}

inline auto make_aggregator(Call& call) {
  const auto k = call.integer<int64_t>("k"), cols = call.integer<int64_t>("cols");
  return std::make_unique<Prepared<Aggregator>>(call, AggregatorOptions{}, k, cols);
}

inline void add_rows(DeviceCall& call, Prepared<Aggregator>& self) {
  const MatrixView data = call.matrix("data");
  const VectorView labels = call.array("labels").any_vector();
  const VectorView weights = call.given("weights") ? call.array("weights").any_vector() : VectorView();
  self.use(call, [&](Aggregator& aggregator) { aggregator.add(data, labels, weights); });
}

inline void merge_totals(Call& call, Prepared<Aggregator>& self, Prepared<Aggregator>& other) {
  std::optional<Prepared<Aggregator>::Turn> turn;
  if (&other != &self) turn.emplace(other, call);
  self.use(call, [&](Aggregator& aggregator) { aggregator.merge(other.kernel()); });
}

inline void read_totals(Call& call, Prepared<Aggregator>& self) {
  const std::span sums = call.output<double>("sums"), weights = call.output<double>("weights");
  const std::span counts = call.output<int64_t>("counts");
  self.use(call, [&](Aggregator& aggregator) { aggregator.read(sums, weights, counts); });
}

inline void clear_totals(Call& call, Prepared<Aggregator>& self) {
  self.use(call, [](Aggregator& aggregator) { aggregator.clear(); });
}

inline auto make_scanner(Call& call) { return std::make_unique<Prepared<Scanner>>(call, ScannerOptions{}); }

inline void run_scanner(DeviceCall& call, Prepared<Scanner>& self) {
  const VectorView values = call.array("values").any_vector();
  call.array("sums").visit<int64_t, double>(
      [&](auto sums) { self.use(call, [&](Scanner& scanner) { scanner.run(values, sums); }); });
}

inline auto make_searcher(Call& call, const SearchIndex& index) {
  return std::make_unique<Prepared<Searcher>>(call, SearcherOptions{call.integer<int64_t>("k")}, index);
}

inline void run_searcher(DeviceCall& call, Prepared<Searcher>& self) {
  const MatrixView queries = call.matrix("queries");
  const std::span indices = call.output<int64_t>("indices");
  const std::span distances = call.output<double>("distances");
  self.use(call, [&](Searcher& searcher) { searcher.run(queries, indices, distances); });
}

inline void define_prepared(nb::module_& module) {
  module.def("make_assigner", by_keywords(make_assigner));
  module.def("make_aggregator", by_keywords(make_aggregator));
  module.def("make_scanner", by_keywords(make_scanner));
  module.def("make_searcher", by_keywords(make_searcher));
  nb::class_<Prepared<Assigner>>(module, "Assigner")
      .def("run", by_keywords(run_assigner))
      .def("set_centers", by_keywords(set_centers))
      .def("centers", get_centers)
      .def("holds", holds_centers);
  nb::class_<Prepared<Aggregator>>(module, "Aggregator")
      .def("add", by_keywords(add_rows))
      .def("merge", by_keywords(merge_totals))
      .def("read", by_keywords(read_totals))
      .def("clear", by_keywords(clear_totals));
  nb::class_<Prepared<Scanner>>(module, "Scanner").def("run", by_keywords(run_scanner));
  nb::class_<Prepared<Searcher>>(module, "Searcher").def("run", by_keywords(run_searcher));
}

}  // namespace nearkit::python
