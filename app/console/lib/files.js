import { mutate, query, request } from "./api.js";
import { Digest, freshId } from "./digest.js";
import { pause } from "./live.js";

export const LARGEST_DOWNLOAD = 32_000_000;
const PART_BYTES = 2 ** 20; // a slow line still sends one before a request times out
const MOST_TRIES = 4;

const READ = `query ($id: ID!, $offset: Long) {
  fileRead(id: $id, offset: $offset, length: 65536) { text data nextOffset }
}`;

function decode(data) {
  const binary = atob(data.replaceAll("-", "+").replaceAll("_", "/"));
  return Uint8Array.from(binary, (character) => character.charCodeAt(0));
}

/** The caller picks the type: one that a sender chose could make a page of this origin. */
export async function readFile(id, type = "application/octet-stream") {
  const parts = [];
  for (let offset = 0; offset !== null;) {
    const { fileRead } = await query(READ, { id, offset });
    parts.push(fileRead.text ?? decode(fileRead.data ?? ""));
    offset = fileRead.nextOffset;
  }
  return new Blob(parts, { type });
}

export async function download(file) {
  const url = URL.createObjectURL(await readFile(file.id));
  Object.assign(document.createElement("a"), { href: url, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** Every step of a transfer can be repeated without harm. */
async function persist(step) {
  for (let tries = 1; ; tries++) {
    try {
      return await step();
    } catch (error) {
      if (!error.unsure || tries === MOST_TRIES) throw error;
      await pause(500 * tries);
    }
  }
}

function transfer(field, input, selection) {
  const id = freshId();
  return persist(() => mutate(field, input, selection, id));
}

/** Upload a file and give its id. `goOn(share)` hears of the progress, and says whether to go on. */
export async function upload(file, goOn) {
  const { name, size } = file;
  const opening = { direction: "UPLOAD", name, size, mediaType: file.type || null };
  const { transferId } = await transfer("transferOpen", opening, "transferId");
  const digest = new Digest();
  for (let offset = 0; offset < size; offset += PART_BYTES) {
    if (!goOn(offset / size))
      return void (await transfer("transferCancel", { transferId }, "state"));
    const part = new Uint8Array(await file.slice(offset, offset + PART_BYTES).arrayBuffer());
    digest.add(part);
    await persist(() => request("PUT", `/-/transfer/${transferId}/${offset}`, part));
  }
  const whole = { transferId, finalSize: size, finalDigest: digest.finish() };
  return (await transfer("transferSeal", whole, "file { id }")).file.id;
}
