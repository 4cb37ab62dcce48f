#include "jobs/blocks/scan.h"
#include "jobs/prepared/on_gpu.h"
#include "jobs/prepared/workspace.h"

namespace nearkit {
namespace detail {
namespace {

template <class T>
void run_scan(Workspace& workspace, const VectorView& values, std::span<T> sums, auto PreparedOnGpu::* on_gpu) {
  if (!workspace.has_gpu()) return workspace.together([&](Context& context) { scan(context, values, sums); });
  workspace.on_gpu([&](Context& context) { (nearkit_prepared_on_gpu.*on_gpu)(context, values, sums); });
}

}  // namespace
}  // namespace detail

Scanner::Scanner(const ScannerOptions& options)
    : PreparedKernel(std::make_unique<detail::Workspace>(options.execution, "inclusive_scan")) {}

void Scanner::run(const VectorView& values, std::span<int64_t> sums) {
  detail::run_scan(workspace(), values, sums, &detail::PreparedOnGpu::scan_integers);
}

void Scanner::run(const VectorView& values, std::span<double> sums) {
  detail::run_scan(workspace(), values, sums, &detail::PreparedOnGpu::scan_reals);
}

}  // namespace nearkit
