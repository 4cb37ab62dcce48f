// A saved index: a header, the columns' names, the rows, and their packed copy. See docs/reference/formats.md.
#include "data/checks.h"
#include "data/hash.h"
#include "files/bytes.h"
#include "files/naming.h"
#include "files/output_set.h"
#include "jobs/neighbors/index/index.h"
#include "runtime/host/resources.h"

namespace nearkit {
namespace detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic("nearkit.index\0\0\0", 16);
constexpr int64_t kVersion = 2, kAlignment = 64;

struct Header {
  std::array<char, kMagic.size()> magic;
  int64_t version;
  uint64_t checksum;  // Of the header with 0 here, and of the three sections.
  int64_t element_size, metric, rows, cols;
  int64_t name_bytes;
  // The packed copy is only there for speed. Whoever cannot use it packs the rows anew.
  int64_t packed_bytes, panel, depth, crowded;
  uint64_t packing;
  int64_t type;  // From version 2 on.
  int64_t unused;
};
static_assert(sizeof(Header) == 2 * kAlignment);

/// The names, the rows and the packed copy. Each begins on a multiple of kAlignment.
using Sections = std::array<std::string_view, 3>;

template <class T>
std::string_view as_text(const T* values, int64_t bytes) {
  return {reinterpret_cast<const char*>(values), static_cast<size_t>(bytes)};
}

uint64_t checksum(Context& context, Header header, const Sections& sections) {
  constexpr int kPieceBytes = 1 << 20;
  header.checksum = 0;
  uint64_t hash = hash_bytes(&header, sizeof header);
  for (const std::string_view section : sections) {
    std::atomic<uint64_t> sum = 0;
    context.for_blocks(std::ssize(section), kPieceBytes, [&](const Block& piece, int) {
      sum += hash_words({hash_bytes(&section[piece.begin], piece.size), static_cast<uint64_t>(piece.index)});
    });
    hash = hash_words({hash, sum});
  }
  return hash;
}

/// All that the packed values depend on, besides the rows and the layout.
uint64_t packing_of(const Base& base) {
  std::vector<double> frame{base.frame.scale(), base.frame.slack(), base.norm_factor()};
  for (int64_t col = 0; col < base.cols(); ++col) frame.push_back(base.frame.unscaled_origin(col));
  return hash_words({Panels::kRevision, hash_row(frame)});
}

[[noreturn]] void throw_damaged() { io::reject("the index is damaged"); }

/// Version 1 has only the types that the kernels compute in, and tells them by their size.
ElementType type_of(const Header& header) {
  using enum ElementType;
  if (header.version < 2) return header.element_size == 1 ? uint8 : header.element_size == 4 ? float32 : float64;
  if (header.type < 0 || header.type > static_cast<int>(float64)) throw_damaged();
  return static_cast<ElementType>(header.type);
}

Header read_header(std::string_view file) {
  if (!is_index_file(file)) io::reject("this is not an index of nearkit");
  Header header{};
  file.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.version > kVersion) {
    io::reject("the index has version ", header.version, ", and this nearkit reads up to ", kVersion);
  }
  if (file.size() < sizeof header) io::reject("the index is truncated");
  const auto is_count = [](int64_t count, int64_t least) { return count >= least && count <= kMostValues; };
  if (header.element_size != element_size(type_of(header)) || header.metric < 0 ||
      header.metric > static_cast<int>(Metric::dot) || !is_count(header.rows, 1) || !is_count(header.cols, 1) ||
      header.rows > kMostValues / header.cols || !is_count(header.name_bytes, 0) || !is_count(header.packed_bytes, 0)) {
    throw_damaged();
  }
  return header;
}

Sections find_sections(std::string_view file, const Header& header) {
  const std::array sizes{header.name_bytes, header.rows * header.cols * header.element_size, header.packed_bytes};
  Sections sections;
  int64_t at = sizeof header;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (at + round_up(sizes[i], kAlignment) > std::ssize(file)) io::reject("the index is truncated");
    sections[i] = file.substr(at, sizes[i]);
    at += round_up(sizes[i], kAlignment);
  }
  if (at != std::ssize(file)) throw_damaged();
  return sections;
}

std::vector<std::string> read_names(std::string_view bytes, int64_t cols) {
  std::vector<std::string> names;
  while (!bytes.empty()) {
    const uint64_t size = io::unsigned_from(bytes.substr(0, 8), std::endian::little);
    if (bytes.size() < 8 || size > bytes.size() - 8) throw_damaged();
    names.emplace_back(bytes.substr(8, size));
    bytes.remove_prefix(8 + size);
  }
  if (!names.empty() && std::ssize(names) != cols) throw_damaged();
  return names;
}

