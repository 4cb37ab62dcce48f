# The one table of kernel x element type x variant x target. The build, the dispatcher, the tests and the
# benchmarks all read it. cmake/Kernels.cmake explains the three kinds of row.

# Targets, from the plainest to the fastest. NEEDS lists all that the compiler may emit for the processor
# model behind each target string, and not just what the schedules ask for.
set(baseline x86-64-linux)
set(avx2 ${baseline}-sse41-avx-f16c-fma-avx2)
set(avx512 ${avx2}-avx512-avx512_skylake)
set(zen4 ${avx512}-avx512_cannonlake-avx512_zen4)
set(vnni_needs avx512vnni avx512ifma avx512vbmi avx512vbmi2 avx512bitalg avx512vpopcntdq avx512bf16 gfni)

target(baseline HALIDE ${baseline} DESCRIPTION "any x86-64 processor")
target(avx2 HALIDE ${avx2} EXTENDS baseline DESCRIPTION "AVX2 and FMA"
       NEEDS sse4.2 popcnt avx avx2 fma f16c bmi bmi2 lzcnt movbe)
target(avx512 HALIDE ${avx512} EXTENDS avx2 DESCRIPTION "AVX-512"
       NEEDS avx512f avx512cd avx512vl avx512bw avx512dq)
target(avx512-vnni-intel HALIDE ${zen4}-avxvnni-avx512_sapphirerapids EXTENDS avx512
       DESCRIPTION "AVX-512 with 8-bit dot products, from Sapphire Rapids on" NEEDS ${vnni_needs} avxvnni avx512fp16)
target(avx512-vnni-amd HALIDE ${zen4} EXTENDS avx512
       DESCRIPTION "AVX-512 with 8-bit dot products, from Zen 4 on" NEEDS ${vnni_needs} sse4a)

# A driver compiles these for its own device. Capability 6.1 is the first with 8-bit dot products.
target(opencl HALIDE ${baseline}-opencl-cl_doubles-cl_atomics64 GPU DESCRIPTION "OpenCL")
target(cuda HALIDE ${baseline}-cuda-cuda_capability_61 GPU DESCRIPTION "CUDA")

set(gpu opencl cuda)
set(all baseline avx2 avx512 ${gpu})
set(vnni avx512-vnni-intel avx512-vnni-amd)
set(any_type uint8 float32 float64)

generator(range value_range)
kernel(value_range TYPES float32 float64 ON ${all})

# Rows of up to `unrolled` columns are transposed with shuffles, wider ones an element at a time.
generator(prepare to_columns center_rows quantize_rows)
kernel(to_columns VARIANT float32 TYPES ${any_type} ON baseline ${gpu} SET unrolled=0)
kernel(to_columns VARIANT float32 TYPES ${any_type} ON avx2 SET unrolled=8)
kernel(to_columns VARIANT float32 TYPES ${any_type} ON avx512 SET unrolled=16)
kernel(to_columns VARIANT float64 TYPES float64 ON baseline avx2 ${gpu} SET result=float64 unrolled=0)
kernel(to_columns VARIANT float64 TYPES float64 ON avx512 SET result=float64 unrolled=8)
kernel(center_rows TYPES ${any_type} ON ${all})
kernel(quantize_rows TYPES float32 ON ${all})

# A tile is `tile` rows by `panel` centers, and its sums stay in registers. On a GPU, a narrow tile belongs to a
# thread and a wide one to a block.
generator(narrow nearest_narrow lower_bounds_narrow)
generator(wide nearest_wide lower_bounds_wide scores_wide)
foreach(name nearest lower_bounds)
  foreach(form products differences)
    kernel(${name}_narrow VARIANT ${form} TYPES float32 ON baseline SET form=${form} tile=8 panel=4)
    kernel(${name}_narrow VARIANT ${form} TYPES float32 ON avx2 SET form=${form} tile=16 panel=4)
    kernel(${name}_narrow VARIANT ${form} TYPES float32 ON ${gpu} SET form=${form} tile=4 panel=4)
  endforeach()
  kernel(${name}_narrow VARIANT products TYPES float32 ON avx512 SET form=products tile=32 panel=4)
  kernel(${name}_narrow VARIANT differences TYPES float32 ON avx512 SET form=differences tile=32 panel=8)
endforeach()

