// Prefetches for the 16-bit screen, which has so little arithmetic for each row that it would wait for memory.
#pragma once

#include <Halide.h>

namespace nearkit::cpu {

/// The 32-bit values in a cache line.
constexpr int kLineValues = 16;

/// Wide rows are screened from a transposed copy that is in cache, so memory would stand idle until the next copy is
/// made. This pass spreads prefetches of the next rows evenly over the kernel's loops: a tile fetches as many rows as
/// it has, each panel a share of those, and each line's worth of columns that line of them. A burst would be dropped.
class PrefetchRows final : public Halide::Internal::IRMutator {
 public:
  /// Takes the kernel's inputs `next_rows` and `next_index`, and its loops "tile", "centers$y" or "panel", and "line".
  PrefetchRows(int tile_rows, int panel_size) : tile_rows_(tile_rows), panel_size_(panel_size) {}

 private:
  using For = Halide::Internal::For;
  using IRMutator::visit;

  /// Nothing else reads these inputs, so Halide has not unpacked them.
  static Halide::Expr field(const char* getter, const std::string& input, int dimension = -1) {
    using namespace Halide;
    using namespace Halide::Internal;
    const Expr buffer = Variable::make(type_of<halide_buffer_t*>(), input + ".buffer");
    return dimension < 0 ? Call::make(Handle(), getter, {buffer}, Call::Extern)
                         : Call::make(Int(32), getter, {buffer, dimension}, Call::Extern);
  }

  Halide::Internal::Stmt visit(const For* loop) override {
    using namespace Halide;
    using namespace Halide::Internal;
    const auto variable = [](const std::string& name, Type type = Int(32)) { return Variable::make(type, name); };
    if (loop->name.ends_with(".tile")) {
      tile_ = variable(loop->name);
      Stmt all = IRMutator::visit(loop);
      const Expr panels = max(field(Call::buffer_get_extent, "centers", 1) / panel_size_, 1);
      const std::vector<std::pair<std::string, Expr>> lets{
          {"next.share", (tile_rows_ + panels - 1) / panels},
          {"next.rows", field(Call::buffer_get_host, "next_rows")},
          {"next.stride", field(Call::buffer_get_stride, "next_rows", 1)},
          {"next.index", field(Call::buffer_get_host, "next_index")},
          {"next.count", field(Call::buffer_get_extent, "next_index", 0)}};
      for (const auto& [name, value] : lets) all = LetStmt::make(name, value, all);
      return all;
    }
    if (loop->name.ends_with(".centers$y") || loop->name.ends_with(".panel")) panel_ = variable(loop->name);
    if (!loop->name.ends_with(".line")) return IRMutator::visit(loop);

    const Expr first = tile_ * tile_rows_ + panel_ * variable("next.share");
    const Expr end = min(min(first + variable("next.share"), (tile_ + 1) * tile_rows_), variable("next.count"));
    const Expr row = Load::make(Int(32), "next.index", variable("next.entry"), {}, {}, const_true(), {});
    const Expr place = cast<int64_t>(row) * variable("next.stride") + variable(loop->name) * kLineValues;
    const Expr fetch =
        Call::make(Int(32), Call::prefetch, {variable("next.rows", Handle()), place, 1, kLineValues}, Call::Intrinsic);
    const Stmt fetches = For::make("next.entry", first, end - first, ForType::Serial, Partition::Never, DeviceAPI::None,
                                   Evaluate::make(fetch));
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy, loop->device_api,
                     Block::make(fetches, loop->body));
  }

  int tile_rows_, panel_size_;
  Halide::Expr tile_, panel_;
};

/// Narrow rows are stored transposed, and the processor's own prefetcher does not follow that many streams. Each tile
/// fetches its like in the input `columns`, some tiles ahead.
class PrefetchColumns final : public Halide::Internal::IRMutator {
 public:
  explicit PrefetchColumns(int tile_rows) : tile_rows_(tile_rows) {}

 private:
  static constexpr int kRowsAhead = 128;

  using For = Halide::Internal::For;
  using IRMutator::visit;

  Halide::Internal::Stmt visit(const For* loop) override {
    using namespace Halide;
    using namespace Halide::Internal;
    if (!loop->name.ends_with(".tile")) return IRMutator::visit(loop);
    const auto variable = [](const std::string& name) { return cast<int64_t>(Variable::make(Int(32), name)); };
    std::vector<Stmt> fetches;
    for (int row = kRowsAhead; row < kRowsAhead + tile_rows_; row += kLineValues) {
      const Expr place =
          variable("pair") * variable("columns.stride.1") + 2 * (variable(loop->name) * tile_rows_ + row);
      fetches.push_back(Evaluate::make(Call::make(
          Int(16), Call::prefetch, {Variable::make(Handle(), "columns"), place, 1, 2 * kLineValues}, Call::Intrinsic)));
    }
    const Stmt all = For::make("pair", 0, Variable::make(Int(32), "columns.extent.1"), ForType::Serial,
                               Partition::Never, DeviceAPI::None, Block::make(fetches));
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy, loop->device_api,
                     Block::make(all, loop->body));
  }

  int tile_rows_;
};

}  // namespace nearkit::cpu
