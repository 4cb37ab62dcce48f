# Turns the lines "card/JOB/SIDE/SHAPE.. TIME us" and "sweep/GROUP/SCHEDULE/SHAPE.. TIME us" into the report's tables.
# Of several timings of one thing, the best counts. Set `judged` to 1 where the target for Lloyd's iterations applies.

function seconds(key) { return key in best ? sprintf("%.4f", best[key] / 1e6) : "not run" }
function ratio(key, ours) { return key in best && ours in best ? sprintf("%.2f", best[key] / best[ours]) : "" }

$3 == "us" && $1 ~ /^(card|sweep)\// && $1 !~ /_(mean|median|stddev|cv)$/ {
  split($1, part, "/")
  key = part[2] "/" part[3]
  if (part[1] == "sweep" && !(key in best)) schedules[++schedule_count] = key
  if (!(key in best) || $2 + 0 < best[key]) best[key] = $2 + 0
}

END {
  print "| job | device, s | CPU, s | PyTorch float32, s | over ours | PyTorch float16, s | over ours |"
  print "|---|---|---|---|---|---|---|"
  job_count = split("fit lloyd top10 kl", jobs, " ")
  for (i = 1; i <= job_count; ++i) {
    ours = jobs[i] "/device"
    full = jobs[i] "/torch-float32"
    half = jobs[i] "/torch-float16"
    print "| " jobs[i] " | " seconds(ours) " | " seconds(jobs[i] "/cpu") " | " seconds(full) " | " ratio(full, ours) " | " \
          seconds(half) " | " ratio(half, ours) " |"
  }
  gain = ratio("lloyd/torch-float32", "lloyd/device")
  print "\nThe target, 25 iterations at 3 times the speed of PyTorch's float32 loop with the CPU's labels: " \
        (!judged || gain == "" ? "not judged" : gain + 0 >= 3 ? "holds" : "missed") "."

  print "\n| group | schedule | s | over the default |\n|---|---|---|---|"
  for (i = 1; i <= schedule_count; ++i) {
    split(schedules[i], part, "/")
    print "| " part[1] " | " part[2] " | " seconds(schedules[i]) " | " ratio(schedules[i], part[1] "/default") " |"
  }
}
