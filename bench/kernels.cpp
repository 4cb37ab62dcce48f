// Every row of the kernel table, on one thread, in calls of the size that the driver makes.
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include "check/table_row.h"
#include "measure.h"
#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::bench {
namespace {

/// A kernel that bench/autotune has compiled to a shared object.
struct Candidate {
  std::string parameters;
  detail::KernelRow row;
};

/// The typical shapes would take the reference seconds, and have no remainders. An autoscheduler's tiles shift inwards
/// at the edges, so its kernel refuses a call smaller than one of them.
check::Tally check_remainders(const check::TableRow& row) {
  const bool automatic = row.row().parameters.find("autoscheduler=") != std::string_view::npos;
  const auto shapes = automatic ? std::vector<check::Shape>{{389, 35, 131}}
                                : std::vector<check::Shape>{{1, 1, 1}, {13, 19, 67}, {211, 6, 3}, {7, 130, 33}};
  check::Tally tally;
  for (const check::Shape& shape : shapes) tally.merge(row.check(shape, 0), shape.name());
  return tally;
}

}  // namespace

void add_kernel_benchmarks() {
  for (const check::TableRow& row : check::table_rows()) {
    if (!row.available()) continue;
    for (const check::Shape& shape : row.typical_shapes()) {
      add_benchmark(row.name() + "/" + shape.name(), [=] {
        const auto one = std::make_shared<const check::Case>(row.make_case({.shape = shape}));
        return Job{[=] { one->call(); }, [=] { return one->check(); }, one->work(),
                   kernel_limit(one->work().unit, row.target())};
      });
    }
  }
}

void add_candidate_benchmarks(std::string_view description) {
  const std::string name(detail::take_word(description, ','));
  const auto candidate = std::make_shared<Candidate>();
  candidate->parameters = detail::take_word(description, ',');
  const std::filesystem::path path = std::filesystem::absolute(description);

  const std::vector<check::TableRow> rows = check::table_rows();
  const auto original = std::ranges::find(rows, name, &check::TableRow::name);
  if (original == rows.end()) throw Error("the kernel table has no row " + name);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  void* function = library == nullptr ? nullptr : dlsym(library, "candidate_argv");
  if (function == nullptr) throw Error(dlerror());
  candidate->row = original->row();
  candidate->row.parameters = candidate->parameters;
  candidate->row.call = reinterpret_cast<int (*)(void**)>(function);

  const check::TableRow row = original->with(candidate->row);
  for (const check::Shape& shape : row.typical_shapes()) {
    add_benchmark("candidate/" + path.stem().string() + "/" + shape.name(), [row, shape, candidate] {
      const auto one = std::make_shared<const check::Case>(row.make_case({.shape = shape}));
      return Job{[=] { one->call(); }, [=] { return check_remainders(row); }, one->work()};
    });
  }
}

}  // namespace nearkit::bench
