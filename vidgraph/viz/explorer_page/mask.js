// Chosen segments, saved as an indexed PNG whose values are the objects' ids. It is encoded here
// because a canvas gives only RGBA, to which some browsers add noise against fingerprinting.

const PNG_SIGNATURE = [137, 80, 78, 71, 13, 10, 26, 10];
const CRC_POLYNOMIAL = 0xedb88320;
const bigEndian = (n) => [24, 16, 8, 0].map((shift) => (n >>> shift) & 255);
const maskName = () => `mask-${state.frame}.png`;
const objectsHere = () => new Set(state.objectAt?.filter((id, p, all) => id && id !== all[p - 1]));

// The mask of the current frame, at the video's size. Later strokes cover earlier ones.
function maskImage() {
  const image = new Uint8Array(data.width * data.height);
  for (const { level, segment, object } of state.strokes) {
    const { values, lengths } = segmentRuns(level, state.frame);
    for (let run = 0, at = 0; run < values.length; at += lengths[run++]) {
      if (values[run] === segment) image.fill(object, at, at + lengths[run]);
    }
  }
  return image;
}

// Add the segment under the cursor to an object, or take it out if it is in already.
function toggleSegment({ level, segmentAt }, object) {
  state.strokes.push({ level, segment: underCursor(segmentAt), object: underCursor(state.objectAt) === object ? 0 : object });
}

function pngChunk(type, bytes) {
  const body = [...new TextEncoder().encode(type), ...bytes];
  let crc = ~0;
  for (const byte of body) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
  }
  return Uint8Array.from([...bigEndian(bytes.length), ...body, ...bigEndian(~crc)]);
}

async function maskFile() {
  const { width, height } = data;
  const rows = new Uint8Array((width + 1) * height); // Each starts with a 0, for "not filtered".
  maskImage().forEach((object, p) => (rows[p + Math.floor(p / width) + 1] = object));
  const [depth, indexed] = [8, 3];
  const chunks = [
    pngChunk("IHDR", [...bigEndian(width), ...bigEndian(height), depth, indexed, 0, 0, 0]),
    pngChunk("PLTE", data.palette.flat()),
    pngChunk("IDAT", new Uint8Array(await pipe(rows, new CompressionStream("deflate")))),
    pngChunk("IEND", []),
  ];
  return new Blob([Uint8Array.from(PNG_SIGNATURE), ...chunks], { type: "image/png" });
}

async function saveMask() {
  const download = maskName();
  make("a", { download, href: URL.createObjectURL(await maskFile()) }).click();
}

function maskSentences() {
  const count = objectsHere().size;
  if (!count) return [["Choose segments, at any level, to add them to the object. Choose one again to take it out."]];
  return [
    [`The mask has ${counted(count, "object")} in frame ${frameName(state.frame)}. Save it, then run this with the input and the reading options that made this page:`],
    [`vidgraph propagate INPUT --mask ${state.frame} ${maskName()} -o objects.mp4`],
  ];
}
