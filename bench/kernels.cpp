// Every row of the kernel table, on one thread, in calls of the size that the driver makes.
#include <memory>

#include "check/table_row.h"
#include "machine_limits.h"
#include "measure.h"

namespace nearkit::bench {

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

}  // namespace nearkit::bench
