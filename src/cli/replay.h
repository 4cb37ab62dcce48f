// `nearkit check` on saved cases.
#pragma once

#include "cli/command.h"

namespace nearkit::cli {

/// Runs each case on the plain reference and on every available target, or with `one_target` on the chosen one.
/// `diff`, unless empty, is the picture to draw of the one case.
Report replay(const std::vector<std::string>& cases, const std::string& diff, const CommonOptions& common,
              bool one_target);

}  // namespace nearkit::cli
