#include "runtime/profile.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "nearkit/error.h"
#include "runtime/cpu_features.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

constexpr std::string_view kFormat = "nearkit-profile", kVersion = "1";
constexpr size_t kMostBytes = 1 << 16;

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string content(kMostBytes, '\0');
  file.read(content.data(), kMostBytes);
  if (!file.eof()) throw Error(file ? "it is too long to be one" : std::generic_category().message(errno));
  content.resize(file.gcount());
  return content;
}

/// The next line that is neither empty nor a comment, with single spaces between its words. Empty at the end.
std::string next_line(std::string_view& content) {
  std::string line;
  while (line.empty() && !content.empty()) {
    std::string_view whole = take_word(content, '\n');
    std::istringstream words{std::string(take_word(whole, '#'))};
    for (std::string word; words >> word;) line.append(line.empty() ? "" : " ").append(word);
  }
  return line;
}

std::string value_of(std::string_view key, std::string_view& content, const char* fault) {
  const std::string line = next_line(content);
  std::string_view value = line;
  if (take_word(value) != key) throw Error(fault);
  return std::string(value);
}

ProfileState parse(std::string_view content) {
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  if (const std::string version = value_of(kFormat, content, "it is not a profile"); version != kVersion) {
    throw Error(text("it has version ", version, ", and this nearkit reads version ", kVersion));
  }
  if (const std::string model = value_of("hardware", content, "it names no hardware"); model != cpu_model()) {
    throw Error(text("it is for ", model, ", and this is ", cpu_model()));
  }
  const std::string name = value_of("target", content, "it names no target");
  const auto row = std::ranges::find(table::targets, name, &TargetRow::name);
  if (row == table::targets.end() || row->gpu) throw Error(text("this build has no CPU target ", name));

  ProfileState state{.target = static_cast<int>(row - table::targets.begin())};
  state.tuning = default_tuning(state.target);
  for (std::string line = next_line(content); line != "end"; line = next_line(content)) {
    if (line.empty()) throw Error("it is cut short");
    std::string_view rest = line;
    const std::string_view key = take_word(rest);
    if (key == "schedule" && std::ranges::count(rest, ' ') == 1) {
      const std::string group(take_word(rest));
      state.tuning.schedules[group] = rest;
    } else if (!set_parameter(state.tuning, key, rest)) {
      throw Error(text("it is damaged at '", line.substr(0, 60), "'"));
    }
  }
  if (!next_line(content).empty()) throw Error("it goes on after its end");
  return state;
}

}  // namespace

Profile ProfileState::make(Target target, const Tuning& tuning) {
  Profile profile;
  profile.state_ = std::make_shared<const ProfileState>(ProfileState{target.index, tuning});
  return profile;
}

std::string profile_text(Target target, const Tuning& tuning) {
  std::string content = text(kFormat, " ", kVersion, "\nhardware ", cpu_model(), "\ntarget ", target.name(), "\n");
  for (const TuningParameter& parameter : tuning_parameters()) {
    content += text(parameter.name, " ", tuning.*parameter.value, "\n");
  }
  for (const auto& [group, alternative] : tuning.schedules) content += text("schedule ", group, " ", alternative, "\n");
  return content + "end\n";
}

}  // namespace detail

Profile::Profile(const std::string& path) {
  detail::ProfileState state;
  try {
    state = detail::parse(detail::read_text(path));
  } catch (const Error& error) {
    state.path = path;
    state.fault = error.what();
  }
  state_ = std::make_shared<const detail::ProfileState>(std::move(state));
}

}  // namespace nearkit
