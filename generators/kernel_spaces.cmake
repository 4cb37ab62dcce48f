# What ./dev autotune tries for each group of kernel_table.cmake. It leaves out what breaks a rule of kernel_rules.cmake.
# Parameters that share a string compete for the same registers, so all their combinations are tried.

space(products differences int16_narrow int16_wide fused TRY "tile=4,8,16,32,64 panel=1,2,4,8")
space(center_floats center_bytes neighbor_floats neighbor_bytes TRY "tile=2,4,6,8,12 panel=8,16,32,64" "block=48,96,192")
space(difference_matrix product_matrix TRY "tile=2,4,6 panel=4,8,16,32")
space(seeding listed colors TRY "tile=4,8,16,32,64")
space(columns TRY "unrolled=0,8,16 width=4,8,16")
space(converting centering quantizing quantizing_int16 pair_bounds distances argmin sums moves bundles scan_totals scan_sums
      TRY "width=4,8,16,32")
