// UTF-8, which QuickJS has no call for. Its built-in functions are far faster than a loop over the
// bytes, so the work goes through them.

const CHUNK_BYTES = 16384;
const HIGH_BITS = 0x80808080 | 0;
const SEQUENCE =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{1,2}|[\xf0-\xf4][\x80-\xbf]{1,3}|[\x80-\xff]/g;

/** Encodes text as UTF-8. @param {string} string */
export function encode(string = "") {
  const binary = unescape(encodeURIComponent(String(string).toWellFormed()));
  // Node 20, which runs the tests, has no Base64 methods on arrays.
  if (!Uint8Array.fromBase64) return Uint8Array.from(binary, (byte) => byte.charCodeAt(0));
  return Uint8Array.fromBase64(btoa(binary));
}

/** Decodes UTF-8, with U+FFFD for bytes that are not. @param {Uint8Array | ArrayBuffer} input */
export function decode(input = new Uint8Array()) {
  const bytes = input instanceof ArrayBuffer ? new Uint8Array(input) : input;
  if (!(bytes instanceof Uint8Array)) throw new TypeError("only bytes can be decoded");
  const parts = [];
  for (let start = 0, end; start < bytes.length; start = end) {
    end = start + CHUNK_BYTES;
    // Never part a character from its continuation bytes.
    for (let extra = 0; extra < 3 && (bytes[end] & 0xc0) === 0x80; extra++) end++;
    parts.push(decodeChunk(bytes.subarray(start, end)));
  }
  return parts.join("");
}

/**
 * Decoding is slow and ASCII needs none, so this looks for the rest, 16 bytes at a time.
 * @param {Uint8Array} bytes
 */
function decodeChunk(bytes) {
  const binary = bytes.toBase64 ? atob(bytes.toBase64()) : String.fromCharCode(...bytes);
  const words = new Int32Array(Math.ceil(bytes.length / 16) * 4);
  new Uint8Array(words.buffer).set(bytes);

  let text = "";
  let done = 0;
  for (let at = 0, end = words.length; at < end; at += 4) {
    const start = at;
    while (at < end && (words[at] | words[at + 1] | words[at + 2] | words[at + 3]) & HIGH_BITS) {
      at += 4;
    }
    if (at === start) continue;
    text += binary.slice(done, start * 4) + decodeBinary(binary.slice(start * 4, at * 4));
    done = at * 4;
  }
  return text + binary.slice(done);
}

/** @param {string} binary One character a byte. */
function decodeBinary(binary) {
  return strictUtf8(binary) ?? binary.replace(SEQUENCE, (bad) => strictUtf8(bad) ?? "\ufffd");
}

/** @param {string} binary */
function strictUtf8(binary) {
  try {
    return decodeURIComponent(escape(binary));
  } catch {
    return null;
  }
}
