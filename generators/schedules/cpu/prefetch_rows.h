// Prefetches for the 16-bit screen, which has so little arithmetic for each row that it would wait for memory.
#pragma once

#include "schedules/cpu/prefetch.h"

namespace nearkit::cpu {

/// The 32-bit values in a cache line.
constexpr int kLineValues = kLineBytes / 4;

/// Wide rows are screened from a transposed copy that is in cache, so memory would stand idle until the next copy is
/// made. This pass spreads prefetches of the next rows evenly over the kernel's loops: a tile fetches as many rows as
/// it has, each panel a share of those, and each line's worth of columns that line of them. A burst would be dropped.
class PrefetchRows final : public Internal::IRMutator {
 public:
  /// Takes the kernel's inputs `next_rows` and `next_index`, and its loops "tile", "centers$y" or "panel", and "line".
  PrefetchRows(int tile_rows, int panel_size) : tile_rows_(tile_rows), panel_size_(panel_size) {}

 private:
  using IRMutator::visit;

  /// Nothing else reads these inputs, so Halide has not unpacked them.
  static Expr field(const char* getter, const std::string& input, int dimension = -1) {
    const Expr buffer = variable(input + ".buffer", type_of<halide_buffer_t*>());
    return dimension < 0 ? Call::make(Handle(), getter, {buffer}, Call::Extern)
                         : Call::make(Int(32), getter, {buffer, dimension}, Call::Extern);
  }

  Stmt visit(const For* loop) override {
    using namespace Internal;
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
    const Expr listed = list_entry("next.index", variable("next.entry"));
    const Expr place = cast<int64_t>(listed) * variable("next.stride") + variable(loop->name) * kLineValues;
    const Stmt fetch = Evaluate::make(fetch_line(Int(32), "next.rows", place));
    return with_body(loop, Block::make(serial_loop("next.entry", first, end - first, fetch), loop->body));
  }

  int tile_rows_, panel_size_;
  Expr tile_, panel_;
};

/// Narrow rows are stored transposed, and the processor's own prefetcher does not follow that many streams. Each tile
/// fetches its like in the input `columns`, some tiles ahead.
class PrefetchColumns final : public Internal::IRMutator {
 public:
  explicit PrefetchColumns(int tile_rows) : tile_rows_(tile_rows) {}

 private:
  static constexpr int kRowsAhead = 128;

  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    using namespace Internal;
    if (!loop->name.ends_with(".tile")) return IRMutator::visit(loop);
    const auto wide = [](const std::string& name) { return cast<int64_t>(variable(name)); };
    std::vector<Stmt> fetches;
    for (int ahead = kRowsAhead; ahead < kRowsAhead + tile_rows_; ahead += kLineValues) {
      const Expr place = wide("pair") * wide("columns.stride.1") + 2 * (wide(loop->name) * tile_rows_ + ahead);
      fetches.push_back(Evaluate::make(fetch_line(Int(16), "columns", place)));
    }
    const Stmt all = serial_loop("pair", 0, variable("columns.extent.1"), Block::make(fetches));
    return with_body(loop, Block::make(all, loop->body));
  }

  int tile_rows_;
};

}  // namespace nearkit::cpu
