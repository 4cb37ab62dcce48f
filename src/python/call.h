// One call from Python into the library: its keyword arguments, the GIL, signals and warnings.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <unistd.h>

#include <chrono>
#include <exception>
#include <list>
#include <optional>
#include <type_traits>

#include "nearkit/assign.h"
#include "python/arrays.h"
#include "runtime/warning.h"

namespace nearkit::python {

/// An array on a device for a result, and its first element. Both may be null.
template <class T>
struct Room {
  nb::object array;
  T* first = nullptr;
};

/// Reads keyword arguments, with errors that name them. Views stay valid while it lives.
class Arguments {
 public:
  /// For a job that takes the host's memory alone, arrays on a device are copied.
  enum class Memory { host, any };

  explicit Arguments(const nb::kwargs& keywords, Memory memory = Memory::host) : keywords_(keywords), memory_(memory) {
    for (const auto [name, value] : keywords_) {
      if (!nb::isinstance<CudaArray>(value)) continue;
      on_device_ = value;
      break;
    }
  }

  /// None for one that is left out.
  [[nodiscard]] nb::object operator[](const char* name) const { return keywords_.get(name, nb::none()); }
  [[nodiscard]] bool given(const char* name) const { return !(*this)[name].is_none(); }

  template <class T>
  [[nodiscard]] T integer(const char* name) const {
    const nb::object value = nb::steal(PyNumber_Index((*this)[name].ptr()));
    if (!value.is_valid()) refuse_type(name, "an integer");
    T result{};
    if (!nb::try_cast(value, result)) throw InvalidInput(describe(name) + ", which is out of range");
    return result;
  }

  [[nodiscard]] double real(const char* name) const {
    double result = 0;
    if (!nb::try_cast((*this)[name], result)) refuse_type(name, "a number");
    return result;
  }

  [[nodiscard]] bool flag(const char* name) const { return static_cast<bool>(nb::bool_((*this)[name])); }

  [[nodiscard]] std::string text(const char* name) const {
    std::string result;
    if (!nb::try_cast((*this)[name], result)) refuse_type(name, "a string");
    return result;
  }

  /// Paths come as bytes.
  [[nodiscard]] std::string path(const char* name) const {
    const auto bytes = nb::cast<nb::bytes>((*this)[name]);
    std::string result(bytes.c_str(), bytes.size());
    if (result.find('\0') != std::string::npos) throw InvalidInput(std::string(name) + ": it holds a null byte");
    return result;
  }

  /// `names` are those of the enumeration's values, in their order.
  template <class Enum>
  [[nodiscard]] Enum choice(const char* name, std::initializer_list<std::string_view> names) const {
    const std::string value = text(name);
    std::string choices;
    for (const std::string_view& one : names) {
      if (one == value) return static_cast<Enum>(&one - names.begin());
      choices.append(choices.empty() ? "'" : &one + 1 == names.end() ? " or '" : ", '").append(one).append("'");
    }
    throw InvalidInput(describe(name) + ", but must be " + choices);
  }

  /// What Borrowed takes for an array.
  [[nodiscard]] nb::object layout(nb::handle array) const {
    if (!nb::isinstance<CudaArray>(array)) return nb::borrow(array);
    return memory_ == Memory::any && on_device_ ? nb::cast<const CudaArray&>(array).layout : array.attr("__array__")();
  }

  /// The target for a call whose caller named this one, or none. An array on a device decides it.
  [[nodiscard]] std::string target_for(const std::string& named) const {
    if (!on_device_) return named;
    std::string own = "cuda:" + std::to_string(nb::cast<const CudaArray&>(on_device_).device);
    if (named.empty() || named == "gpu" || named == "cuda") return own;
    if (named.starts_with("cuda")) return named;
    throw InvalidInput("an array is on " + own + ", but the target is '" + named + "'; choose target='" + own +
                       "', or move the array to the CPU");
  }

  /// A new array for a result, on the device of the call's arrays. It is empty if they are all on the host.
  template <class T>
  [[nodiscard]] Room<T> room_on_device(const char* type, auto... shape) const {
    if (!on_device_) return {};
    const nb::object room = on_device_.attr("empty")(nb::make_tuple(shape...), type);
    return {room, Borrowed("result", layout(room)).span<T>().data()};
  }

  const Borrowed& array(const char* name) { return arrays_.emplace_back(name, layout((*this)[name])); }
  MatrixView matrix(const char* name) { return given(name) ? array(name).matrix() : MatrixView(); }
  VectorView vector(const char* name) { return given(name) ? array(name).vector() : VectorView(); }

  /// Room for a result, which is empty where the argument is None.
  template <class T>
  std::span<T> output(const char* name) {
    return given(name) ? array(name).span<T>() : std::span<T>();
  }

