// Stage::prefetch keeps to the bounds that a stage reads, so it stops at the end of a row, and works those bounds out
// at every step. This pass prefetches at a fixed distance from each loop's first dense load of an input, wherever that
// may point. It matters most on mapped files, since the processor's own prefetcher stops at each of their small pages.
#pragma once

#include <Halide.h>

#include <set>
#include <string>
#include <utility>

namespace nearkit::cpu {

class PrefetchInputs final : public Halide::Internal::IRMutator {
 public:
  /// `distance` counts elements. A loop whose loads cover different lines needs a prefetch for `every_load`.
  PrefetchInputs(std::set<std::string> inputs, Halide::Expr distance, bool every_load = false)
      : inputs_(std::move(inputs)), distance_(std::move(distance)), every_load_(every_load) {}

 private:
  using Call = Halide::Internal::Call;
  using IRMutator::visit;

  Halide::Internal::Stmt visit(const Halide::Internal::For* loop) override {
    const Halide::Internal::ScopedValue<std::set<std::string>> inside(pending_, inputs_);
    return IRMutator::visit(loop);
  }

  Halide::Expr visit(const Halide::Internal::Load* load) override {
    using namespace Halide;
    using namespace Halide::Internal;
    const Ramp* ramp = load->index.as<Ramp>();
    Expr result = load;
    if (ramp == nullptr || !is_const_one(ramp->stride) || !pending_.contains(load->name)) return result;
    if (!every_load_) pending_.erase(load->name);
    const Type type = load->type.element_of();
    const int line = 64 / type.bytes();
    for (int offset = 0; offset < ramp->lanes; offset += line) {
      const Expr place = ramp->base + cast(ramp->base.type(), distance_) + offset;
      const Expr fetch =
          Call::make(type, Call::prefetch, {Variable::make(Handle(), load->name), place, 1, line}, Call::Intrinsic);
      result = Call::make(load->type, Call::return_second, {fetch, result}, Call::Intrinsic);
    }
    return result;
  }

  std::set<std::string> inputs_, pending_;
  Halide::Expr distance_;
  bool every_load_;
};

/// For a kernel that reads its rows once and in order, and is mostly the first to touch them.
inline void prefetch_in_order(Halide::Pipeline pipeline, const Halide::ImageParam& rows) {
  constexpr int kBytesAhead = 4096;
  pipeline.add_custom_lowering_pass(new PrefetchInputs({rows.name()}, kBytesAhead / rows.type().bytes(), true));
}

/// Within a stage that is computed for one entry of a list at a time, Halide keeps a prefetch to that entry. This pass
/// moves every prefetch on by some entries.
class PrefetchAhead final : public Halide::Internal::IRMutator {
 public:
  PrefetchAhead(std::string list, int entries) : list_(std::move(list)), entries_(entries) {}

 private:
  using Call = Halide::Internal::Call;
  using Load = Halide::Internal::Load;
  using IRMutator::visit;

  Halide::Expr visit(const Call* call) override {
    const Halide::Internal::ScopedValue<bool> inside(in_prefetch_, in_prefetch_ || call->is_intrinsic(Call::prefetch));
    return IRMutator::visit(call);
  }

  Halide::Expr visit(const Load* load) override {
    if (!in_prefetch_ || load->name != list_) return IRMutator::visit(load);
    const Halide::Expr last = Halide::Internal::Variable::make(Halide::Int(32), list_ + ".extent.0") - 1;
    return Load::make(load->type, list_, Halide::min(load->index + entries_, last), load->image, load->param,
                      load->predicate, {});
  }

  std::string list_;
  int entries_;
  bool in_prefetch_ = false;
};

/// Rows that a list picks come in an order that the processor cannot foresee. Each step of a loop over the list
/// fetches the first lines of the rows that a later step takes.
class PrefetchListed final : public Halide::Internal::IRMutator {
 public:
  /// The loop of `stage` over `variable` takes `step` entries of `list` at a time.
  PrefetchListed(const Halide::ImageParam& rows, const Halide::ImageParam& list, const Halide::Func& stage,
                 const Halide::VarOrRVar& variable, int step, int most_lines)
      : rows_(rows.name()),
        list_(list.name()),
        stage_(stage.name()),
        variable_(variable.name()),
        type_(rows.type()),
        step_(step),
        most_lines_(most_lines) {}

  /// A burst of fetches stalls on long rows. With this, each turn of an inner loop that takes `cols` columns fetches
  /// the same columns of the later rows.
  PrefetchListed* along(const Halide::RVar& columns, int cols) {
    columns_ = columns.name();
    inner_cols_ = cols;
    return this;
  }

 private:
  static constexpr int kEntriesAhead = 8, kLeastBytes = 32;

  using For = Halide::Internal::For;
  using IRMutator::visit;

  static Halide::Expr variable(const std::string& name) {
    return Halide::Internal::Variable::make(Halide::Int(32), name);
  }
  static std::string start_name(int entry) { return "later_row." + std::to_string(entry); }

  /// Of one column of each of the later rows.
  [[nodiscard]] Halide::Internal::Stmt fetches(const Halide::Expr& column) const {
    using namespace Halide;
    using namespace Halide::Internal;
    std::vector<Stmt> all;
    for (int i = 0; i < step_; ++i) {
      const Expr place = Variable::make(Int(64), start_name(i)) + column;
      all.push_back(Evaluate::make(Call::make(
          type_, Call::prefetch, {Variable::make(Handle(), rows_), place, 1, 64 / type_.bytes()}, Call::Intrinsic)));
    }
    return Block::make(all);
  }

  Halide::Internal::Stmt visit(const For* loop) override {
    using namespace Halide;
    using namespace Halide::Internal;
    const auto with_body = [&](const Stmt& body) {
      return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy, loop->device_api,
                       body);
    };
    if (in_step_ && inner_cols_ > 0 && loop->name.ends_with("." + columns_)) {
      return with_body(Block::make(fetches(variable(loop->name) * inner_cols_), loop->body));
    }
    if (!loop->name.starts_with(stage_ + ".") || !loop->name.ends_with("." + variable_)) return IRMutator::visit(loop);
    const int line = 64 / type_.bytes();
    const Expr cols = variable(rows_ + ".extent.0"), last = variable(list_ + ".extent.0") - 1;
    const Expr lines = select(cols * type_.bytes() < kLeastBytes, 0, min((cols + line - 1) / line + 1, most_lines_));
    // A row seldom starts a line, so its last value is fetched too.
    Stmt body = inner_cols_ > 0 ? fetches(cols - 1)
                                : For::make("line", 0, lines, ForType::Serial, Partition::Never, DeviceAPI::None,
                                            fetches(min(variable("line") * line, cols - 1)));
    const ScopedValue<bool> inside(in_step_, true);
    body = Block::make(body, mutate(loop->body));
    for (int i = 0; i < step_; ++i) {
      const Expr entry = min(variable(loop->name) * step_ + i + kEntriesAhead, last);
      const Expr listed = Load::make(Int(32), list_, entry, {}, {}, const_true(), {});
      body = LetStmt::make(start_name(i), cast<int64_t>(listed) * variable(rows_ + ".stride.1"), body);
    }
    return with_body(body);
  }

  std::string rows_, list_, stage_, variable_, columns_;
  Halide::Type type_;
  int step_, most_lines_, inner_cols_ = 0;
  bool in_step_ = false;  // A last, short step may stand outside the loop.
};

}  // namespace nearkit::cpu
