// node check.mjs kernels.wasm: calls each kernel from JavaScript, and holds it to plain float64 or integer loops.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

// The module has no C library. Memory is handed out in order, and taken back after each call.
let top = 0;
const bytes = () => new Uint8Array(wasm.memory.buffer);
function malloc(size) {
  const at = (top + 63) & -64;
  top = at + size;
  if (top > bytes().length) wasm.memory.grow(Math.ceil(size / 65536) + 1);
  return at;
}
let printed = "";
const libc = {
  malloc,
  free() {},
  memcpy: (to, from, size) => (bytes().copyWithin(to, from, from + size), to),
  strlen: (text) => bytes().indexOf(0, text) - text,
  write: (_, text, size) => ((printed += Buffer.from(bytes().slice(text, text + size))), size),
  __cxa_atexit() {},
  abort() {
    throw new Error(printed);
  },
};
// The other imports are for tracing and the like, which these kernels never reach.
const env = new Proxy(libc, { get: (known, name) => known[name] ?? (() => assert.fail(`${name} was called`)) });
const wasm = (await WebAssembly.instantiate(readFileSync(process.argv[2]), { env })).instance.exports;

// Copies an array in, as a halide_buffer_t. The extents go innermost first.
function buffer(array, extents) {
  const data = malloc(array.byteLength), dims = malloc(16 * extents.length), at = malloc(40);
  bytes().set(new Uint8Array(array.buffer), data);
  const words = new Int32Array(wasm.memory.buffer);
  extents.forEach((extent, d) => words.set([0, extent, d === 0 ? 1 : extents[0], 0], dims / 4 + 4 * d));
  const name = array.constructor.name, code = name.startsWith("Float") ? 2 : name.startsWith("Uint") ? 1 : 0;
  const type = code | (array.BYTES_PER_ELEMENT << 11) | (1 << 16);
  words.set([0, 0, 0, data, 0, 0, type, extents.length, dims, 0], at / 4);
  return { at, copyBack: () => new Uint8Array(array.buffer).set(bytes().subarray(data, data + array.byteLength)) };
}

// An argument is a number, or [array, ...extents].
function call(name, ...args) {
  top = wasm.__heap_base.value;
  const made = args.map((arg) => (Array.isArray(arg) ? buffer(arg[0], arg.slice(1)) : { at: arg }));
  assert.equal(wasm[name](...made.map(({ at }) => at)), 0);
  for (const one of made) one.copyBack?.();
}

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const arrays = { uint8: Uint8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
// Coarse values tie often.
function values(type, count, coarse = false) {
  const one = () => (coarse ? Math.floor(3 * random()) : type === "uint8" ? 256 * random() : 2e3 * random() - 1e3);
  return arrays[type].from({ length: count }, one);
}

function checkArgmin(type, count, cols, k, coarse) {
  const rows = values(type, count * cols, coarse), centers = values(type, k * cols, coarse);
  const labels = new Int32Array(count), distances = new arrays[type === "uint8" ? "int32" : type](count);
  call(`argmin_${type}`, [rows, cols, count], [centers, cols, k], [labels, count], [distances, count]);
  for (let row = 0; row < count; ++row) {
    const all = Array.from({ length: k }, (_, center) => {
      let sum = 0;
      for (let col = 0; col < cols; ++col) {
        const difference = rows[row * cols + col] - centers[center * cols + col];
        sum += difference * difference;
      }
      return sum;
    });
    const least = Math.min(...all), own = all[labels[row]], error = (cols + 3) * 2 ** -24;
    if (type === "float32" && !coarse) {
      assert(own * (1 - error) <= least * (1 + error) && Math.abs(distances[row] - own) <= own * error);
    } else {
      assert.deepEqual([labels[row], distances[row]], [all.indexOf(least), least]);
    }
  }
}

// A sum is (the blocks before) + ((the segments before, in its block) + (its segment so far)).
function checkScan(type, count) {
  const floats = values("float64", count), zero = type === "int64" ? 0n : 0;
  const input = type === "int64" ? BigInt64Array.from(floats, (x) => BigInt(Math.round(x * 1e11))) : floats;
  const sums = new input.constructor(count);
  call(`scan_${type}`, [input, count], [sums, count]);
  let blocks = zero, segments = zero, within = zero;
  for (let i = 0; i < count; ++i) {
    within += input[i];
    assert.equal(sums[i], blocks + (segments + within));
    if (i % 32 === 31) [segments, within] = [segments + within, zero];
    if (i % 1024 === 1023) [blocks, segments] = [blocks + segments, zero];
  }
}

function checkAggregate(type, count, cols, k) {
  const [Sums, term] = type.startsWith("float") ? [Float64Array, Number] : [BigInt64Array, BigInt];
  const rows = values(type, count * cols), labels = Int32Array.from({ length: count }, () => random() * (k + 3) - 2);
  const sums = new Sums(k * cols).fill(term(7)), counts = new BigInt64Array(k).fill(7n);
  call(`aggregate_${type}`, [rows, cols, count], [labels, count], k, [sums, cols, k], [counts, k]);
  const expected = [new Sums(k * cols), new BigInt64Array(k)];
  labels.forEach((label, row) => {
    if (label < 0 || label >= k) return;
    for (let col = 0; col < cols; ++col) expected[0][label * cols + col] += term(rows[row * cols + col]);
    ++expected[1][label];
  });
  assert.deepEqual([sums, counts], expected);
}

let cases = 0;
for (const count of [1, 7, 16, 33, 1024, 1025, 5000]) {
  for (const [cols, k] of [[1, 1], [3, 64], [4, 17], [9, 5], [130, 3]]) {
    for (const type of ["uint8", "float32", "float64"]) {
      for (const coarse of [false, true]) checkArgmin(type, count, cols, k, coarse), ++cases;
    }
    for (const type of Object.keys(arrays)) checkAggregate(type, count, cols, k), ++cases;
  }
  for (const type of ["int64", "float64"]) checkScan(type, count), ++cases;
}
assert.throws(() => call("scan_float64", [new Float64Array(9), 9], [new Float64Array(8), 8]), /beyond the max/);
console.log(`${cases} cases agree with the oracle`);
