#include "data/chunks.h"

#include <bit>
#include <cmath>

#include "data/lists.h"
#include "kernel_limits.h"
#include "kernels/lists.h"
#include "runtime/fault.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

/// GPU kernels index with 32 bits, and a grid has at most 65,535 blocks in its second dimension.
constexpr int64_t kMaxArrayBytes = 1 << 30, kMaxChunkRows = 1 << 22;

/// A round of seeding brings back a number for each block, and all the rows of a few blocks.
int64_t best_block_rows(int64_t rows) {
  const auto root = static_cast<uint64_t>(std::sqrt(static_cast<double>(rows)));
  return std::clamp<int64_t>(static_cast<int64_t>(std::bit_ceil(root)), 128, kMaxBlockRows);
}

ChunkPlan cut(int64_t rows, int64_t most_rows) {
  const auto most = static_cast<uint64_t>(std::max<int64_t>(most_rows, kLeastBlockRows));
  const auto fitting = static_cast<int64_t>(std::min(std::bit_floor(most), std::bit_ceil(static_cast<uint64_t>(rows))));
  const int64_t block = std::clamp<int64_t>(fitting, kLeastBlockRows, best_block_rows(rows));
  const int64_t chunk = std::min(static_cast<int64_t>(most) / block * block, round_up(rows, block));
  return {static_cast<int>(block), static_cast<int>(chunk), ceil_div(rows, chunk)};
}

}  // namespace

ChunkPlan plan_chunks(const DeviceInfo& device, int64_t limit, int64_t rows, const Footprint& needs) {
  const int64_t usable = device.usable();
  const bool limited = limit > 0 && limit < usable;
  const int64_t room = (limited ? limit : usable) - needs.fixed, row_bytes = needs.kept + needs.scratch;
  if (room < kLeastBlockRows * row_bytes) {
    const int64_t least = needs.fixed + kLeastBlockRows * row_bytes;
    if (limited) refuse_memory(limit, least, true);
    throw Error(text(device.name, " has room for ", usable, " bytes, but this job needs ", need_text(least)));
  }

  const int64_t most = std::min(kMaxChunkRows, std::min(device.largest_allocation, kMaxArrayBytes) / needs.widest);
  ChunkPlan plan = cut(rows, most);
  const auto all_fit = [&] {
    return round_up(rows, plan.block_rows) * needs.kept + plan.chunk_rows * needs.scratch <= room;
  };
  if (all_fit()) return plan;
  // The chunk in hand takes an eighth of the room, which leaves most of it for rows that stay.
  plan = cut(rows, std::min(most, room / 8 / row_bytes));
  if (!all_fit()) plan.resident = (room - plan.chunk_rows * row_bytes) / (plan.chunk_rows * needs.kept);
  return plan;
}

Chunks::Chunks(Context& context, int64_t rows, const Footprint& needs)
    : context_(context),
      target_(context.gpu()),
      rows_(rows),
      plan_(plan_chunks(device().info(), context.memory_limit(), rows, needs)) {}

int64_t Chunks::padded(const Block& chunk) const { return round_up(chunk.size, plan_.block_rows); }

void Chunks::for_each(const std::function<void(const Block&)>& visit) const {
  for (int64_t index = 0; index * plan_.chunk_rows < rows_; ++index) {
    context_.poll();
    visit(block_at(index, rows_, plan_.chunk_rows));
  }
}

DeviceArray Chunks::sequence(ElementType type, double first, int32_t step) const {
  DeviceArray array = scratch(type);
  fill(array.all(), first, step);
  return array;
}

void Chunks::fill(const Array& array, double first, int32_t step) const {
  if (array.cols() > 0) Kernel<kernels::Sequence>(target_, array.type)({first, step, array});
}

}  // namespace nearkit::detail
