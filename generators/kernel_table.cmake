# The one table of kernel x element type x variant x target. The build, the dispatcher, the tests, the benchmarks and
# the tuners all read it. cmake/Kernels.cmake explains the kinds of row, targets.cmake lists the targets, and
# kernel_rules.cmake says which parameters a row may have.

set(gpu opencl cuda)
set(cpu baseline avx2 avx512)
set(all ${cpu} ${gpu})
set(vnni avx2-vnni avx512-vnni)
set(any_type float32 uint8 float64)

generator(range value_range)
kernel(value_range TYPES float32 float64 ON ${all})

# A device gets its rows dense, so these are the host's.
generator(copy convert_rows gather_columns)
kernel(convert_rows TYPES uint8 ON ${cpu} SET result=uint8)
kernel(convert_rows TYPES int8 int16 uint16 bfloat16 float32 ON ${cpu} SET result=float32)
kernel(convert_rows TYPES float16 ON avx2 avx512 GROUP converting SET result=float32)
kernel(convert_rows TYPES int32 int64 float64 ON ${cpu} SET result=float64)
kernel(gather_columns VARIANT wide TYPES int32 ON ${cpu} SET row_major=true)
kernel(gather_columns VARIANT narrow TYPES int32 ON baseline SET row_major=false)

# Rows of up to `unrolled` columns are transposed whole, and wider ones in blocks of 8 by 8.
generator(prepare to_columns center_rows quantize_rows)
kernel(to_columns VARIANT float32 TYPES ${any_type} ON baseline ${gpu} GROUP columns SET unrolled=0)
kernel(to_columns VARIANT float32 TYPES ${any_type} ON avx2 GROUP columns SET unrolled=8)
kernel(to_columns VARIANT float32 TYPES ${any_type} ON avx512 GROUP columns SET unrolled=16)
kernel(to_columns VARIANT float64 TYPES float64 ON baseline avx2 ${gpu} SET result=float64 unrolled=0)
kernel(to_columns VARIANT float64 TYPES float64 ON avx512 SET result=float64 unrolled=8)
kernel(center_rows TYPES ${any_type} ON ${all} GROUP centering)
kernel(quantize_rows TYPES float32 ON ${all} GROUP quantizing)

# A tile is `tile` rows by `panel` centers, and its sums stay in registers. On a GPU, a narrow tile belongs to a
# thread and a wide one to a block.
generator(narrow nearest_narrow lower_bounds_narrow)
alternative(products ON avx2 SET tile=32 panel=2)
alternative(products ON avx512 SET tile=32 panel=4)
alternative(products ON avx512 SET tile=16 panel=4)
alternative(products ON cuda SET tile=2 panel=8)
foreach(name nearest_narrow lower_bounds_narrow)
  foreach(form products differences)
    set(row ${name} VARIANT ${form} TYPES float32 GROUP ${form})
    kernel(${row} ON baseline SET form=${form} tile=8 panel=4)
    kernel(${row} ON avx2 SET form=${form} tile=16 panel=4)
    kernel(${row} ON ${gpu} SET form=${form} tile=4 panel=4)
  endforeach()
  kernel(${name} VARIANT products TYPES float32 ON avx512 GROUP products SET form=products tile=32 panel=4)
  kernel(${name} VARIANT differences TYPES float32 ON avx512 GROUP differences SET form=differences tile=32 panel=8)
endforeach()

# The same tiles in 16 bits. A GPU multiplies those no faster than float32.
generator(int16 quantize_int16 nearest_int16 lower_bounds_int16 pair_bounds)
kernel(quantize_int16 VARIANT wide TYPES float32 ON ${cpu} GROUP quantizing_int16 SET transposed=false)
kernel(quantize_int16 VARIANT narrow TYPES float32 ON ${cpu} SET transposed=true)
foreach(row "nearest_int16;narrow;prefetch=columns" "nearest_int16;wide;prefetch=rows"
            "lower_bounds_int16;narrow" "lower_bounds_int16;wide")
  list(POP_FRONT row name variant)
  set(int16 ${name} VARIANT ${variant} TYPES int16 GROUP int16_${variant})
  kernel(${int16} ON baseline SET tile=8 panel=4 ${row})
  kernel(${int16} ON avx2 avx2-vnni SET tile=16 panel=4 ${row})
  kernel(${int16} ON avx512 avx512-vnni SET tile=32 panel=4 ${row})
