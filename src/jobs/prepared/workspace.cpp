#include "jobs/prepared/workspace.h"

#include "data/checks.h"
#include "jobs/prepared/on_gpu.h"
#include "runtime/tuning.h"

namespace nearkit {
namespace detail {
namespace {

Execution on_one_thread_by_default(Execution execution) {
  if (execution.threads == 0) execution.threads = 1;
  return execution;
}

}  // namespace

extern const PreparedOnGpu kNoGpu asm("__wrap_nearkit_prepared_on_gpu");
constinit const PreparedOnGpu kNoGpu{};

Workspace::Part::Part(Context& parent, Recycler::Budget& budget)
    : kept(budget), passing(budget), context(parent, {.host_only = true}) {
  context.suspend();
}

Workspace::Workspace(Execution execution, std::string_view stage)
    : execution_(on_one_thread_by_default(std::move(execution))),
      context_(execution_, stage),
      whole_(context_, {.threads = context_.workers(), .host_only = true}),
      budget_{execution_.memory} {
  whole_.suspend();
  context_.suspend();
  for (int part = 0; part <= parts(); ++part) parts_.emplace_back(context_, budget_);
}

void Workspace::on_gpu(const std::function<void(Context&)>& task) {
  context_.resume();
  const Recycler::Use none(nullptr);
  Context context(context_, {.threads = context_.workers(), .memory = execution_.memory});
  try {
    task(context);
  } catch (...) {
    context.wait();  // The caller may free its arrays at once.
    throw;
  }
  context.wait();
}

int Workspace::parts_for(int64_t rows, int64_t row_work) const {
  if (parts() == 1) return 1;
  const int64_t least_rows = ceil_div(target().tuning().least_block_work, row_work);
  return static_cast<int>(std::clamp<int64_t>(rows / least_rows, 1, parts()));
}

void check_room(std::string_view name, size_t size, int64_t wanted, bool optional) {
  if (static_cast<int64_t>(size) == wanted || (optional && size == 0)) return;
  refuse(name, "there is room for ", size, " values, but the result has ", wanted);
}

bool check_rows(std::string_view name, const MatrixView& rows, int64_t cols, std::string_view owner) {
  if (rows.rows() == 0) return false;
  check_shape(name, rows);
  if (rows.cols() != cols) refuse(name, "there are ", rows.cols(), " columns, but ", owner, " ", cols);
  return true;
}

}  // namespace detail

PreparedKernel::PreparedKernel(std::unique_ptr<detail::Workspace> workspace) : workspace_(std::move(workspace)) {}
PreparedKernel::PreparedKernel(PreparedKernel&&) noexcept = default;
PreparedKernel& PreparedKernel::operator=(PreparedKernel&&) noexcept = default;
PreparedKernel::~PreparedKernel() = default;

detail::Workspace& PreparedKernel::workspace() const {
  if (!workspace_) throw InvalidInput("this prepared kernel was moved from");
  return *workspace_;
}

std::string_view PreparedKernel::target() const { return workspace().target_name(); }

const std::vector<std::string>& PreparedKernel::warnings() const { return workspace().warnings(); }

}  // namespace nearkit
