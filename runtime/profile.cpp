#include "runtime/profile.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "nearkit/error.h"
#include "runtime/device/device.h"
#include "runtime/host/cpu_features.h"
#include "runtime/text.h"

namespace nearkit {
namespace detail {
namespace {

constexpr std::string_view kFormat = "nearkit-profile", kVersion = "2", kDefaultSchedule = "default";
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

/// A number for a parameter that this version does not have.
bool is_retired(std::string_view key, std::string_view value) {
  return std::ranges::count(tuning_parameters(), key, &TuningParameter::name) == 0 && !value.empty() &&
         value.find_first_not_of("0123456789") == std::string_view::npos;
}

ProfileState parse(std::string_view content) {
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  if (const std::string version = value_of(kFormat, content, "it is not a profile");
      version != "1" && version != kVersion) {
    throw Error(text("it has version ", version, ", and this nearkit reads up to version ", kVersion));
  }
  const std::string hardware = value_of("hardware", content, "it names no hardware");
  std::string name = value_of("target", content, "it names no target");
  // Stored profiles may be for either of the two targets that this one replaced.
  if (name == "avx512-vnni-amd" || name == "avx512-vnni-intel") name = "avx512-vnni";
  ProfileState state{.target = find_target(name)};
  // Asking for a device's name would load its driver, so that is left to the calls that use one.
  if (state.target >= 0 && table::targets[state.target].gpu) {
    state.device = hardware;
  } else if (hardware != cpu_model()) {
    throw Error(text("it is for ", hardware, ", and this is ", cpu_model()));
  }
  if (state.target < 0) throw Error(text("this build has no target ", name));

  state.tuning = default_tuning(state.target);
  Tuning* section = &state.tuning;
  for (std::string line = next_line(content); line != "end"; line = next_line(content)) {
    if (line.empty()) throw Error("it is cut short");
    std::string_view rest = line;
    const std::string_view key = take_word(rest);
    if (const auto* kind = std::ranges::find(kShapeKindNames, rest); key == "kind" && kind != kShapeKindNames.end()) {
      section =
          &state.kinds.try_emplace(static_cast<ShapeKind>(kind - kShapeKindNames.begin()), state.tuning).first->second;
    } else if (key == "schedule" && std::ranges::count(rest, ' ') == 1) {
      const std::string group(take_word(rest));
      section->schedules[group] = rest;
      if (rest == kDefaultSchedule) section->schedules.erase(group);
    } else if (!set_parameter(*section, key, rest) && !is_retired(key, rest)) {
      throw Error(text("it is damaged at '", line.substr(0, 60), "'"));
    }
  }
  if (!next_line(content).empty()) throw Error("it goes on after its end");
  return state;
}

}  // namespace

std::string ProfileState::hardware_of(const Device& device) {
  std::string_view name = device.info().name;
  return next_line(name);
}

Profile ProfileState::make(ProfileState state) {
  Profile profile;
  profile.state_ = std::make_shared<const ProfileState>(std::move(state));
  return profile;
}

std::vector<std::string> changes(const Tuning& from, const Tuning& to) {
  std::vector<std::string> lines;
  for (const auto& [name, value, least, most, concern] : tuning_parameters()) {
    if (from.*value != to.*value) lines.push_back(text(name, " ", to.*value));
  }
  for (const auto& [group, alternative] : from.schedules) {
    if (!to.schedules.contains(group)) lines.push_back(text("schedule ", group, " ", kDefaultSchedule));
  }
  for (const auto& choice : to.schedules) {
    if (std::ranges::count(from.schedules, choice) == 0)
      lines.push_back(text("schedule ", choice.first, " ", choice.second));
  }
  return lines;
}

}  // namespace detail

Profile::Profile(const std::string& path) {
  detail::ProfileState state;
  try {
    state = detail::parse(detail::read_text(path));
  } catch (const Error& error) {
    state.fault = error.what();
  }
  state.path = path;
  state_ = std::make_shared<const detail::ProfileState>(std::move(state));
}

std::string Profile::text() const {
  using namespace detail;
  const bool applies = state_ && state_->target >= 0;
  const Target target = applies ? Target{state_->target} : best_cpu_target();
  const std::string hardware = target.row().gpu ? state_->device : cpu_model();
  std::string content = detail::text(kFormat, " ", kVersion, "\nhardware ", hardware, "\ntarget ", target.name(), "\n");
  if (!applies) return content + "end\n";
  for (const std::string& line : changes(target.tuning(), state_->tuning)) content += line + "\n";
  for (const auto& [kind, tuning] : state_->kinds) {
    if (tuning != state_->tuning) content.append("kind ").append(kShapeKindNames.at(static_cast<size_t>(kind))) += "\n";
    for (const std::string& line : changes(state_->tuning, tuning)) content += "  " + line + "\n";
  }
  return content + "end\n";
}

}  // namespace nearkit
