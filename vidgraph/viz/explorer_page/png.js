// An indexed PNG whose values are ids. It is encoded here because a canvas gives only RGBA, to
// which some browsers add noise against fingerprinting.

const PNG_SIGNATURE = [137, 80, 78, 71, 13, 10, 26, 10];
const CRC_POLYNOMIAL = 0xedb88320;
const bigEndian = (n) => [24, 16, 8, 0].map((shift) => (n >>> shift) & 255);

function checksum(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
  }
  return ~crc >>> 0;
}

function pngChunk(type, bytes) {
  const body = [...new TextEncoder().encode(type), ...bytes];
  return Uint8Array.from([...bigEndian(bytes.length), ...body, ...bigEndian(checksum(body))]);
}

async function indexedPng(image) {
  const { width, height } = data;
  const rows = new Uint8Array((width + 1) * height); // Each starts with a 0, for "not filtered".
  image.forEach((id, p) => (rows[p + Math.floor(p / width) + 1] = id));
  const [depth, indexed] = [8, 3];
  const chunks = [
    pngChunk("IHDR", [...bigEndian(width), ...bigEndian(height), depth, indexed, 0, 0, 0]),
    pngChunk("PLTE", data.palette.flat()),
    pngChunk("IDAT", new Uint8Array(await pipe(rows, new CompressionStream("deflate")))),
    pngChunk("IEND", []),
  ];
  return new Blob([Uint8Array.from(PNG_SIGNATURE), ...chunks], { type: "image/png" });
}
