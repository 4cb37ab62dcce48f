#include "check/table_row.h"

#include <algorithm>

#include "kernels/kernel.h"
#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "runtime/device/queue.h"
#include "runtime/text.h"

namespace nearkit::check {

std::string TableRow::variant() const {
  return detail::text(row_->variant.empty() ? "plain" : row_->variant, row_->alternative.empty() ? "" : "-",
                      row_->alternative);
}

std::string TableRow::name() const { return detail::text(kernel(), "/", variant(), "/", type(), "/", target()); }

bool TableRow::available() const {
  static const std::vector<TargetInfo> all = targets();
  return std::ranges::any_of(all, [&](const TargetInfo& info) { return info.name == target() && info.available; });
}

bool TableRow::serves(detail::Target job_target) const {
  return detail::table::serves(*rows_, *row_, job_target.index);
}

TableRow TableRow::on(detail::Target job_target) const {
  TableRow row = *this;
  row.device_ = job_target.device;
  return row;
}

std::vector<Shape> TableRow::typical_shapes() const {
  std::vector<Shape> shapes;
  for (const TypicalCall& call : recipe_().typical) {
    if (call.variant.empty() || call.variant == (row_->variant.empty() ? "plain" : row_->variant))
      shapes.push_back(call.shape);
  }
  if (shapes.empty()) throw Error(detail::text("the recipe of ", name(), " has no typical call"));
  return shapes;
}

Case TableRow::make_case(const Inputs& inputs) const {
  const detail::Target own =
      device_ == nullptr ? detail::named_target(target()) : detail::Target{row_->target, device_};
  const auto queue = own.device == nullptr ? nullptr : std::make_shared<detail::Queue>(own, 0);
  Setup setup{inputs, {rows_->name, *row_, queue.get()}, row_->type, row_->variant};
  Case made = recipe_().make(setup);
  made.hold(queue);
  return made;
}

Tally TableRow::check(const Shape& shape, uint64_t seed) const {
  Tally tally;
  seed *= 2 * kAllValues.size();
  for (const Values values : kAllValues) {
    for (const bool irregular : {false, true}) {
      const Inputs inputs{shape, values, irregular, seed++};
      const Tally one = make_case(inputs).check();
      tally.merge(one, one.mismatches() > 0 ? inputs.name() : "");
    }
  }
  return tally;
}

std::vector<TableRow> table_rows() {
  std::vector<TableRow> all;
  const auto add = [&](const detail::KernelRows& rows, Recipe (*recipe)()) {
    for (const detail::KernelRow& row : rows.rows) all.emplace_back(rows, row, recipe);
  };
#define NEARKIT_KERNEL(name) add(detail::table::name, recipes::name);
#include "kernel_list.inc"
#undef NEARKIT_KERNEL
  return all;
}

}  // namespace nearkit::check
