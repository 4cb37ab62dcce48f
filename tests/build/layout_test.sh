#!/usr/bin/env bash
# layout_test.sh CXX [SOVERSION]: the public types are laid out as when this SONAME began. New types and enumerators may
# join. Without a version, prints the layouts. They come from the compiler's debug information, so no field is missed.
set -euo pipefail
export LC_ALL=C
here=${BASH_SOURCE[0]%/*}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" -std=c++20 -g -fno-eliminate-unused-debug-types -femit-class-debug-always -I"$here/../../include" \
  -c -o "$work/types.o" -x c++ - <<'END'
#include <nearkit/io.h>
#include <nearkit/nearkit.h>
static_assert(sizeof(nearkit::PredictResult<int32_t>) + sizeof(nearkit::PredictResult<int64_t>) > 0);
END

# A line for each enumerator, and one for each type: its size, and each base, field and virtual function with its place.
readelf --debug-dump=info "$work/types.o" | awk '
  /^ *<[0-9]+><[0-9a-f]+>:/ {
    split($1, at, /[<>]+/)
    id = at[3]; open[at[2]] = id; parent[id] = open[at[2] - 1]; tag[id] = $NF; ids[++count] = id
  }
  $2 ~ /^DW_AT_name/ { name[id] = $0; sub(/^.*: /, "", name[id]) }
  $2 ~ /^DW_AT_type/ { type[id] = $NF; gsub(/^<0x|>$/, "", type[id]) }
  $2 ~ /^DW_AT_(byte_size|data_member_location|const_value|vtable_elem_location)/ { value[id] = $NF + 0; valued[id] = 1 }
  function is_public(id) { return tag[id] ~ /namespace/ && (name[id] == "nearkit" || (name[id] != "detail" && is_public(parent[id]))) }
  function type_name(id, bare) {
    if (name[id] == "") return id == "" ? "void" : type_name(type[id]) (tag[id] ~ /pointer/ ? "*" : "")
    bare = name[id]; gsub(/std::|nearkit::|__cxx11::|(, )?std::(allocator|char_traits)<[^<>]*> ?/, "", bare)
    return bare
  }
  END {
    for (i = 1; i <= count; ++i) {
      id = ids[i]; owner = parent[id]
      if (!valued[id]) continue
      if (tag[id] ~ /_type\)/ && is_public(owner)) line[id] = type_name(id) " " value[id]
      else if (!(owner in line)) continue
      else if (tag[id] ~ /enumerator/) print name[owner] "::" name[id], value[id]
      else if (tag[id] ~ /member|inheritance|subprogram/) line[owner] = line[owner] ", " type_name(type[id]) " " name[id] "@" value[id]
    }
    for (id in line) print line[id]
  }' | sort -u >"$work/now"

if [[ $# -eq 1 ]]; then
  cat "$work/now"
elif [[ ! -s $here/layouts/$2.txt ]]; then
  echo "A new SONAME needs its layouts: $0 $1 >$here/layouts/$2.txt"
  exit 1
elif comm -23 "$here/layouts/$2.txt" "$work/now" | grep .; then
  echo "These layouts have changed, so raise NEARKIT_VERSION_MINOR, which raises the SONAME."
  exit 1
fi
