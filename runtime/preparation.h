// An index is built in one call and queried in others, which by default run where it was built.
#pragma once

#include "runtime/context.h"
#include "runtime/profile.h"

namespace nearkit::detail {

class Preparation {
 public:
  explicit Preparation(const Context& building)
      : target_(building.inner_execution().target),
        profile_(building.inner_execution().profile),
        warnings_(building.warnings()) {}

  /// Returns query(context). Building returns no result, so its warnings come with those that take its target.
  template <class Query>
  auto run(Execution execution, std::string_view stage, const Query& query) const {
    const bool inherits = execution.target.empty();
    if (inherits) execution.target = target_;
    if (ProfileState::of(execution.profile) == nullptr) execution.profile = profile_;
    Context context(execution, stage);
    for (size_t i = 0; inherits && i < warnings_.size(); ++i) context.warn(warnings_[i]);
    return query(context);
  }

 private:
  std::string target_;
  Profile profile_;
  std::vector<std::string> warnings_;
};

}  // namespace nearkit::detail
