// Reads PTX in the form that LLVM writes: one statement on a line.
#include <algorithm>
#include <charconv>
#include <span>
#include <unordered_map>

#include "fault.h"
#include "program.h"

namespace nearkit::ptx {
namespace {

using Words = std::vector<std::string_view>;

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (size_t begin = 0; (begin = text.find_first_not_of(separators, begin)) != std::string_view::npos;) {
    words.push_back(text.substr(begin, text.find_first_of(separators, begin) - begin));
    begin += words.back().size();
  }
  return words;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

class Parser {
 public:
  std::vector<Kernel> read(std::string_view source) {
    while (!source.empty()) {
      const std::string_view line = source.substr(0, source.find('\n'));
      source.remove_prefix(std::min(line.size() + 1, source.size()));
      ++line_;
      read_line(line.substr(0, line.find("//")));
    }
    if (kernels_.empty() || !slots_.empty()) refuse("no whole kernel", "");
    return std::move(kernels_);
  }

 private:
  [[noreturn]] void refuse(const std::string& what, std::string_view word) const {
    throw Fault(kInvalidPtx, what + " " + std::string(word) + " in line " + std::to_string(line_));
  }

  void read_line(std::string_view line) {
    const Words words = split(line, " \t,;(){}");
    if (words.empty()) return line == "}" ? end_kernel() : void();
    if (is_one_of(words[0], {".version", ".target", ".address_size", ".reg", ".pragma"})) return;
    if (words.size() == 3 && words[1] == ".entry") return begin_kernel(words[2]);
    if (slots_.empty() || (words[0].starts_with('.') && words[0] != ".param")) refuse("unknown directive", words[0]);
    Kernel& kernel = kernels_.back();
    if (words[0] == ".param") {
      kernel.parameters.push_back({new_slot(words.back()), static_cast<int>(number(words.at(1).substr(2)) / 8)});
    } else if (words[0].ends_with(':')) {
      labels_[words[0].substr(0, words[0].size() - 1)] = static_cast<int>(kernel.code.size());
    } else {
      kernel.code.push_back(instruction(words, line.find('{') != std::string_view::npos));
    }
  }

  void begin_kernel(std::string_view name) {
    kernels_.emplace_back().name = name;
    for (const char* index : {"%tid.x", "%tid.y", "%tid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z"}) new_slot(index);
  }

  void end_kernel() {
    if (slots_.empty()) refuse("a stray", "}");
    std::vector<Instruction>& code = kernels_.back().code;
    for (const auto& [at, label] : branches_) {
      if (!labels_.contains(label)) refuse("unknown label", label);
      code[at].target = labels_[label];
    }
    code.push_back({.kind = Kind::exit, .line = line_});
    slots_.clear();
    labels_.clear();
    branches_.clear();
  }

  [[nodiscard]] uint64_t number(std::string_view word) const {
    const bool negative = word.starts_with('-');
    const bool hexadecimal = word.starts_with("0f") || word.starts_with("0d") || word.starts_with("0x");
    uint64_t value = 0;
    const char* last = word.data() + word.size();
    const auto [end, error] =
        std::from_chars(word.data() + (hexadecimal ? 2 : int{negative}), last, value, hexadecimal ? 16 : 10);
    if (error != std::errc() || end != last) refuse("unknown operand", word);
    return negative ? -value : value;
  }

  int new_slot(std::string_view name) { return slots_[name] = kernels_.back().registers++; }

  int slot(std::string_view word) {
    if (const auto known = slots_.find(word); known != slots_.end()) return known->second;
    if (word.starts_with("%r") || word.starts_with("%p")) return new_slot(word);
    const uint64_t bits = number(word);
    return kernels_.back().constants.emplace_back(Kernel::Constant{new_slot(word), bits}).slot;
  }

  Instruction instruction(std::span<const std::string_view> words, bool braces) {
    Instruction result{.line = line_};
    if (words[0].starts_with('@') && words.size() > 1) {
      result.guard_value = !words[0].starts_with("@!");
      result.guard = slot(words[0].substr(result.guard_value ? 1 : 2));
      words = words.subspan(1);
    }
    const std::string_view opcode = words[0];
    if (opcode == "ret") {
      result.kind = Kind::exit;
    } else if (opcode == "bar.sync" && words.back() == "0") {
      result.kind = Kind::barrier;
    } else if (opcode == "bra" || opcode == "bra.uni") {
      result.kind = Kind::branch;
      branches_.emplace_back(kernels_.back().code.size(), words.back());
    } else if (read_access(opcode, result)) {
      read_operands(words.subspan(1), result);
    } else {
      // Of the forms with braces, only the one that joins two halves is known.
      const bool joins = braces && words.size() > 1 && words[1].starts_with("%rd");
      result.arithmetic = joins ? find_arithmetic(std::string(opcode) + "{}") : find_arithmetic(opcode);
      if (result.arithmetic == nullptr || braces != joins) refuse("unknown opcode", opcode);
      result.multiplies = opcode.starts_with("fma.") || opcode.starts_with("dp4a.");
      read_operands(words.subspan(1), result);
    }
    return result;
  }

  /// Whether this is a load, a store or an atomic addition of a known form.
  static bool read_access(std::string_view opcode, Instruction& access) {
    const auto take = [&](std::string_view part) {
      return opcode.starts_with(part) && (opcode.remove_prefix(part.size()), true);
    };
    if (opcode == "atom.global.add.u64") {
      access.kind = Kind::atomic_add;
      access.bytes = 8;
      return true;
    }
    const bool loads = take("ld.");
    if (!loads && !take("st.")) return false;
    const bool read_only = loads && take("global.nc."), shared = !read_only && take("shared.");
    if (!read_only && !shared && !take("global.")) return false;
    access.count = take("v2.") ? 2 : take("v4.") ? 4 : 1;
    access.sign_extends = take("s");
    if (!access.sign_extends && !take("b")) return false;
    access.bytes = opcode == "8" ? 1 : opcode == "16" ? 2 : opcode == "32" ? 4 : opcode == "64" ? 8 : 0;
    if (access.bytes == 0) return false;
    access.kind = loads ? Kind::load : Kind::store;
    access.space = read_only ? Space::read_only : shared ? Space::shared : Space::global;
    return true;
  }

  void read_operands(std::span<const std::string_view> words, Instruction& result) {
    size_t count = 0;
    for (std::string_view word : words) {
      if (word.starts_with('[')) {
        word = word.substr(1, word.size() - 2);
        // A parameter is a register here.
        if (result.kind != Kind::arithmetic) {
          const size_t plus = word.find('+');
          result.address = slot(word.substr(0, plus));
          if (plus != std::string_view::npos) result.offset = static_cast<int64_t>(number(word.substr(plus + 1)));
          continue;
        }
      }
      if (count == result.operands.size()) refuse("one operand too many:", word);
      result.operands[count++] = slot(word);
    }
  }

  std::vector<Kernel> kernels_;
  std::unordered_map<std::string_view, int> slots_, labels_;  // Of the kernel being read.
  std::vector<std::pair<size_t, std::string_view>> branches_;
  int line_ = 0;
};

}  // namespace

std::vector<Kernel> parse(std::string_view source) { return Parser().read(source); }

}  // namespace nearkit::ptx
