#include "cli/command.h"
#include "cli/profile_option.h"
#include "cli/values.h"

namespace nearkit::cli {

std::vector<Argument> common_arguments(CommonOptions& options) {
  Execution& execution = options.execution;
  execution.profile = default_profile();
  return {
      {"--threads", "N", "Threads to use (default: NEARKIT_THREADS, else every CPU allowed)",
       integer(execution.threads, 0)},
      {"--target", "NAME", "auto, gpu, or a name from 'nearkit info' (default: NEARKIT_TARGET, else auto)",
       name(execution.target)},
      {"--memory", "SIZE", "The most to allocate, such as 512M; mapped files do not count",
       byte_size(execution.memory)},
      {"--profile", "FILE",
       "What 'nearkit tune' saved, or none (default: NEARKIT_PROFILE, else ~/.config/nearkit/profile)",
       [&execution](const std::string& text) {
         std::string path;
         name(path)(text);
         execution.profile = profile_at(path);
       }},
      {"--json", "", "Print one JSON object in place of the summary", flag(options.json)},
      {"--quiet", "", "Print no summary and no progress bar", flag(options.quiet)},
  };
}

}  // namespace nearkit::cli
