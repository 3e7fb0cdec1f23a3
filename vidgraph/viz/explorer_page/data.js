// The data that explorer.py packed, and the way numbers are shown.

const ARRAYS = { u1: Uint8Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };
const element = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const pipe = (bytes, stream) => new Response(new Blob([bytes]).stream().pipeThrough(stream)).arrayBuffer();

async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (value.type && value.data !== undefined) {
    const bytes = Uint8Array.from(atob(value.data), (c) => c.charCodeAt(0));
    return new ARRAYS[value.type](await pipe(bytes, new DecompressionStream("deflate")));
  }
  for (const key of Object.keys(value)) value[key] = await unpack(value[key]);
  return value;
}

const data = await unpack(JSON.parse(element("data").textContent));
const { frameOf, edges, lengths } = data;
const NONE = -1; // No node, or no edge.
const N_FRAMES = data.frameNumbers.length;

// A frame's picture is part of the page, or else it comes from the server when first wanted.
const pictures = [];
function loadPicture(frame) {
  pictures[frame] ??= Object.assign(new Image(), { src: data.frames[frame] });
  return pictures[frame].decode().catch(() => delete pictures[frame]);
}

// A frame is stored as runs of equal pixels, row after row, at the video's size.
function decode({ values, lengths }) {
  const image = new Int32Array(data.width * data.height);
  for (let run = 0, at = 0; run < values.length; at += lengths[run++]) image.fill(values[run], at, at + lengths[run]);
  return image;
}

function encode(image) {
  const runs = { values: [], lengths: [] };
  image.forEach((value, p) => {
    if (p && value === image[p - 1]) runs.lengths[runs.lengths.length - 1]++;
    else runs.values.push(value), runs.lengths.push(1);
  });
  return runs;
}

// A frame's segments, with 0 for none. They follow the nodes, unless the result has finer outlines.
function segmentRuns(level, frame) {
  const { values, lengths } = data.nodeRuns[frame];
  return level.runs?.[frame] ?? { values: values.map((node) => level.segments[node] ?? 0), lengths };
}

for (const level of data.methods.flatMap(({ levels }) => levels ?? [])) {
  const colors = new Map(Array.from(level.ids, (id, i) => [id, level.colors[i]]));
  level.colorOf = (segment) => colors.get(segment);
}

function format(x) {
  if (!Number.isFinite(x)) return x === Infinity ? "∞" : "–";
  return x.toLocaleString("en", Math.abs(x) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });
}
const counted = (n, noun) => `${format(n)} ${noun}${n === 1 ? "" : "s"}`;
const frameName = (frame) => String(data.frameNumbers[frame]);
const frameSpan = (first, last) => (first === last ? `frame ${frameName(first)}` : `frames ${frameName(first)} to ${frameName(last)}`);
