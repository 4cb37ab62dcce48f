# A group of `tile` queries shares a list of candidates, which comes in panels. A call finds `slots` neighbours.
# Keys are compared as `key`, which is whichever the target has a minimum and a maximum for.
generator(shortest shortest_distances)
set(shape tile=8 panel=4 slots=12)
kernel(shortest_distances TYPES float64 ON baseline avx2 SET ${shape} key=float64)
kernel(shortest_distances TYPES float64 ON avx512 ${gpu} SET ${shape} key=int64)

generator(weigh weighted_means weighted_votes)
kernel(weighted_means TYPES float64 ON ${all} SET tile=8)
kernel(weighted_votes TYPES float64 ON ${all} SET tile=8)
