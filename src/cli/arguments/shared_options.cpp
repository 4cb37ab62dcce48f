#include "cli/arguments/shared_options.h"

#include <unistd.h>

#include "io/table/text.h"
#include "runtime/host/environment.h"
#include "runtime/target.h"

namespace nearkit::cli {

using detail::environment;

std::string default_profile_path(bool gpu) {
  if (std::string named(environment("NEARKIT_PROFILE")); !named.empty()) return named;
  const std::string file = gpu ? "/nearkit/gpu-profile" : "/nearkit/profile";
  if (const std::string folder(environment("XDG_CONFIG_HOME")); !folder.empty()) return folder + file;
  const std::string home(environment("HOME"));
  return home.empty() ? "none" : home + "/.config" + file;
}

void load_profile(CommonOptions& options) {
  std::string path = options.profile.empty() ? std::string(environment("NEARKIT_PROFILE")) : options.profile;
  // Only a file that the user named has to exist.
  for (const bool gpu : {detail::names_a_gpu(options.execution.target), false}) {
    if (path.empty() && access(default_profile_path(gpu).c_str(), F_OK) == 0) path = default_profile_path(gpu);
  }
  if (!path.empty() && path != "none") options.execution.profile = Profile(path);
}

std::vector<Argument> common_arguments(CommonOptions& options) {
  Execution& execution = options.execution;
  return {
      {"--threads", "N", "Threads to use (default: NEARKIT_THREADS, else every CPU allowed)",
       integer(execution.threads, 0)},
      {"--target", "NAME", "auto, gpu, or a name from 'nearkit info' (default: NEARKIT_TARGET, else auto)",
       name(execution.target)},
      {"--memory", "SIZE", "The most to allocate, such as 512M; mapped files do not count",
       byte_size(execution.memory)},
      {"--profile", "FILE",
       "What 'nearkit tune' saved, or none (default: NEARKIT_PROFILE, else that in ~/.config/nearkit)",
       name(options.profile)},
      {"--json", "", "Print one JSON object in place of the summary", flag(options.json)},
      {"--quiet", "", "Print no summary and no progress bar", flag(options.quiet)},
  };
}

void add_table_arguments(std::vector<Argument>& arguments, TableOptions& options, const std::string& columns_help) {
  const Setter header = [&line = options.hints.header_line](const std::string& text) {
    line = io::TableHints::no_header;
    if (text == "none") return;
    if (!read_number(text, line) || line < 1) reject_value(text, "a line number from 1, or none");
  };
  arguments.push_back({"--columns", "A,B,..", columns_help, name(options.columns)});
  arguments.push_back(
      {"--header", "LINE", "The line that names a table's columns, or none (default: detected)", header});
  arguments.push_back({"--decimal", "MARK", "A table's decimal mark: point or comma (default: detected)",
                       choice(options.hints.decimal_mark, {{"point", '.'}, {"comma", ','}})});
  const Setter encoding = [&options](const std::string& text) {
    name(options.hints.encoding)(text);
    try {
      io::convert_text("", text.c_str());
    } catch (const InvalidInput&) {
      reject_value(text, "a name that 'iconv -l' lists, such as windows-1251 or shift-jis");
    }
  };
  arguments.push_back({"--encoding", "NAME", "A table's encoding, such as windows-1252 (default: UTF-8)", encoding});
  arguments.push_back({"--literal", "", "Take a table as written: a last row marked Total is a row, and NA is a label",
                       flag(options.hints.literal)});
}

void add_missing_argument(std::vector<Argument>& arguments, TableOptions& options) {
  options.gaps = io::Gaps::offer_skip;
  arguments.push_back({"--missing", "HOW", "What a row with an empty cell, NA or NaN gets: error (default) or skip",
                       choice(options.gaps, {{"error", io::Gaps::offer_skip}, {"skip", io::Gaps::allow}})});
}

Argument verbatim_argument(bool& verbatim) {
  return {"--verbatim", "", "Put no apostrophe before text such as =A1 or 18-24, which a spreadsheet would change",
          flag(verbatim)};
}

}  // namespace nearkit::cli