/// The packed copy in the file, if this release made it and this target reads its layout.
std::optional<PackedBase> borrow_packed(const Context& context, const Base& base, const Header& header,
                                        std::string_view bytes) {
  if (bytes.empty() || header.packing != packing_of(base) || base.rows() > RowRange::kMaxRows) return std::nullopt;
  const Panels::Layout layout =
      PackedBase::layout(context.target(), header.depth == 1 ? ElementType::float32 : ElementType::uint8);
  if (layout.panel != header.panel || layout.depth != header.depth ||
      Panels::bytes(layout, base.rows(), base.cols()) != std::ssize(bytes)) {
    return std::nullopt;
  }
  PackedBase packed;
  packed.borrow(base, layout, reinterpret_cast<const std::byte*>(bytes.data()));
  packed.set_crowded(header.crowded != 0);
  return packed;
}

/// The bytes of a regular file, which no later write to it can reach.
io::Bytes copy_of(const io::InputFile& file) {
  const auto room = std::make_shared<Storage<char>>(file.size());
  file.read(0, file.size(), room->data());
  return {room, {room->data(), static_cast<size_t>(file.size())}};
}

}  // namespace

void write_index(const SearchIndex& index, const std::function<void(std::string_view)>& write) {
  const IndexState& state = IndexState::of(index)->on_host();
  state.check_file();
  const MatrixView rows = state.rows();
  std::string names;
  for (const std::string& name : state.column_names) {
    const int64_t size = std::ssize(name);
    names.append(as_text(&size, sizeof size)).append(name);
  }
  Sections sections{names, as_text(rows.data(), rows.rows() * rows.row_stride_bytes())};
  Header header{};
  kMagic.copy(header.magic.data(), kMagic.size());
  header.version = kVersion;
  header.type = static_cast<int>(rows.type());
  header.element_size = element_size(rows.type());
  header.metric = static_cast<int>(index.metric());
  header.rows = rows.rows();
  header.cols = rows.cols();
  header.name_bytes = std::ssize(names);
  if (state.packing.ranges.size() == 1) {
    const Panels& panels = state.packing.ranges[0].panels();
    header.packed_bytes = std::ssize(panels.bytes());
    header.panel = panels.layout().panel;
    header.depth = panels.layout().depth;
    header.crowded = state.packing.ranges[0].crowded() ? 1 : 0;
    header.packing = packing_of(state.base);
    sections[2] = as_text(panels.bytes().data(), header.packed_bytes);
  }
  const Execution one_thread{.threads = 1, .target = "auto"};
  Context context(one_thread, "index");
  header.checksum = checksum(context, header, sections);

  write(as_text(&header, sizeof header));
  for (const std::string_view section : sections) {
    write(section);
    write(std::string(round_up(std::ssize(section), kAlignment) - section.size(), '\0'));
  }
  state.check_file();
}

bool is_index_file(std::string_view start) { return start.starts_with(kMagic); }

SearchIndex open_index(std::string_view file, std::shared_ptr<const void> owner, const Execution& execution,
                       std::shared_ptr<const io::InputFile> mapped) {
  Context context(execution, "index");
  const Header header = read_header(file);
  const Sections sections = find_sections(file, header);
  if (checksum(context, header, sections) != header.checksum) throw_damaged();

  const ElementType type = type_of(header);
  const MatrixView rows = dense_view(sections[1].data(), type, header.rows, header.cols);
  context.tune_for(IndexState::kind(rows));
  const Dataset checked = named_dataset(context, "base", rows, static_cast<Metric>(header.metric));
  if (header.version < 2 && checked.raw.type() != type) throw_damaged();
  const auto state =
      std::make_shared<IndexState>(context, read_names(sections[0], header.cols), std::move(owner), checked);
  state->mapped = std::move(mapped);
  if (std::optional<PackedBase> packed = borrow_packed(context, state->base, header, sections[2])) {
    state->packing.ranges.push_back(std::move(*packed));
  } else {
    state->prepare(context);
  }
  return IndexState::to_index(state);
}

}  // namespace detail

void SearchIndex::save(const std::string& path) const {
  io::replace_file(
      path, [&](io::Sink& sink) { detail::write_index(*this, [&](std::string_view bytes) { sink.write(bytes); }); });
}

SearchIndex SearchIndex::load(const std::string& path, const Execution& execution) {
  return io::naming_errors(path, [&] {
    const auto file = std::make_shared<const io::InputFile>(path);
    // Half of the room is left for packing the rows anew.
    const int64_t room = execution.memory > 0 ? execution.memory : detail::available_memory(1);
    const bool copies = file->is_regular() && file->size() <= room / 2, maps = file->is_regular() && !copies;
    const io::Bytes bytes = copies ? detail::copy_of(*file) : io::load_file(*file, io::limit_of(execution.memory));
    Execution rest = execution;
    if (copies && rest.memory > 0) rest.memory -= file->size();
    return detail::open_index(bytes.view, bytes.owner, rest, maps ? file : nullptr);
  });
}

}  // namespace nearkit
