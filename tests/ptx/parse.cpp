// Reads PTX in the form that LLVM writes: no statement runs over the end of its line.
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

constexpr int kCapabilityOfMatrixProducts = 80;

class Parser {
 public:
  explicit Parser(int capability) : capability_(capability) {}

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
    for (const std::string_view statement : split(line, ";")) read_statement(statement);
    const auto closed = std::ranges::count(line, '}');
    depth_ += std::ranges::count(line, '{') - closed;
    if (closed > 0 && depth_ <= 0) end_kernel();
  }

  void read_statement(std::string_view statement) {
    const Words words = split(statement, " \t\r,(){}");
    if (words.empty() || is_one_of(words[0], {".version", ".address_size", ".pragma"})) return;
    if (words[0] == ".target" && words.size() > 1) return read_target(words[1]);
    if (words.size() == 3 && words[1] == ".entry") return begin_kernel(words[2]);
    if (slots_.empty()) refuse("unknown directive", words[0]);
    Kernel& kernel = kernels_.back();
    if (words[0] == ".param") {
      kernel.parameters.push_back({new_slot(words.back()), static_cast<int>(number(words.at(1).substr(2)) / 8)});
    } else if (words[0] == ".reg") {
      // Scopes that declare the same name share a register. One that begins with % is made where it is first used.
      for (const std::string_view name : words) {
        if (!name.starts_with('.') && !name.starts_with('%') && !slots_.contains(name)) new_slot(name);
      }
    } else if (words[0] == ".maxntid" && depth_ == 0) {
      uint64_t threads = 1;
      for (const std::string_view side : std::span(words).subspan(1)) threads *= number(side);
      kernel.most_threads = std::min(kernel.most_threads, threads);
    } else if (words[0].starts_with('.')) {
      refuse("unknown directive", words[0]);
    } else if (words[0].ends_with(':')) {
      labels_[words[0].substr(0, words[0].size() - 1)] = static_cast<int>(kernel.code.size());
    } else {
      kernel.code.push_back(instruction(words, statement));
    }
  }

  void read_target(std::string_view name) {
    if (!name.starts_with("sm_")) refuse("unknown target", name);
    target_ = static_cast<int>(number(name.substr(3)));
    if (target_ > capability_) refuse("a target above the device's capability:", name);
  }

  void begin_kernel(std::string_view name) {
    kernels_.emplace_back().name = name;
    for (const char* index : {"%tid.x", "%tid.y", "%tid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z"}) new_slot(index);
  }

  void end_kernel() {
    if (slots_.empty() || depth_ < 0) refuse("a stray", "}");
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
    const char* last = word.data() + word.size() - int{word.ends_with('U')};
    const auto [end, error] =
        std::from_chars(word.data() + (hexadecimal ? 2 : int{negative}), last, value, hexadecimal ? 16 : 10);
    if (error != std::errc() || end != last) refuse("unknown operand", word);
    return negative ? -value : value;
  }

  int new_slot(std::string_view name) { return slots_[name] = kernels_.back().registers++; }

  int slot(std::string_view word) {
    if (const auto known = slots_.find(word); known != slots_.end()) return known->second;
    if (word.starts_with("%r") || word.starts_with("%f") || word.starts_with("%p") || word == "_")
      return new_slot(word);
    const uint64_t bits = number(word);
    return kernels_.back().constants.emplace_back(Kernel::Constant{new_slot(word), bits}).slot;
  }

  Instruction instruction(std::span<const std::string_view> words, std::string_view statement) {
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
      // A reduction is an atomic addition whose result goes nowhere.
      const bool reduces = opcode.starts_with("red.");
      if (reduces) result.operands[0] = slot("_");
      read_operands(words.subspan(1), result, reduces ? 1 : 0);
    } else if (const MatrixProduct product = find_matrix_product(opcode)) {
      if (target_ < kCapabilityOfMatrixProducts) refuse("a target below sm_80 for", opcode);
      if (words.size() != 1 + result.operands.size()) refuse("the wrong number of operands for", opcode);
      result.kind = Kind::matrix_product;
      result.matrix_product = product;
      result.multiplies = true;
      read_operands(words.subspan(1), result);
    } else {
      read_arithmetic(words, statement, result);
      read_operands(words.subspan(1), result);
    }
    return result;
  }

  /// Braces around the results of a mov split a register, and around its sources they join some.
  void read_arithmetic(std::span<const std::string_view> words, std::string_view statement, Instruction& result) const {
    const std::string_view opcode = words[0];
    const size_t brace = statement.find('{', opcode.data() - statement.data());
    const int parts = static_cast<int>(words.size()) - 2;
    if (brace == std::string_view::npos) {
      result.arithmetic = find_arithmetic(opcode);
    } else {
      result.arithmetic = find_arithmetic(std::string(opcode) + "{" + std::to_string(parts) + "}");
    }
    if (result.arithmetic == nullptr) refuse("unknown opcode", opcode);
    result.multiplies = opcode.starts_with("fma.") || opcode.starts_with("dp4a.");
    if (brace != std::string_view::npos && &statement[brace] < words[1].data()) {
      result.kind = Kind::split;
      result.parts = parts;
      result.part_bits = (opcode == "mov.b64" ? 64 : 32) / parts;
    }
  }

  /// Whether this is a load, a store or an atomic addition of a known form.
  static bool read_access(std::string_view opcode, Instruction& access) {
    const auto take = [&](std::string_view part) {
      return opcode.starts_with(part) && (opcode.remove_prefix(part.size()), true);
    };
    if (take("atom.global.add.") || take("red.global.add.")) {
      if (!is_one_of(opcode, {"u32", "s32", "u64"})) return false;
      access.kind = Kind::atomic_add;
      access.bytes = opcode == "u64" ? 8 : 4;
      return true;
    }
    const bool loads = take("ld.");
    if (!loads && !take("st.")) return false;
    const bool read_only = loads && take("global.nc."), shared = !read_only && take("shared.");
    if (!read_only && !shared && !take("global.")) return false;
    access.count = take("v2.") ? 2 : take("v4.") ? 4 : 1;
    access.sign_extends = take("s");
    if (!access.sign_extends && !take("b") && !take("u") && !(is_one_of(opcode, {"f32", "f64"}) && take("f")))
      return false;
    access.bytes = opcode == "8" ? 1 : opcode == "16" ? 2 : opcode == "32" ? 4 : opcode == "64" ? 8 : 0;
    if (access.bytes == 0) return false;
    access.kind = loads ? Kind::load : Kind::store;
    access.space = read_only ? Space::read_only : shared ? Space::shared : Space::global;
    return true;
  }

  void read_operands(std::span<const std::string_view> words, Instruction& result, size_t count = 0) {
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
  int capability_, target_ = 0, line_ = 0;
  int64_t depth_ = 0;  // Of braces.
};

}  // namespace

std::vector<Kernel> parse(std::string_view source, int capability) { return Parser(capability).read(source); }

}  // namespace nearkit::ptx
