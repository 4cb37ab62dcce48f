#include "data/parts/chunks.h"

#include "kernels/lists.h"
#include "runtime/fault.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

/// A grid has at most 65,535 blocks in its second dimension.
constexpr int64_t kMaxChunkRows = 4'000'000;

}  // namespace

int64_t device_room(const Context& context) {
  const int64_t room = context.gpu().queue->room();
  return context.memory_limit() > 0 ? std::min(context.memory_limit(), room) : room;
}

void fill(Target target, const Array& array, double first, int32_t step, int32_t run, int32_t period) {
  if (array.cols() > 0) Kernel<kernels::Sequence>(target, array.type)({first, step, run, period, array});
}

ChunkPlan plan_chunks(const DeviceInfo& device, int64_t room, int64_t limit, int64_t rows, const Footprint& needs) {
  const int64_t padded = round_up(rows, needs.multiple), fixed = needs.fixed + padded * needs.state;
  // The last chunk has as much state as the others.
  const int64_t in_hand = needs.scratch + needs.state, least = fixed + needs.multiple * (needs.kept + in_hand);
  if (limit > 0 && limit < room) {
    if (limit < least) refuse_memory(limit, least, true);
    room = limit;
  } else if (room < least) {
    Fault{ErrorKind::failure, "memory"}.raise(
        text("the free memory of ", device.name, " leaves ", room, " bytes, but this job needs ", need_text(least)));
  }

  ChunkPlan plan{.optional_bytes = std::min(padded * needs.optional, (room - least) / 4)};
  room -= fixed + plan.optional_bytes;
  const auto cut = [&](int64_t most) {
    most = std::min({most, kMaxChunkRows, std::min(device.largest_allocation, kMaxArrayBytes) / needs.widest});
    const int64_t chunks = ceil_div(padded, std::max<int64_t>(most / needs.multiple, 1) * needs.multiple);
    plan.chunk_rows = static_cast<int>(round_up(ceil_div(padded, chunks), needs.multiple));
    plan.resident = ceil_div(rows, plan.chunk_rows);
  };
  // The chunk in hand takes what the rows leave. If that is little it takes an eighth, and fewer of them stay.
  cut(std::max((room - padded * needs.kept) / in_hand, room / 8 / (needs.kept + in_hand)));
  if (padded * needs.kept + plan.chunk_rows * in_hand > room) {
    plan.resident = (room - plan.chunk_rows * (needs.kept + in_hand)) / (plan.chunk_rows * needs.kept);
  }
  return plan;
}

ChunkPlan plan_chunks(const Context& context, int64_t rows, const Footprint& needs) {
  Queue& queue = *context.gpu().queue;
  return plan_chunks(queue.device().info(), queue.room(), context.memory_limit(), rows, needs);
}

bool is_one_chunk(const Context& context, int64_t rows, const Footprint& needs) {
  const int64_t largest = std::min(context.gpu().device->info().largest_allocation, kMaxArrayBytes);
  return rows <= std::min(kMaxChunkRows, largest / needs.widest) && needs.fixed <= largest &&
         needs.fixed + rows * (needs.kept + needs.scratch + 2 * needs.state) <= device_room(context);
}

Chunks::Chunks(Context& context, int64_t rows, const Footprint& needs, bool once)
    : context_(context),
      rows_(rows),
      multiple_(needs.multiple),
      plan_(plan_chunks(context, rows, once ? needs.in_passing() : needs)) {
  if (once) plan_.resident = 0;
}

void Chunks::for_each(const std::function<void(const Block&)>& visit) const {
  context_.for_kernel_blocks(rows_, plan_.chunk_rows, [&](const Block& chunk, int) { visit(chunk); });
}

std::vector<DeviceArray> Chunks::state(ElementType type) const {
  std::vector<DeviceArray> arrays(count());
  for (DeviceArray& array : arrays) array = scratch(type);
  return arrays;
}

}  // namespace nearkit::detail
