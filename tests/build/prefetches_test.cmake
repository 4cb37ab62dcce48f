# A prefetch is placed by a pass that looks for a loop's name, or by a parameter in the table. Losing one changes no
# result and costs up to a third of the speed, so the loop nests are searched for them.
foreach(kernel nearest_int16_narrow_int16 nearest_int16_wide_int16 squared_distances_wide_float32 center_rows_float32
               to_columns_float32_float32 value_range_float32 aggregate_single_float32 aggregate_move_float32
               aggregate_bundle_float32 scan_totals_int64 kl_sums_float32)
  file(STRINGS ${GENERATED}/${kernel}.stmt found REGEX "prefetch\\(")
  if(NOT found)
    message(SEND_ERROR "${kernel} has no prefetch.")
  endif()
endforeach()
