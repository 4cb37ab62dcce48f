# What the kernels and their callers assume of a schedule's parameters. A row of the table that breaks a rule fails
# when configuring, and the autotuner does not try it. cmake/Rules.cmake explains the notation.

constant(kRowPadding 64 "Kernels with rows in the lanes read and write whole tiles, so lists are padded to this.")
constant(kGroupMultiple 32 "A group of centers is a multiple of this.")
constant(kMaxPool 128 "The most rows that k-means++ draws ahead, for the rounds to come.")
constant(kSavingBins 32 "A device adds up what a candidate would save in this many places.")
constant(kColorPadding 32 "A run of colours is padded to this.")
constant(kDitherLines 128 "The lines that are dithered side by side.")
constant(kGroupRows 8 "The queries that share a list of candidates. A batch of neighbours is a multiple of this.")
constant(kLongestList 1024 "Of candidates. The keys of shortest_distances have no more bits for a position.")
constant(kMostBoxCols 4 "Rows of up to this many columns may be sorted into boxes.")
constant(kFanout 16 "The children of a node of the R-tree.")
constant(kMostSlots 12 "A batch's memory counts this many spare neighbours for each query.")

set(int16 nearest_int16 lower_bounds_int16)
set(narrow nearest_narrow lower_bounds_narrow)
set(wide nearest_wide lower_bounds_wide)
set(sweep scores_wide mark_wide)
same_layout(${narrow} tile panel)
same_layout(${int16} tile panel)
same_layout(${wide} panel depth)
list(APPEND narrow ${int16})

rule(${narrow} assign_aggregate diffuse_errors FOR cpu NEEDS "floats divides tile" BECAUSE "Rows fill whole vectors.")
rule(nearest_color FOR cpu NEEDS "doubles divides tile" BECAUSE "Rows fill whole vectors.")
rule(${wide} ${sweep} FOR cpu NEEDS "floats divides panel" BECAUSE "Centers fill whole vectors.")
rule(difference_matrix product_matrix FOR cpu NEEDS "doubles divides panel" BECAUSE "Centers fill whole vectors.")

rule(${narrow} assign_aggregate NEEDS "tile divides kRowPadding" BECAUSE "Whole tiles are written.")
rule(${int16} NEEDS "8 divides tile" BECAUSE "Rows are transposed in blocks of 8.")
rule(nearest_color NEEDS "tile divides kColorPadding" BECAUSE "Whole tiles are written.")
rule(diffuse_errors NEEDS "tile divides kDitherLines" BECAUSE "Whole tiles are written.")
rule(weighted_means weighted_votes NEEDS "tile divides kGroupRows" BECAUSE "Whole tiles are written.")

rule(${narrow} ${wide} FOR cpu NEEDS "panel divides kGroupMultiple" BECAUSE "Each group of centers starts a panel.")
rule(${sweep} NEEDS "panel divides kRowPadding" BECAUSE "Each part of the base starts a panel.")
rule(${wide} ${sweep} FOR cpu NEEDS "tile divides block" "8 divides block"
     BECAUSE "A block's storage is written in whole tiles, and in vectors of 8 rows.")
rule(${wide} ${sweep} FOR float32 NEEDS "depth equals 1" BECAUSE "A lane of 32 bits holds one float.")
rule(${wide} ${sweep} FOR uint8 NEEDS "2 divides depth" "depth divides 4"
     BECAUSE "A lane of 32 bits holds two int16 or four int8.")

rule(mark_bytes guess_bytes FOR gpu NEEDS "2 divides patch" "patch divides 8" BECAUSE "A warp's rows are whole groups, within one panel's padding.")
rule(mark_bytes FOR gpu NEEDS "across divides 16" BECAUSE "The warps share a block's panels evenly.")
rule(next_round NEEDS "slots equals kMaxPool" BECAUSE "It has a thread for each slot of the pool.")
rule(next_round add_savings NEEDS "bins equals kSavingBins" BECAUSE "One reads what the other adds up.")

rule(lower_bounds_sparse NEEDS "floats divides panel" "panel divides kGroupMultiple"
     BECAUSE "Centers fill whole vectors, and each group of them starts a panel.")
rule(lower_bounds_sparse NEEDS "tile divides kRowPadding" BECAUSE "The outputs have room for that many rows more.")

rule(nearest_listed NEEDS "tile divides kRowPadding" "doubles divides tile" BECAUSE "Whole tiles are read.")
rule(tile_savings NEEDS "tile divides kRowPadding" "floats divides tile" BECAUSE "Whole tiles are read.")
rule(nearest_listed tile_savings NEEDS "cols equals kMostBoxCols" BECAUSE "It takes rows of any width up to that.")

rule(shortest_distances NEEDS "tile equals kGroupRows" BECAUSE "The driver describes one list for each tile.")
rule(shortest_distances NEEDS "panel divides kLongestList" BECAUSE "A list is padded to whole panels.")
rule(shortest_distances NEEDS "slots at_most kMostSlots" BECAUSE "All the slots are written.")

rule(node_distances NEEDS "fanout equals kFanout" BECAUSE "A tree serves every target.")

set(ordered squared_distances cosine_distances dot_products difference_matrix product_matrix label_probabilities
    confirm_squared confirm_cosine keep_ledger)
rule(${ordered} FOR narrow NEEDS "lanes equals 1" BECAUSE "The order of its sum is part of a distance's definition.")
rule(${ordered} FOR wide NEEDS "lanes equals 8" BECAUSE "The order of its sum is part of a distance's definition.")

set(kl kl_sums kl_normalizers kl_logit_sums)
rule(${kl} FOR narrow NEEDS "lanes equals 1" BECAUSE "This variant has rows in the lanes.")
rule(${kl} FOR plain NEEDS "2 at_most lanes" BECAUSE "This variant has columns in the lanes, and takes even one row.")
