// Stage::prefetch keeps to the bounds that a stage reads, so it stops at the end of a row, and works those bounds out
// at every step. This pass prefetches at a fixed distance from each loop's first dense load of an input, wherever that
// may point. It matters most on mapped files, since the processor's own prefetcher stops at each of their small pages.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "schedules/cpu/prefetch.h"

namespace nearkit::cpu {

class PrefetchInputs final : public Internal::IRMutator {
 public:
  /// `distance` counts elements. A loop whose loads cover different lines needs a prefetch for `every_load`.
  PrefetchInputs(std::set<std::string> inputs, Expr distance, bool every_load = false)
      : inputs_(std::move(inputs)), distance_(std::move(distance)), every_load_(every_load) {}

 private:
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    const Internal::ScopedValue<std::set<std::string>> inside(pending_, inputs_);
    return IRMutator::visit(loop);
  }

  Expr visit(const Load* load) override {
    using namespace Internal;
    const Ramp* ramp = load->index.as<Ramp>();
    Expr result = load;
    if (ramp == nullptr || !is_const_one(ramp->stride) || !pending_.contains(load->name)) return result;
    if (!every_load_) pending_.erase(load->name);
    const Type type = load->type.element_of();
    for (int offset = 0; offset < ramp->lanes; offset += kLineBytes / type.bytes()) {
      const Expr place = ramp->base + cast(ramp->base.type(), distance_) + offset;
      result =
          Call::make(load->type, Call::return_second, {fetch_line(type, load->name, place), result}, Call::Intrinsic);
    }
    return result;
  }

  std::set<std::string> inputs_, pending_;
  Expr distance_;
  bool every_load_;
};

/// For a kernel that reads its rows once and in order, and is mostly the first to touch them.
inline void prefetch_in_order(Pipeline pipeline, const ImageParam& rows) {
  constexpr int kBytesAhead = 4096;
  pipeline.add_custom_lowering_pass(new PrefetchInputs({rows.name()}, kBytesAhead / rows.type().bytes(), true));
}

/// Within a stage that is computed for one entry of a list at a time, Halide keeps a prefetch to that entry. This pass
/// moves every prefetch on by some entries.
class PrefetchAhead final : public Internal::IRMutator {
 public:
  PrefetchAhead(std::string list, int entries) : list_(std::move(list)), entries_(entries) {}

 private:
  using IRMutator::visit;

  Expr visit(const Call* call) override {
    const Internal::ScopedValue<bool> inside(in_prefetch_, in_prefetch_ || call->is_intrinsic(Call::prefetch));
    return IRMutator::visit(call);
  }

  Expr visit(const Load* load) override {
    if (!in_prefetch_ || load->name != list_) return IRMutator::visit(load);
    const Expr last = variable(list_ + ".extent.0") - 1;
    return Load::make(load->type, list_, min(load->index + entries_, last), load->image, load->param, load->predicate,
                      {});
  }

  std::string list_;
  int entries_;
  bool in_prefetch_ = false;
};

/// Rows that a list picks come in an order that the processor cannot foresee. Each step of a loop over the list
/// fetches the first lines of the rows that a later step takes.
class PrefetchListed final : public Internal::IRMutator {
 public:
  /// The loop of `stage` over `variable` takes `step` entries of `list` at a time.
  PrefetchListed(const ImageParam& rows, const ImageParam& list, const Func& stage, const VarOrRVar& variable, int step,
                 int most_lines)
      : rows_(rows.name()),
        list_(list.name()),
        stage_(stage.name()),
        variable_(variable.name()),
        type_(rows.type()),
        step_(step),
        most_lines_(most_lines) {}

  /// A burst of fetches stalls on long rows. With this, each turn of an inner loop that takes `cols` columns fetches
  /// the same columns of the later rows.
  PrefetchListed* along(const RVar& columns, int cols) {
    columns_ = columns.name();
    inner_cols_ = cols;
    return this;
  }

 private:
  static constexpr int kEntriesAhead = 8, kLeastBytes = 32;

  using IRMutator::visit;

  static std::string start_name(int entry) { return "later_row." + std::to_string(entry); }

  /// Of one column of each of the later rows.
  [[nodiscard]] Stmt fetches(const Expr& column) const {
    std::vector<Stmt> all(step_);
    for (int i = 0; i < step_; ++i) {
      all[i] = Internal::Evaluate::make(fetch_line(type_, rows_, variable(start_name(i), Int(64)) + column));
    }
    return Internal::Block::make(all);
  }

  Stmt visit(const For* loop) override {
    using namespace Internal;
    if (in_step_ && inner_cols_ > 0 && loop->name.ends_with("." + columns_)) {
      return with_body(loop, Block::make(fetches(variable(loop->name) * inner_cols_), loop->body));
    }
    if (!loop->name.starts_with(stage_ + ".") || !loop->name.ends_with("." + variable_)) return IRMutator::visit(loop);
    const int line = kLineBytes / type_.bytes();
    const Expr cols = variable(rows_ + ".extent.0"), last = variable(list_ + ".extent.0") - 1;
    const Expr lines = select(cols * type_.bytes() < kLeastBytes, 0, min((cols + line - 1) / line + 1, most_lines_));
    // A row seldom starts a line, so its last value is fetched too.
    Stmt body = inner_cols_ > 0 ? fetches(cols - 1)
                                : serial_loop("line", 0, lines, fetches(min(variable("line") * line, cols - 1)));
    const ScopedValue<bool> inside(in_step_, true);
    body = Block::make(body, mutate(loop->body));
    for (int i = 0; i < step_; ++i) {
      const Expr entry = min(variable(loop->name) * step_ + i + kEntriesAhead, last);
      body =
          LetStmt::make(start_name(i), cast<int64_t>(list_entry(list_, entry)) * variable(rows_ + ".stride.1"), body);
    }
    return with_body(loop, body);
  }

  std::string rows_, list_, stage_, variable_, columns_;
  Type type_;
  int step_, most_lines_, inner_cols_ = 0;
  bool in_step_ = false;  // A last, short step may stand outside the loop.
};

}  // namespace nearkit::cpu
