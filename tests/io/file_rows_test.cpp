#include "io/file_rows.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "nearkit/io.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

using Values = std::vector<int32_t>;

Values read_rows(RowSource& source, int64_t first, int64_t count) {
  Values values(count * source.cols());
  source.read(first, count, values.data());
  return values;
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

TEST(FileRows, EveryLayoutGivesTheChosenRowsAndColumns) {
  const ScratchFolder folder;
  // More rows than the reader's buffer holds of one column.
  constexpr int32_t rows = 40'000;
  Values by_row, by_column(3 * rows), swapped, with_lengths;
  for (int32_t value = 0; value < 3 * rows; ++value) {
    by_row.push_back(value);
    by_column[value % 3 * rows + value / 3] = value;
    swapped.push_back(static_cast<int32_t>(__builtin_bswap32(value)));
    if (value % 3 == 0) with_lengths.push_back(3);
    with_lengths.push_back(value);
  }
  write_file("c.npy", npy("<i4", "(40000, 1, 3)", raw(by_row)));
  write_file("fortran.npy", npy("<i4", "(40000, 3)", raw(by_column), true));
  write_file("big.npy", npy(">i4", "(40000, 3)", raw(swapped)));
  write_file("rows.ivecs", raw(with_lengths));
  write_file("rows.idx", idx(0x0c, {rows, 3}, raw(swapped)));
  for (const std::string& name : list_folder()) {
    SCOPED_TRACE(name);
    const std::unique_ptr<io::FileRows> file = io::FileRows::open(name);
    ASSERT_NE(file, nullptr);
    EXPECT_EQ(file->type(), ElementType::int32);
    ASSERT_EQ(file->rows(), rows);
    EXPECT_TRUE(read_rows(*file, 0, rows) == by_row);
    file->pick_rows(100, 5);
    file->pick_columns({2, 0});
    EXPECT_EQ(read_rows(*file, 3, 2), (Values{311, 309, 314, 312}));
    EXPECT_EQ(error_of([&] { read_rows(*file, 4, 2); }), name + ": 2 rows from row 4 on are not among its 5");
  }
}

TEST(FileRows, WhatCannotBeReadInPartsIsRefused) {
  const ScratchFolder folder;
  const std::string whole = npy("<i4", "(2,)", raw(Values{1, 2}));
  write_file("table.csv", "1,2\n");
  write_file("empty.npy", "");
  write_file("no_rows.npy", npy("<i4", "(0, 2)", ""));
  write_file("short.npy", whole.substr(0, whole.size() - 1));
  write_file("packed.npy.gz", gzip(whole));
  write_file("short.fvecs", raw(Values{2, 0, 0, 2, 0}));
  ::mkfifo("pipe.npy", 0600);
  for (const std::string& name : list_folder()) {
    EXPECT_TRUE(error_of([&] { io::open_rows(name); }).starts_with(name + ": is not a complete")) << name;
  }
  EXPECT_TRUE(error_of([] { io::open_rows("missing"); }).starts_with("missing: cannot open"));
}

TEST(FileRows, ABadLengthOrAChangedFileIsAnError) {
  const ScratchFolder folder;
  write_file("rows.ivecs", raw(Values{1, 7, 1, 8, 5, 9}));
  const std::unique_ptr<RowSource> rows = io::open_rows("rows.ivecs");
  EXPECT_EQ(read_rows(*rows, 0, 2), (Values{7, 8}));
  EXPECT_EQ(error_of([&] { read_rows(*rows, 1, 2); }), "rows.ivecs: row 2 claims 5 values, but row 0 has 1");
  write_file("rows.ivecs", raw(Values{1, 7}));
  for (const int64_t row : {0, 1}) {
    EXPECT_EQ(error_of([&] { read_rows(*rows, row, 1); }), "rows.ivecs: the file changed while it was being read");
  }
}

}  // namespace
}  // namespace nearkit::test
