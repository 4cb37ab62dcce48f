// nearkit._core.Assigner, which _assigner.py wraps.
#pragma once

#include <cstring>

#include "nearkit/prepared.h"
#include "python/call.h"

namespace nearkit::python {

class BoundAssigner {
 public:
  explicit BoundAssigner(const nb::kwargs& keywords) {
    Call call(keywords);
    const MatrixView centers = call.matrix("centers");
    AssignerOptions options{call.choice<Metric>("metric", {"l2", "cosine"}), call.execution()};
    options.execution.progress = [this](const Progress& progress) { return progress_(progress); };
    use(call, [&] { assigner_.emplace(centers, options); });
    for (const std::string& warning : assigner_->warnings()) call["warn"](warning, false, nb::none(), warning);
  }

  /// The outputs are writable arrays of one axis.
  void run(const nb::kwargs& keywords) {
    Call call(keywords);
    const MatrixView data = call.matrix("X");
    const std::span labels = call.array("labels").span<int32_t>();
    const std::span distances = call.given("distances") ? call.array("distances").span<double>() : std::span<double>();
    use(call, [&] { assigner_->run(data, labels, distances); });
  }

  void set_centers(const nb::kwargs& keywords) {
    Call call(keywords);
    const MatrixView centers = call.matrix("centers");
    use(call, [&] { assigner_->set_centers(centers); });
  }

  [[nodiscard]] nb::object centers() const {
    check_idle();
    const MatrixView own = assigner_->centers();
    const auto* first = static_cast<const double*>(own.data());
    return to_numpy(Matrix<double>{own.rows(), own.cols(), {first, first + own.rows() * own.cols()}});
  }

  /// Whether its centers have the bits of this float64 array without gaps.
  [[nodiscard]] bool holds(nb::handle array) const {
    check_idle();
    const Borrowed other("centers", array);
    const MatrixView own = assigner_->centers();
    const std::span values = other.span<double>();
    return other.shape() == std::vector{own.rows(), own.cols()} &&
           std::memcmp(values.data(), own.data(), values.size_bytes()) == 0;
  }

  static void define(nb::module_& module) {
    nb::class_<BoundAssigner>(module, "Assigner")
        .def(nb::init<const nb::kwargs&>())
        .def("run", &BoundAssigner::run)
        .def("set_centers", &BoundAssigner::set_centers)
        .def("centers", &BoundAssigner::centers)
        .def("holds", &BoundAssigner::holds);
  }

 private:
  void check_idle() const {
    if (progress_) throw Error("an Assigner serves one caller at a time, so give each thread its own");
  }

  void use(Call& call, const auto& job) {
    check_idle();
    progress_ = call.execution().progress;
    try {
      call.run([&] { return job(), true; });
    } catch (...) {
      progress_ = nullptr;
      throw;
    }
    progress_ = nullptr;
  }

  std::function<bool(const Progress&)> progress_;  // That of the running call, if any. It changes only under the GIL.
  std::optional<Assigner> assigner_;
};

}  // namespace nearkit::python
