/* The container of a .weave recording, as docs/weave-format.md describes it. */

const HEADER_SIZE = 12;
const CHUNK_HEADER_SIZE = 16;
const RECORDS = 1;
const END = 2;

/** Reads unsigned LEB128 numbers, which are exact up to 2^53. */
export class Cursor {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
    this.end = bytes.length;
  }

  /** A field that the record ends before is 0. */
  number() {
    let value = 0;
    for (let scale = 1; this.at < this.end; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (byte < 128) break;
    }
    return value;
  }

  /** @param {number} size */
  take(size) {
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }
}

/** @param {string} text */
function fromBase64(text) {
  const native = /** @type {{fromBase64?: (text: string) => Uint8Array<ArrayBuffer>}} */ (
    /** @type {unknown} */ (Uint8Array)
  );
  if (native.fromBase64) return native.fromBase64(text);
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

/**
 * @param {Uint8Array<ArrayBuffer>} stored
 * @param {number} size
 */
async function inflate(stored, size) {
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  // A failure comes out of the reader too.
  Promise.all([writer.write(stored), writer.close()]).catch(() => {});
  const bytes = new Uint8Array(size);
  const reader = stream.readable.getReader();
  for (let at = 0; ;) {
    const { value } = await reader.read();
    if (!value) return bytes;
    bytes.set(value, at);
    at += value.length;
  }
}

/**
 * @param {string} base64 Of compressed JSON.
 * @returns {Promise<any>}
 */
export function unpackJson(base64) {
  const packed = new Blob([fromBase64(base64)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
}

/**
 * The payloads of the chunks that hold records. Throws if the recording is not whole.
 * @param {string} base64
 * @returns {Promise<Uint8Array[]>}
 */
export function readChunks(base64) {
  const bytes = fromBase64(base64);
  const numbers = new DataView(bytes.buffer);
  const payloads = [];
  for (let at = HEADER_SIZE; numbers.getUint16(at, true) !== END;) {
    const start = at + CHUNK_HEADER_SIZE;
    const end = start + numbers.getUint32(at + 4, true);
    const stored = bytes.subarray(start, end);
    if (numbers.getUint16(at, true) === RECORDS) {
      const isPacked = numbers.getUint16(at + 2, true);
      payloads.push(isPacked ? inflate(stored, numbers.getUint32(at + 8, true)) : stored);
    }
    at = end;
  }
  return Promise.all(payloads);
}
