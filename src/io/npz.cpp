#include "io/npz.h"

#include <libdeflate.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "files/bytes.h"
#include "files/naming.h"
#include "io/gzip.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

constexpr std::string_view extension = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using OpenMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

struct ZipError : zip_error_t {
  ZipError() : zip_error_t{} { zip_error_init(this); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(this); }
};

[[noreturn]] void throw_damaged(const auto&... cause) { reject("damaged: ", cause...); }

void read_exactly(const OpenMember& member, char* to, size_t count) {
  const zip_int64_t got = zip_fread(member.get(), to, count);
  if (got < 0) throw_damaged(zip_file_strerror(member.get()));
  if (static_cast<size_t>(got) < count) throw_damaged("it is shorter than the archive claims");
}

Bytes inflate_member(const OpenMember& member, uint64_t size, int64_t memory_limit) {
  if (size > static_cast<uint64_t>(memory_limit)) {
    reject("is compressed, and its ", size, " bytes exceed the ", memory_limit, " that the memory limit leaves");
  }
  GrowingBuffer buffer(memory_limit);
  while (buffer.size() < size) {
    const size_t count = std::min<uint64_t>(size - buffer.size(), 1 << 20);
    read_exactly(member, buffer.extend(count), count);
  }
  // libzip compares the checksum when it meets the end.
  char beyond = 0;
  const zip_int64_t got = zip_fread(member.get(), &beyond, 1);
  if (got != 0) throw_damaged(got < 0 ? zip_file_strerror(member.get()) : "it is longer than the archive claims");
  return buffer.release();
}

}  // namespace

bool is_npz(std::string_view file) { return file.starts_with("PK\3\4") || file.starts_with("PK\5\6"); }

NpzReader::NpzReader(Bytes file, int64_t memory_limit)
    : file_(std::move(file)), memory_limit_(memory_limit), archive_(nullptr, zip_discard) {
  if (!is_npz(file_.view)) reject(file_.view.empty() ? "the file is empty" : "is not a .npz archive");
  ZipError error;
  source_ = zip_source_buffer_create(file_.view.data(), file_.view.size(), 0, &error);
  if (source_ == nullptr) throw std::bad_alloc();
  // No checksum covers the directory, so a damaged name there would hide an optional array.
  archive_.reset(zip_open_from_source(source_, ZIP_RDONLY | ZIP_CHECKCONS, &error));
  if (!archive_) {
    zip_source_free(source_);
    throw_damaged(zip_error_code_zip(&error) == ZIP_ER_NOZIP ? "the archive has no directory, so it may be truncated"
                                                             : zip_error_strerror(&error));
  }
  const zip_int64_t count = zip_get_num_entries(archive_.get(), 0);
  for (zip_int64_t index = 0; index < count; ++index) {
    const char* stored_name = zip_get_name(archive_.get(), static_cast<zip_uint64_t>(index), 0);
    if (stored_name == nullptr) throw_damaged(zip_strerror(archive_.get()));
    std::string_view name = stored_name;
    if (name.ends_with(extension)) name.remove_suffix(extension.size());
    names_.emplace_back(name);
  }
}

bool NpzReader::contains(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }

Bytes NpzReader::member(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end())
    reject("has no array '", name, "'; it holds ", names_.empty() ? "none" : short_list(names_));
  return naming_errors("array '" + *found + "'", [&] { return read(static_cast<uint64_t>(found - names_.begin())); });
}

Bytes NpzReader::read(uint64_t index) const {
  zip_stat_t claim{};
  if (zip_stat_index(archive_.get(), index, 0, &claim) != 0) throw_damaged(zip_strerror(archive_.get()));
  if (claim.encryption_method != ZIP_EM_NONE) reject("is encrypted");
  const bool stored = claim.comp_method == ZIP_CM_STORE;
  if (!stored && claim.comp_method != ZIP_CM_DEFLATE) reject("is compressed, but not by deflate");
  if (claim.comp_size > file_.view.size() ||
      (stored ? claim.size != claim.comp_size : claim.size / max_gzip_ratio > claim.comp_size)) {
    throw_damaged("it claims ", claim.size, " bytes, which the archive cannot hold");
  }
  const OpenMember member(zip_fopen_index(archive_.get(), index, 0), zip_fclose);
  if (!member) throw_damaged(zip_strerror(archive_.get()));
  if (!stored) return inflate_member(member, claim.size, memory_limit_);
  if (claim.size == 0) return {};

  // libzip does not tell where a member's data lies, but its position after the first byte does.
  char first = 0;
  read_exactly(member, &first, 1);
  const std::string_view bytes = file_.view.substr(static_cast<size_t>(zip_source_tell(source_) - 1), claim.size);
  if (bytes.size() < claim.size) throw_damaged("it is shorter than the archive claims");
  if (libdeflate_crc32(0, bytes.data(), bytes.size()) != claim.crc) throw_damaged("CRC error");
  return {file_.owner, bytes, file_.allocated};
}

void NpzWriter::add(const std::string& name, ElementType type, const void* values, std::span<const int64_t> shape) {
  int64_t bytes = element_size(type);
  for (const int64_t extent : shape) bytes *= extent;
  members_.push_back(
      {name, format_npy_header(type, shape), {static_cast<const char*>(values), static_cast<size_t>(bytes)}});
}

void NpzWriter::add_text(const std::string& name, const std::string& text) {
  members_.push_back({name, naming_errors(name, [&] { return format_npy_texts({&text, 1}, {}); })});
}

void NpzWriter::add(const std::string& name, std::span<const std::string> texts) {
  members_.push_back(
      {name, naming_errors(name, [&] { return format_npy_texts(texts, std::array{std::ssize(texts)}); })});
}

void NpzWriter::write(Sink& sink) const {
  // libzip seeks back to fill in each header, which a pipe cannot do. So the archive is made in memory.
  ZipError error;
  const Source memory(zip_source_buffer_create(nullptr, 0, 0, &error), zip_source_free);
  if (!memory) throw std::bad_alloc();
  Archive archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, &error), zip_discard);
  if (!archive) throw std::bad_alloc();
  zip_source_keep(memory.get());
  const auto require = [&](bool done) {
    if (!done) throw Error(std::string("cannot make the archive: ") + zip_strerror(archive.get()));
  };
  for (const Member& member : members_) {
    const auto fragment = [](std::string_view bytes) {
      return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
    };
    const std::array parts{fragment(member.head), fragment(member.borrowed)};
    zip_source_t* source = zip_source_buffer_fragment(archive.get(), parts.data(), member.borrowed.empty() ? 1 : 2, 0);
    require(source != nullptr);
    const std::string name = member.name + std::string(extension);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    require(index >= 0);
    // Noon on 1 January 1980, the first day that the format has.
    require(zip_file_set_dostime(archive.get(), static_cast<zip_uint64_t>(index), 12 << 11, 1 << 5 | 1, 0) == 0);
    require(zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  [[maybe_unused]] const zip_t* freed_by_closing = archive.release();

  if (zip_source_open(memory.get()) != 0) throw Error("cannot make an archive without arrays");
  std::array<char, 1 << 16> chunk{};
  while (const zip_int64_t count = zip_source_read(memory.get(), chunk.data(), chunk.size())) {
    if (count < 0) throw Error("cannot read the archive back from memory");
    sink.write({chunk.data(), static_cast<size_t>(count)});
  }
}

}  // namespace nearkit::io
