import { sha256 } from "../vendor/sha256.js";

const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export const freshId = () => hex(crypto.getRandomValues(new Uint8Array(16)));

/** Takes bytes piece by piece, and gives their digest as the API spells it. */
export class Digest {
  #hash = sha256.create();

  add(bytes) {
    this.#hash.update(bytes);
    return this;
  }

  finish() {
    return `sha256:${hex(this.#hash.digest())}`;
  }
}

export const digestOf = (text) => new Digest().add(new TextEncoder().encode(text)).finish();