# One instruction multiplies `depth` columns. The slim variant serves when there are few centers.
foreach(name nearest lower_bounds scores)
  kernel(${name}_wide TYPES float32 ON baseline SET tile=4 panel=8 depth=1)
  kernel(${name}_wide TYPES float32 ON avx2 SET tile=6 panel=16 depth=1)
  kernel(${name}_wide TYPES float32 ON avx512 SET tile=8 panel=32 depth=1)
  kernel(${name}_wide TYPES uint8 ON baseline SET tile=4 panel=8 depth=2)
  kernel(${name}_wide TYPES uint8 ON avx2 SET tile=4 panel=16 depth=2)
  kernel(${name}_wide TYPES uint8 ON avx512 SET tile=8 panel=32 depth=2)
  kernel(${name}_wide TYPES uint8 ON ${vnni} SET tile=8 panel=32 depth=4)
  kernel(${name}_wide TYPES float32 ON ${gpu} SET tile=32 panel=64 depth=1)
  kernel(${name}_wide TYPES uint8 ON ${gpu} SET tile=32 panel=64 depth=4)
endforeach()
foreach(name nearest lower_bounds)
  kernel(${name}_wide VARIANT slim TYPES float32 ON avx512 SET tile=8 panel=16 depth=1)
  kernel(${name}_wide VARIANT slim TYPES uint8 ON avx512 SET tile=8 panel=16 depth=2)
  kernel(${name}_wide VARIANT slim TYPES uint8 ON ${vnni} SET tile=8 panel=16 depth=4)
endforeach()

generator(bounds loosen_bounds)
kernel(loosen_bounds TYPES float32 ON ${all})

# `lanes` is part of the definition of a distance, and not a tuning choice.
generator(distances squared_distances cosine_distances dot_products unit_rows)
kernel(squared_distances VARIANT narrow TYPES ${any_type} ON ${all} SET lanes=1)
kernel(squared_distances VARIANT wide TYPES ${any_type} ON ${all} SET lanes=8)
kernel(cosine_distances VARIANT narrow TYPES float32 float64 ON ${all} SET lanes=1)
kernel(cosine_distances VARIANT wide TYPES float32 float64 ON ${all} SET lanes=8)
kernel(dot_products VARIANT narrow TYPES float32 float64 ON ${all} SET lanes=1)
kernel(dot_products VARIANT wide TYPES float32 float64 ON ${all} SET lanes=8)
kernel(unit_rows TYPES float32 float64 ON ${all})

# The sums of `tile` rows by `panel` centers stay in registers.
generator(matrix difference_matrix product_matrix)
foreach(name difference_matrix product_matrix)
  foreach(order "narrow;lanes=1" "wide;lanes=8")
    list(POP_FRONT order variant)
    kernel(${name} VARIANT ${variant} TYPES float64 ON baseline ${gpu} SET ${order} tile=4 panel=4)
    kernel(${name} VARIANT ${variant} TYPES float64 ON avx2 SET ${order} tile=4 panel=8)
    kernel(${name} VARIANT ${variant} TYPES float64 ON avx512 SET ${order} tile=4 panel=32)
  endforeach()
endforeach()

generator(seeding seed_update seed_update_rows)
kernel(seed_update TYPES float32 float64 ON baseline SET tile=8)
kernel(seed_update TYPES float32 float64 ON avx2 SET tile=32)
kernel(seed_update TYPES float32 float64 ON avx512 ${gpu} SET tile=64)
kernel(seed_update_rows VARIANT narrow TYPES ${any_type} ON baseline ${gpu} SET lanes=1)
kernel(seed_update_rows VARIANT wide TYPES ${any_type} ON baseline ${gpu} SET lanes=8)

# These keep lists of rows on a device. No CPU path is hot enough in them to need more than the baseline.
generator(lists list_rows gather scatter sequence)
kernel(list_rows TYPES int32 float32 float64 ON baseline ${gpu})
kernel(gather TYPES int32 float64 ON baseline ${gpu})
kernel(scatter TYPES int32 ON baseline ${gpu})
kernel(sequence TYPES int32 int64 float64 ON baseline ${gpu})

generator(scan scan_totals scan_sums)
kernel(scan_totals TYPES int64 float64 ON ${all})
kernel(scan_sums TYPES int64 float64 ON ${all})

generator(sums aggregate score quotients)
kernel(aggregate TYPES ${any_type} ON ${all})
kernel(aggregate VARIANT weighted TYPES ${any_type} ON ${all} SET weighted=true)
kernel(score TYPES float64 ON ${all})
kernel(score VARIANT weighted TYPES float64 ON ${all} SET weighted=true)
kernel(quotients TYPES int64 ON ${all})

generator(fused assign_aggregate)
kernel(assign_aggregate TYPES float32 ON baseline SET tile=8 panel=4)
kernel(assign_aggregate TYPES float32 ON avx2 SET tile=16 panel=4)
kernel(assign_aggregate TYPES float32 ON avx512 SET tile=32 panel=4)
kernel(assign_aggregate TYPES float32 ON ${gpu} SET tile=4 panel=4)
