// An index is built in one call and queried in others, which by default run where it was built.
#pragma once

#include "runtime/context.h"
#include "runtime/profile.h"

namespace nearkit::detail {

class Preparation {
 public:
  explicit Preparation(const Context& building)
      : target_(building.target_name_),
        profile_(building.target_.tuned != nullptr ? building.execution_.profile : Profile()),
        warnings_(building.warnings()) {}

  /// With the target and the profile of the building, where it has none.
  [[nodiscard]] Execution completed(Execution execution) const {
    if (execution.target.empty()) execution.target = target_;
    if (ProfileState::of(execution.profile) == nullptr) execution.profile = profile_;
    return execution;
  }

  /// Returns query(context). Building returns no result, so its warnings come with those that take its target.
  template <class Query>
  auto run(Execution execution, std::string_view stage, const Query& query) const {
    const bool inherits = execution.target.empty();
    execution = completed(std::move(execution));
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
