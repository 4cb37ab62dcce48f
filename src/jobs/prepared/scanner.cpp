#include "jobs/blocks/scan.h"
#include "jobs/prepared/workspace.h"

namespace nearkit {

Scanner::Scanner(const ScannerOptions& options)
    : PreparedKernel(std::make_unique<detail::Workspace>(options.execution, "inclusive_scan")) {}

void Scanner::run(const VectorView& values, std::span<int64_t> sums) {
  workspace().together([&](detail::Context& context) { detail::scan(context, values, sums); });
}

void Scanner::run(const VectorView& values, std::span<double> sums) {
  workspace().together([&](detail::Context& context) { detail::scan(context, values, sums); });
}

}  // namespace nearkit
