// Halide checks every argument in a dozen ways, and that is nearly half of a CPU kernel's code. This pass drops the
// checks that runtime/compiled_kernel.cpp cannot fail, and has those of shapes name only the argument. The target
// feature `debug` turns it off.
#pragma once

#include <Halide.h>

#include <set>

namespace nearkit {

class BriefChecks final : public Halide::Internal::IRMutator {
  using Call = Halide::Internal::Call;
  using IRMutator::visit;

  Halide::Internal::Stmt visit(const Halide::Internal::AssertStmt* check) override {
    static const std::set<std::string> needless{
        "halide_error_buffer_allocation_too_large", "halide_error_buffer_argument_is_null",
        "halide_error_buffer_extents_negative", "halide_error_constraints_make_required_region_smaller",
        "halide_error_device_dirty_with_no_device_support"};
    const auto* error = check->message.as<Call>();
    return error != nullptr && needless.contains(error->name) ? Halide::Internal::Evaluate::make(0)
                                                              : IRMutator::visit(check);
  }

  Halide::Expr visit(const Call* call) override {
    static const std::set<std::string> wordy{"halide_error_access_out_of_bounds", "halide_error_bad_dimensions",
                                             "halide_error_constraint_violated", "halide_error_host_is_null"};
    if (call->name == Call::buffer_get_min) return 0;
    if (!wordy.contains(call->name)) return IRMutator::visit(call);
    // Such as "Input buffer rows" or "rows.stride.0". Equal calls share their code.
    std::string name = call->args[0].as<Halide::Internal::StringImm>()->value;
    name = name.substr(name.rfind(' ') + 1);
    return Call::make(call->type, "halide_error_requirement_failed",
                      {name.substr(0, name.find('.')), std::string("is null or has the wrong shape")}, Call::Extern);
  }
};

}  // namespace nearkit
