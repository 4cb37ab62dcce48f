// The steps of a search that the pipeline of pairs does not share with labelling. Queries are its rows, and the base's
// rows its centers.
#pragma once

#include "algorithms/pairs/refine.h"
#include "algorithms/running_sums.h"

namespace nearkit::algorithms {

/// With every center's norm set to one constant, a square in the frame is both norms less twice the product. So this
/// limit admits every product from `least` on, which is in the frame.
inline Expr product_limit(const Expr& least, const Expr& row_norm, const Expr& center_norm) {
  const Expr square = (f64(row_norm) + f64(center_norm)) * (1 + power_of_two(-18)) - 2 * least;
  return f32(sqrt(max(square, 0)));
}

/// A row of the base that a query has met. The lower key is nearer, and then the lower index.
struct Neighbor {
  Expr key, index;

  [[nodiscard]] Expr before(const Neighbor& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

/// As kernels::FoundPairs. An entry whose query is negative is no pair.
struct FoundPairs {
  ImageParam query_index, row_index, distances;
  Expr sign, first_row, own_offset;

  [[nodiscard]] Expr size() const { return extent(query_index); }
  [[nodiscard]] Neighbor at(const Expr& entry) const {
    return {ieee::mul(sign, distances(entry)), first_row + row_index(entry)};
  }
  [[nodiscard]] Expr counts(const Expr& entry, const Expr& query) const {
    return query >= 0 && row_index(entry) != query + own_offset;
  }
};

/// The items are the entries, and then the slots of the old lists. Each counts the items of its query that come before
/// it, which is its place in the new list. So no thread sorts, and an entry that is beyond the old list costs little.
struct KeptNearest {
  Func stretch{"stretch"}, ahead{"ahead"}, place{"place"}, next{"next"};
  RDom slots, rivals, items;
};

inline KeptNearest keep_nearest(const FoundPairs& pairs, const ImageParam& ends, const Expr& first,
                                const ImageParam& best_distances, const ImageParam& best_indices) {
  const Expr k = extent(best_distances), queries = extent(best_distances, 1), size = pairs.size();
  KeptNearest s{.slots = RDom(0, k), .rivals = RDom(0, size), .items = RDom(0, size + k * queries)};
  const auto held = [&](const Expr& slot, const Expr& query) {
    return Neighbor{ieee::mul(pairs.sign, best_distances(slot, query)), best_indices(slot, query)};
  };
  struct Item {
    Expr is_entry, slot, query, valid;
    Neighbor neighbor;
  };
  const auto item_at = [&](const Expr& i) {
    const Expr is_entry = i < size, entry = clamp(i, 0, size - 1), slot = clamp((i - size) % k, 0, k - 1);
    const Expr given = select(is_entry, pairs.query_index(entry), (i - size) / k), query = clamp(given, 0, queries - 1);
    const Neighbor found = pairs.at(entry), old = held(select(is_entry, k - 1, slot), query);
    return Item{is_entry,
                slot,
                query,
                !is_entry || (pairs.counts(entry, given) && found.before(old)),
                {select(is_entry, found.key, old.key), select(is_entry, found.index, old.index)}};
  };

  const Item own = item_at(row);
  const Expr stretches = extent(ends) / queries;
  const auto bound = [&](const Expr& query) {
    return cast<int32_t>(clamp(sum_before(ends, query * stretches) - first, 0, cast<int64_t>(size)));
  };
  // {Where the query's entries begin, how many of them to look at, how many of the old slots}.
  s.stretch(row) = {bound(own.query), select(own.valid, bound(own.query + 1) - bound(own.query), 0),
                    select(own.valid && own.is_entry, k, 0)};
  s.slots.where(s.slots < s.stretch(row)[2]);
  s.rivals.where(s.rivals < s.stretch(row)[1]);
  const Expr rival = clamp(s.stretch(row)[0] + s.rivals, 0, size - 1);
  s.ahead(row) = select(!own.valid, k, own.is_entry, 0, own.slot);
  s.ahead(row) += cast<int32_t>(held(s.slots, own.query).before(own.neighbor));
  s.ahead(row) += cast<int32_t>(pairs.counts(rival, own.query) && pairs.at(rival).before(own.neighbor));
  s.place(row) = s.ahead(row);

  const Item moved = item_at(s.items);
  const Expr place = s.place(min(s.items, size + k * queries - 1));
  s.items.where(place < k);
  s.next(col, row) = {undef<double>(), undef<int64_t>()};
  s.next(clamp(place, 0, k - 1), moved.query) = {ieee::mul(pairs.sign, moved.neighbor.key), moved.neighbor.index};
  return s;
}

/// The running sums of the entries that are kept give each its record.
struct KeptWithin {
  Func records{"records"}, next_count{"next_count"};
  RunningSums kept;
  RDom entries;  // x is the field of the record.
};

inline KeptWithin keep_within(const FoundPairs& pairs, const Expr& limit, const Expr& base_rows,
                              const ImageParam& count) {
  KeptWithin s{.kept = {}, .entries = RDom(0, 2, 0, pairs.size())};
  const auto is_kept = [&](const Expr& i) { return pairs.counts(i, pairs.query_index(i)) && pairs.at(i).key <= limit; };
  s.kept = running_sums(is_kept, pairs.size());
  const auto up_to = [&](const Expr& i) { return count(0) + s.kept.sums(i % kRunBlock, i / kRunBlock); };
  s.next_count(row) = up_to(pairs.size() - 1);

  const Expr i = min(s.entries.y, pairs.size() - 1), place = up_to(i) - 1;
  s.records(col, row) = undef<int64_t>();
  const Expr capacity = extent(s.records.output_buffer(), 1);
  s.entries.where(is_kept(i) && place < capacity);
  s.records(s.entries.x, clamp(cast<int32_t>(place), 0, capacity - 1)) =
      select(s.entries.x == 0, ieee::bits(pairs.at(i).key), pairs.query_index(i) * base_rows + pairs.at(i).index);
  return s;
}

}  // namespace nearkit::algorithms
