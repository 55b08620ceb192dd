// Reads the data that document.py put in the page. numbers.py says what is in it.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  float32: Float32Array,
};

async function unpack() {
  const text = atob(document.getElementById("arrays").textContent);
  const packed = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  return JSON.parse(document.getElementById("index").textContent, (_, value) =>
    value?.dtype ? new ARRAY_TYPES[value.dtype](buffer, value.offset, value.length) : value,
  );
}

const jpegBlob = (file) => new Blob([file], { type: "image/jpeg" });

const data = await unpack();

// The pictures "after" are the files themselves, as the browser shows them.
const files = [data.whole ?? [], ...Object.values(data.samplings).map((s) => s.stops)].flat();
await Promise.all(files.map(async (f) => (f.bitmap = await createImageBitmap(jpegBlob(f.file)))));