endforeach()
kernel(pair_bounds TYPES uint8 ON ${cpu} ${vnni} GROUP pair_bounds)

# One instruction multiplies `depth` columns. On a CPU, a panel is reused for `block` rows, whose running minima fit
# in the first cache. The slim variant serves when there are few centers.
generator(wide nearest_wide lower_bounds_wide scores_wide gains_wide)
alternative(center_floats ON avx512 SET tile=12 panel=32)
alternative(center_bytes ON avx2 SET tile=6 panel=16)
alternative(center_bytes ON avx2-vnni SET tile=4 panel=16)
alternative(center_bytes ON avx512-vnni SET tile=12 panel=32)
alternative(neighbor_bytes ON avx2 SET tile=6 panel=16)
alternative(neighbor_bytes ON avx2-vnni SET tile=4 panel=16)
alternative(neighbor_bytes ON avx512-vnni SET tile=6 panel=64)
foreach(group center_floats center_bytes neighbor_bytes)
  alternative(${group} ON cuda SET tile=64 panel=32)
endforeach()
alternative(center_bytes ON cuda SET tile=16 panel=64)
foreach(row "center;nearest_wide" "center;lower_bounds_wide" "neighbor;scores_wide")
  list(POP_FRONT row job)
  set(floats ${row} TYPES float32 GROUP ${job}_floats)
  kernel(${floats} ON baseline SET tile=4 panel=8 depth=1 block=96)
  kernel(${floats} ON avx2 SET tile=6 panel=16 depth=1 block=96)
  kernel(${floats} ON avx512 SET tile=8 panel=32 depth=1 block=96)
  kernel(${floats} ON ${gpu} SET tile=32 panel=64 depth=1)
  set(bytes ${row} TYPES uint8 GROUP ${job}_bytes)
  kernel(${bytes} ON baseline SET tile=4 panel=8 depth=2 block=96)
  kernel(${bytes} ON avx2 SET tile=4 panel=16 depth=2 block=96)
  kernel(${bytes} ON avx2-vnni SET tile=6 panel=16 depth=4 block=96)
  kernel(${bytes} ON avx512 SET tile=8 panel=32 depth=2 block=96)
  kernel(${bytes} ON avx512-vnni SET tile=8 panel=32 depth=4 block=96)
  kernel(${bytes} ON neon-dot SET tile=4 panel=16 depth=4 block=96 same_sign=true)
  kernel(${bytes} ON ${gpu} SET tile=32 panel=64 depth=4)
endforeach()
foreach(name nearest_wide lower_bounds_wide)
  kernel(${name} VARIANT slim TYPES float32 ON avx512 SET tile=8 panel=16 depth=1 block=96)
  kernel(${name} VARIANT slim TYPES uint8 ON avx512 SET tile=8 panel=16 depth=2 block=96)
  kernel(${name} VARIANT slim TYPES uint8 ON avx512-vnni SET tile=8 panel=16 depth=4 block=96)
endforeach()

# For seeding on a device, whose first pools have few rows.
kernel(gains_wide TYPES float32 ON baseline ${gpu} SET tile=64 panel=16 depth=1)

# For the prepared kernels, which run on a CPU. One or two rows would leave most of an ordinary tile idle.
kernel(scores_wide VARIANT few TYPES uint8 ON avx2 SET tile=2 panel=16 depth=2 block=96)
kernel(scores_wide VARIANT few TYPES uint8 ON avx2-vnni SET tile=2 panel=16 depth=4 block=96)
kernel(scores_wide VARIANT few TYPES uint8 ON avx512 SET tile=2 panel=32 depth=2 block=96)
kernel(scores_wide VARIANT few TYPES uint8 ON avx512-vnni SET tile=2 panel=32 depth=4 block=96)
generator(argmin argmin)
kernel(argmin TYPES float32 float64 ON ${cpu})
kernel(argmin TYPES uint8 ON ${cpu} GROUP argmin)

# Sparse rows stay on the host.
generator(sparse lower_bounds_sparse)
kernel(lower_bounds_sparse TYPES float32 ON ${cpu} SET panel=32)

generator(bounds loosen_bounds)
kernel(loosen_bounds TYPES float32 ON ${all})