 private:
  [[nodiscard]] std::string describe(const char* name) const {
    return std::string(name) + " is " + nb::repr((*this)[name]).c_str();
  }

  [[noreturn]] void refuse_type(const char* name, const char* wanted) const {
    PyErr_Clear();
    throw nb::type_error((describe(name) + ", but must be " + wanted).c_str());
  }

  nb::dict keywords_;
  Memory memory_;
  nb::handle on_device_;  // The first such array.
  std::list<Borrowed> arrays_;
};

/// A message may quote a path or a file, whose bytes need not be UTF-8.
inline nb::object readable(const std::string& message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
}

inline Metric any_metric(const Arguments& arguments) {
  return arguments.choice<Metric>("metric", {"l2", "cosine", "dot"});
}
inline Metric center_metric(const Arguments& arguments) { return arguments.choice<Metric>("metric", {"l2", "cosine"}); }

/// Holds the GIL on any thread, such as the one that reads ahead. At exit it waits, as Call::acquire does.
class Gil {
 public:
  Gil() {
    try {
      state_ = PyGILState_Ensure();
    } catch (...) {
      for (;;) pause();
    }
  }
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

/// Arguments that include those which execution() in _execution.py returns.
class Call : public Arguments {
 public:
  explicit Call(const nb::kwargs& keywords, Memory memory = Memory::host)
      : Arguments(keywords, memory), verbose_(given("progress")) {}

  Execution execution() {
    const std::string profile = path("profile");
    return {.threads = integer<int>("threads"),
            .target = target_for(text("target")),
            .memory = integer<int64_t>("memory"),
            .progress = [this](const Progress& progress) { return report(progress); },
            .profile = profile.empty() ? Profile() : Profile(profile)};
  }

  /// Calls the library without the GIL, and passes on the warnings in its result.
  template <class Job>
    requires(!std::is_void_v<std::invoke_result_t<Job>>)
  auto run(const Job& job) {
    std::optional<decltype(job())> result;
    std::vector<detail::Warning> with_fields;
    run([&] {
      const detail::Wording keep([&](const detail::Warning& warning) {
        with_fields.push_back(warning);
        return "";
      });
      result.emplace(job());
    });
    if constexpr (requires { result->warnings; }) {
      for (const std::string& warning : result->warnings) warn({.cause = warning});
    }
    for (const detail::Warning& warning : with_fields) warn(warning);
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): the job ran, or threw.
  }

  template <class Job>
    requires std::is_void_v<std::invoke_result_t<Job>>
  void run(const Job& job) {
    std::exception_ptr fault;
    release();
    try {
      job();
    } catch (...) {
      fault = std::current_exception();
    }
    acquire();
    if (callback_fault_ || fault) std::rethrow_exception(callback_fault_ ? callback_fault_ : fault);
  }

  /// Runs Python code from inside run(). If that raises, this throws Cancelled, and run() raises the original.
  template <class Callback>
  void call_back(const Callback& callback) {
    acquire();
    try {
      callback();
    } catch (...) {
      callback_fault_ = std::current_exception();
    }
    release();
    if (callback_fault_) throw Cancelled("cancelled from Python");
  }

  /// Execution::progress, from inside run(). It also looks for signals.
  bool report(const Progress& progress) {
    if (!verbose_ && Clock::now() - checked_ < kSignalInterval) return true;
    call_back([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (verbose_) (*this)["progress"](progress.stage, progress.done, progress.total);
    });
    checked_ = Clock::now();
    return true;
  }

  void warn(const detail::Warning& warning) {
    const auto& [place, cause, few_clusters] = warning;
    (*this)["warn"](readable(place.words() + cause), few_clusters, place.label, readable(cause));
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// Taking the GIL from a busy thread costs 5 ms, so signals are not checked at every step.
  static constexpr std::chrono::milliseconds kSignalInterval{100};

  void release() { thread_ = PyEval_SaveThread(); }

  /// While the interpreter exits, Python before 3.14 ends a daemon thread here by unwinding its stack, which would
  /// abort the process. Such a thread waits for the exit instead, as it does in later versions.
  void acquire() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) pause();
    }
  }

  bool verbose_;
  Clock::time_point checked_ = Clock::now();
  PyThreadState* thread_ = nullptr;
  std::exception_ptr callback_fault_;
};

/// That of a job which leaves the arrays of a device where they are.
struct DeviceCall : Call {
  explicit DeviceCall(const nb::kwargs& keywords) : Call(keywords, Memory::any) {}
};

/// For Python, job(a call, objects...) as a function of (objects..., **keywords).
template <class Result, class Kind, class... Objects>
auto by_keywords(Result (*job)(Kind&, Objects...)) {
  return [job](Objects... objects, const nb::kwargs& keywords) {
    Kind call(keywords);
    return job(call, objects...);
  };
}

}  // namespace nearkit::python
