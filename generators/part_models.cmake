# `tile` labels are measured side by side. Narrow rows are summed one column after another, so vectors do not help.
generator(models label_probabilities gather_rows)
kernel(label_probabilities VARIANT narrow TYPES float64 ON baseline ${gpu} SET lanes=1 tile=4)
kernel(label_probabilities VARIANT wide TYPES float64 ON baseline SET lanes=8 tile=2)
kernel(label_probabilities VARIANT wide TYPES float64 ON avx2 avx512 ${gpu} SET lanes=8 tile=4)
kernel(gather_rows TYPES uint8 ON baseline ${gpu})