generator(distances squared_distances cosine_distances dot_products unit_rows nearest_listed)
kernel(squared_distances VARIANT narrow TYPES ${any_type} ON ${all} SET lanes=1)
kernel(squared_distances VARIANT wide TYPES ${any_type} ON ${all} GROUP distances SET lanes=8)
kernel(cosine_distances VARIANT narrow TYPES float32 float64 ON ${all} SET lanes=1)
kernel(cosine_distances VARIANT wide TYPES float32 float64 ON ${all} SET lanes=8)
kernel(dot_products VARIANT narrow TYPES float32 float64 ON ${all} SET lanes=1)
kernel(dot_products VARIANT wide TYPES float32 float64 ON ${all} SET lanes=8)
kernel(unit_rows TYPES float32 float64 ON ${all})
kernel(nearest_listed TYPES ${any_type} ON baseline GROUP listed SET tile=8 cols=4)
kernel(nearest_listed TYPES ${any_type} ON avx2 avx512 GROUP listed SET tile=16 cols=4)

# The sums of `tile` rows by `panel` centers stay in registers.
generator(matrix difference_matrix product_matrix)
foreach(name difference_matrix product_matrix)
  foreach(order "narrow;lanes=1" "wide;lanes=8")
    list(POP_FRONT order variant)
    kernel(${name} VARIANT ${variant} TYPES float64 ON baseline GROUP ${name} SET ${order} tile=4 panel=4)
    kernel(${name} VARIANT ${variant} TYPES float64 ON avx2 GROUP ${name} SET ${order} tile=4 panel=8)
    kernel(${name} VARIANT ${variant} TYPES float64 ON avx512 ${gpu} GROUP ${name} SET ${order} tile=4 panel=32)
  endforeach()
endforeach()

generator(seeding seed_update seed_update_rows)
kernel(seed_update TYPES float32 float64 ON baseline GROUP seeding SET tile=8)
kernel(seed_update TYPES float32 float64 ON avx2 GROUP seeding SET tile=32)
kernel(seed_update TYPES float32 float64 ON avx512 ${gpu} GROUP seeding SET tile=64)
kernel(seed_update_rows TYPES ${any_type} ON baseline ${gpu})

# These keep lists of rows on a device. No CPU path is hot enough in them to need more than the baseline.
generator(lists list_rows gather scatter sequence)
kernel(list_rows TYPES float32 float64 ON baseline ${gpu})
kernel(gather TYPES int32 ON baseline ${gpu})
kernel(scatter TYPES int32 ON baseline ${gpu})
kernel(sequence TYPES int32 int64 float64 ON baseline ${gpu})

generator(scan scan_totals scan_sums)
kernel(scan_totals TYPES int64 float64 ON ${all} GROUP scan_totals)
kernel(scan_sums TYPES int64 float64 ON ${all} GROUP scan_sums)

generator(sums aggregate move_rows score quotients)
kernel(aggregate TYPES ${any_type} ON ${all})
kernel(aggregate VARIANT weighted TYPES ${any_type} ON ${all} SET weighted=true)
# Faster forms for rows that have no weights and no repeats.
kernel(aggregate VARIANT single TYPES ${any_type} ON ${cpu} GROUP sums SET entry=single)
kernel(aggregate VARIANT move TYPES ${any_type} ON ${cpu} GROUP moves SET entry=move)
kernel(aggregate VARIANT bundle TYPES ${any_type} ON ${cpu} GROUP bundles SET entry=bundle)
# For a device, where listing the rows that moved would take more launches than moving them.
kernel(move_rows TYPES ${any_type} ON baseline ${gpu})
kernel(move_rows VARIANT weighted TYPES ${any_type} ON baseline ${gpu} SET weighted=true)
kernel(score VARIANT single TYPES float64 ON ${cpu} SET counted=false)
kernel(score TYPES float64 ON ${all})
kernel(score VARIANT weighted TYPES float64 ON ${all} SET weighted=true)
kernel(quotients TYPES int64 ON ${all})

generator(fused assign_aggregate)
kernel(assign_aggregate TYPES float32 ON baseline GROUP fused SET tile=8 panel=4)
kernel(assign_aggregate TYPES float32 ON avx2 GROUP fused SET tile=16 panel=4)
kernel(assign_aggregate TYPES float32 ON avx512 GROUP fused SET tile=32 panel=4)
kernel(assign_aggregate TYPES float32 ON ${gpu} GROUP fused SET tile=4 panel=4)

