// The prepared kernels of nearkit._core, which _prepared.py wraps. Outputs are writable arrays
// without gaps.
#pragma once

#include <cstring>

#include "nearkit/prepared.h"
#include "python/call.h"

namespace nearkit::python {

/// A kernel whose calls release the GIL, and which therefore refuses a second caller.
template <class Kernel>
class Prepared {
 public:
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;

 protected:
  Prepared() = default;
  ~Prepared() = default;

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
  void create(Call& call, auto options, const auto&... arguments) {
    options.execution = call.execution();
    options.execution.progress = [this](const Progress& progress) { return call_->report(progress); };
    const Turn turn(*this, call);
    call.run([&] { kernel_.emplace(arguments..., options); });
    for (const std::string& warning : kernel().warnings()) call.warn({.cause = warning});
  }

  /// Calls job(the kernel) without the GIL.
  void use(Call& call, const auto& job) {
    static_cast<void>(call.target_for(std::string(kernel().target())));  // It refuses a device's arrays on the CPU.
    const Turn turn(*this, call);
    call.run([&] { job(kernel()); });
  }

  void check_idle() const {
    if (call_ != nullptr) throw Error("a prepared kernel serves one caller at a time, so give each thread its own");
  }

  [[nodiscard]] Kernel& kernel() { return kernel_.value(); }  // NOLINT(bugprone-unchecked-optional-access)

 private:
  Call* call_ = nullptr;  // The running one, if any.
  std::optional<Kernel> kernel_;
};

class BoundAssigner : public Prepared<Assigner> {
 public:
  explicit BoundAssigner(const nb::kwargs& keywords) {
    Call call(keywords, Call::Memory::any);
    const MatrixView centers = call.matrix("centers");
    create(call, AssignerOptions{center_metric(call)}, centers);
  }

  void run(const nb::kwargs& keywords) {
    Call call(keywords, Call::Memory::any);
    const MatrixView data = call.matrix("X");
    const std::span labels = call.output<int32_t>("labels");
    const std::span distances = call.output<double>("distances");
    use(call, [&](Assigner& assigner) { assigner.run(data, labels, distances); });
  }

  void set_centers(const nb::kwargs& keywords) {
    Call call(keywords, Call::Memory::any);
    const MatrixView centers = call.matrix("centers");
    use(call, [&](Assigner& assigner) { assigner.set_centers(centers); });
  }

  [[nodiscard]] nb::object centers() {
    check_idle();
    const MatrixView own = kernel().centers();
    const auto* first = static_cast<const double*>(own.data());
    return to_numpy(Matrix<double>{own.rows(), own.cols(), {first, first + own.rows() * own.cols()}});
  }

  /// Whether its centers have the bits of this float64 array without gaps.
  [[nodiscard]] bool holds(nb::handle array) {
    check_idle();
    const Borrowed other("centers", array);
    const MatrixView own = kernel().centers();
    const std::span values = other.span<double>();
    return other.shape() == std::vector{own.rows(), own.cols()} &&
           std::memcmp(values.data(), own.data(), values.size_bytes()) == 0;
  }
};

class BoundAggregator : public Prepared<Aggregator> {
 public:
  explicit BoundAggregator(const nb::kwargs& keywords) {
    Call call(keywords);
    const auto k = call.integer<int64_t>("k"), cols = call.integer<int64_t>("cols");
    create(call, AggregatorOptions{}, k, cols);
  }

  void add(const nb::kwargs& keywords) {
    Call call(keywords, Call::Memory::any);
    const MatrixView data = call.matrix("data");
    const VectorView labels = call.array("labels").any_vector();
    const VectorView weights = call.given("weights") ? call.array("weights").any_vector() : VectorView();
    use(call, [&](Aggregator& aggregator) { aggregator.add(data, labels, weights); });
  }

  void merge(BoundAggregator& other, const nb::kwargs& keywords) {
    Call call(keywords);
    std::optional<Turn> turn;
    if (&other != this) turn.emplace(other, call);
    use(call, [&](Aggregator& aggregator) { aggregator.merge(other.kernel()); });
  }

  void read(const nb::kwargs& keywords) {
    Call call(keywords);
    const std::span sums = call.output<double>("sums"), weights = call.output<double>("weights");
    const std::span counts = call.output<int64_t>("counts");
    use(call, [&](Aggregator& aggregator) { aggregator.read(sums, weights, counts); });
  }

  void clear(const nb::kwargs& keywords) {
    Call call(keywords);
    use(call, [](Aggregator& aggregator) { aggregator.clear(); });
  }
};

class BoundScanner : public Prepared<Scanner> {
 public:
  explicit BoundScanner(const nb::kwargs& keywords) {
    Call call(keywords);
    create(call, ScannerOptions{});
  }

  void run(const nb::kwargs& keywords) {
    Call call(keywords, Call::Memory::any);
    const VectorView values = call.array("values").any_vector();
    call.array("sums").visit<int64_t, double>(
        [&](auto sums) { use(call, [&](Scanner& scanner) { scanner.run(values, sums); }); });
  }
};

class BoundSearcher : public Prepared<Searcher> {
 public:
  BoundSearcher(const SearchIndex& index, const nb::kwargs& keywords) {
    Call call(keywords);
    create(call, SearcherOptions{call.integer<int64_t>("k")}, index);
  }

  void run(const nb::kwargs& keywords) {
    Call call(keywords, Call::Memory::any);
    const MatrixView queries = call.matrix("queries");
    const std::span indices = call.output<int64_t>("indices");
    const std::span distances = call.output<double>("distances");
    use(call, [&](Searcher& searcher) { searcher.run(queries, indices, distances); });
  }
};

inline void define_prepared(nb::module_& module) {
  nb::class_<BoundAssigner>(module, "Assigner")
      .def(nb::init<const nb::kwargs&>())
      .def("run", &BoundAssigner::run)
      .def("set_centers", &BoundAssigner::set_centers)
      .def("centers", &BoundAssigner::centers)
      .def("holds", &BoundAssigner::holds);
  nb::class_<BoundAggregator>(module, "Aggregator")
      .def(nb::init<const nb::kwargs&>())
      .def("add", &BoundAggregator::add)
      .def("merge", &BoundAggregator::merge)
      .def("read", &BoundAggregator::read)
      .def("clear", &BoundAggregator::clear);
  nb::class_<BoundScanner>(module, "Scanner").def(nb::init<const nb::kwargs&>()).def("run", &BoundScanner::run);
  nb::class_<BoundSearcher>(module, "Searcher")
      .def(nb::init<const SearchIndex&, const nb::kwargs&>())
      .def("run", &BoundSearcher::run);
}

}  // namespace nearkit::python
