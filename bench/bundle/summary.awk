# Turns the steps' output into the report's tables. It reads these lines, and of several timings the best counts:
#   kmeans/SET/K/SIDE TIME us [COUNT iterations]      job/JOB/SET/SIDE TIME us SHARE      note: ..
#   kmeans/SET/K/SIDE COUNT of ROWS labels differ     sweep/GROUP/SCHEDULE/.. TIME us     not run: ..
# `sets` and `ks` list what k-means should have run on.
# Set `judged` to 1 where the targets for its speed apply.

function seconds(key) { return key in failed ? "FAILED" : key in best ? sprintf("%.4f", best[key] / 1e6) : "not run" }
function ratio(key, ours) { return key in best && ours in best ? sprintf("%.2f", best[key] / best[ours]) : "" }

# Whether the time of `key` over ours is from `least` to `most`.
function verdict(key, ours, least, most,    share) {
  if ((key in failed) || (ours in failed)) return "FAILED"
  if (!(key in best && ours in best)) return "not run"
  if (!judged || (ours in cut_short) || (key in cut_short)) return ratio(key, ours) ", not judged"
  share = best[key] / best[ours]
  return ratio(key, ours) (share >= least && share <= most ? ", holds" : ", MISSED")
}

function peer(at, side, least) {
  return verdict(at side, at "nearkit", least, 1e9) ((at side) in agreeing ? " (" agreeing[at side] ")" : "")
}

function print_targets(set, k,    at, ours, fastest, missing, i, key) {
  at = "kmeans/" set "/" k "/"
  ours = at "nearkit"
  for (i = 1; i <= side_count; ++i) {
    if (sides[i] !~ /^flashlib/) continue
    key = at sides[i]
    if (!(key in best)) missing = missing (missing ? ", " : "") sides[i]
    else if (!fastest || best[key] < best[fastest]) fastest = key
  }
  print "| " set " | " k " | " verdict(fastest, ours, 1, 1e9) \
        (fastest && missing ? " (without " missing ")" : "") " | " \
        verdict(at "torch-float32", ours, 5, 1e9) " | " verdict(at "nearkit-seeding", ours, 0, 3) " |"
}

function print_sides(set, k,    at, i, key) {
  at = "kmeans/" set "/" k "/"
  for (i = 1; i <= side_count; ++i) {
    key = at sides[i]
    print "| " set " | " k " | " sides[i] " | " seconds(key) \
          (key in cut_short ? " for " cut_short[key] " iterations" : "") \
          " | " ratio(key, at "nearkit") " | " differing[key] " |"
  }
}

/^(note|not run): / && !noted[$0]++ { sub(/^note: /, ""); notes = notes "\n- " $0 }

$1 ~ /^kmeans\// && $3 == "of" { differing[$1] = $2 " of " $4 }
$1 ~ /^kmeans\// && $5 == "iterations" && $4 != 20 { cut_short[$1] = $4 }
$1 ~ /^card\/(lloyd|fit)\// && $2 == "ERROR" {
  split($1, part, "/")
  failed["kmeans/" part[4] "/" part[5] "/nearkit" (part[2] == "fit" ? "-seeding" : "")] = 1
}

$3 == "us" && $1 ~ /^(kmeans|job|sweep)\// && $1 !~ /_(mean|median|stddev|cv)$/ {
  split($1, part, "/")
  key = part[1] != "sweep" ? $1 : part[2] "/" part[3]
  if (part[1] == "job") agreeing[key] = $4
  if (part[1] == "sweep" && !(key in best)) schedules[++schedule_count] = key
  if (!(key in best) || $2 + 0 < best[key]) best[key] = $2 + 0
}

END {
  set_count = split(sets, set_names, " ")
  k_count = split(ks, k_values, " ")
  side_count = split("nearkit nearkit-seeding flashlib flashlib-autotuned flashlib-cutedsl flash-kmeans " \
                     "flash-kmeans-autotuned torch-float32 torch-float16", sides, " ")

  print "## k-means\n\nEach figure is a time over that of nearkit's 20 iterations, on rows that are on the device.\n"
  print "| rows | k | flashlib's best in float16: at least 1 | PyTorch in float32: at least 5 | " \
        "nearkit's seeding: at most 3 |"
  print "|---|---|---|---|---|"
  for (s = 1; s <= set_count; ++s) for (j = 1; j <= k_count; ++j) print_targets(set_names[s], k_values[j])

  print "\nAll sides start from the first k rows. nearkit's time also holds a 21st labelling and the download of"
  print "the result. Each side labels the rows by its own last centers. A peer's labels are compared with float64 in"
  print "PyTorch, and nearkit's with its exact `assign` on the CPU, for large k on the first rows only.\n"
  print "| rows | k | side | s | over ours | labels that differ from float64's |\n|---|---|---|---|---|---|"
  for (s = 1; s <= set_count; ++s) for (j = 1; j <= k_count; ++j) print_sides(set_names[s], k_values[j])
  print notes

  print "\n## The other jobs, on arrays that are on the device\n"
  print "Each peer has its time over ours, and in brackets the share of its results that are ours."
  print "PyTorch makes a twentieth of the graph, and its time is multiplied by 20.\n"
  print "| job | nearkit, s | PyTorch in float32 | at least | flashlib in float16: at least 1 |\n|---|---|---|---|---|"
  job_count = split("top10/sift top10/sentences graph/sentences kl/logits", jobs, " ")
  for (i = 1; i <= job_count; ++i) {
    at = "job/" jobs[i] "/"
    least = jobs[i] ~ /^kl/ ? 2 : 5
    print "| " jobs[i] " | " seconds(at "nearkit") " | " peer(at, "torch-float32", least) " | " least " | " \
          (jobs[i] ~ /^top10/ ? peer(at, "flashlib", 1) : "") " |"
  }

  print "\n## Schedules\n\n| group | schedule | s | over the default |\n|---|---|---|---|"
  for (i = 1; i <= schedule_count; ++i) {
    split(schedules[i], part, "/")
    print "| " part[1] " | " part[2] " | " seconds(schedules[i]) " | " ratio(schedules[i], part[1] "/default") " |"
  }
}