# `tile` labels are measured side by side. Narrow rows are summed one column after another, so vectors do not help.
generator(models label_probabilities gather_rows)
kernel(label_probabilities VARIANT narrow TYPES float64 ON baseline ${gpu} SET lanes=1 tile=4)
kernel(label_probabilities VARIANT wide TYPES float64 ON baseline SET lanes=8 tile=2)
kernel(label_probabilities VARIANT wide TYPES float64 ON avx2 avx512 ${gpu} SET lanes=8 tile=4)
kernel(gather_rows TYPES uint8 ON baseline ${gpu})

# Every target has these in float64, which serves wherever a float32 row is missing or overflows. A narrow variant has
# `tile` rows in the lanes.
generator(kl kl_sums kl_normalizers kl_logit_sums kl_gradient)
foreach(name kl_sums kl_normalizers kl_logit_sums kl_gradient)
  set(fetch ahead=0)
  if(name MATCHES "kl_sums|kl_normalizers")
    set(fetch ahead=2048)
  endif()
  kernel(${name} TYPES float64 ON baseline SET lanes=4 ${fetch})
  kernel(${name} TYPES float64 ON avx2 SET lanes=8 ${fetch})
  kernel(${name} TYPES float64 ON ${gpu} SET lanes=64)
  kernel(${name} TYPES float32 ON avx2 SET lanes=16 ${fetch})
  kernel(${name} TYPES float32 ON avx512 SET lanes=32 ${fetch})
endforeach()
kernel(kl_sums TYPES float32 ON baseline SET lanes=8 ahead=2048)
kernel(kl_sums TYPES float32 ON ${gpu} SET lanes=64)
kernel(kl_sums TYPES float64 ON avx512 SET lanes=32 ahead=2048)
kernel(kl_sums TYPES float16 bfloat16 ON avx2 SET lanes=16 ahead=2048)
kernel(kl_sums TYPES float16 bfloat16 ON avx512 SET lanes=32 ahead=2048)
kernel(kl_sums VARIANT narrow TYPES float32 ON avx2 SET lanes=1 tile=8 unrolled=4 ahead=2048)
kernel(kl_sums VARIANT narrow TYPES float32 ON avx512 SET lanes=1 tile=16 unrolled=4 ahead=2048)
kernel(kl_normalizers VARIANT narrow TYPES float32 ON avx2 SET lanes=1 tile=8 unrolled=3 ahead=2048)
kernel(kl_logit_sums VARIANT narrow TYPES float32 ON avx2 SET lanes=1 tile=8 unrolled=3)

generator(colors color_points nearest_color color_sums diffuse_errors)
kernel(color_points VARIANT rgb TYPES uint32 ON baseline avx2 ${gpu} SET lab=false)
kernel(color_points VARIANT lab TYPES uint32 ON baseline avx2 ${gpu} SET lab=true)
kernel(nearest_color TYPES float32 ON baseline GROUP colors SET tile=4)
kernel(nearest_color TYPES float32 ON avx2 GROUP colors SET tile=8)
kernel(nearest_color TYPES float32 ON avx512 GROUP colors SET tile=32)
kernel(nearest_color TYPES float32 ON ${gpu} GROUP colors SET tile=1)
kernel(color_sums TYPES float32 ON baseline ${gpu})
# Each step of the diffusion waits for the one before, and is too small for a GPU.
kernel(diffuse_errors TYPES int64 ON baseline SET tile=8)
kernel(diffuse_errors TYPES int64 ON avx2 SET tile=16)
kernel(diffuse_errors TYPES int64 ON avx512 SET tile=32)

# A group of `tile` queries shares a list of candidates, which comes in panels. A call finds `slots` neighbours.
# Keys are compared as `key`, which is whichever the target has a minimum and a maximum for.
generator(shortest shortest_distances)
set(shape tile=8 panel=4 slots=12)
kernel(shortest_distances TYPES float64 ON baseline avx2 SET ${shape} key=float64)
kernel(shortest_distances TYPES float64 ON avx512 ${gpu} SET ${shape} key=int64)

# The host walks the R-tree, and reads the scores of a base against itself.
generator(neighbors node_distances column_minima)
kernel(node_distances VARIANT leaves TYPES float32 float64 ON ${cpu} SET boxes=false fanout=16)
kernel(node_distances VARIANT boxes TYPES float32 float64 ON ${cpu} SET boxes=true fanout=16)
kernel(column_minima TYPES float32 ON ${cpu})

generator(weigh weighted_means weighted_votes)
kernel(weighted_means TYPES float64 ON ${all} SET tile=8)
kernel(weighted_votes TYPES float64 ON ${all} SET tile=8)
