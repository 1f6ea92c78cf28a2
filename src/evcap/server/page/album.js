// The photos on the page, and keeping their captions true to the memory.
//
// A photo is {id, file, preview, width, height, sha256, result, revision, edit, error}. `result` is the
// server's reply under the memory of `revision`; `edit` is the user's own text, which no reply replaces.
import { call, get } from "./api.js";
import * as shelf from "./shelf.js";

const AT_ONCE = 4; // of a browser's six connections: enough for a batch, with two left for the user

export const photos = [];
export const server = {};
const listeners = [];
const working = new Set();
let urgent;

export const onChange = (listener) => listeners.push(listener);
export const textOf = (photo) => photo.edit ?? photo.result?.caption ?? "";
export const isWaiting = (photo) => !photo.error && photo.revision !== server.revision;
export const captioned = () => photos.filter((photo) => photo.result);

const announce = (photo) => listeners.forEach((listener) => listener(photo));

export async function open() {
  await refresh();
  photos.push(...(await shelf.all()).map((photo) => ({ ...photo, error: null })));
  advance();
}

export function add(files) {
  const now = Date.now();
  for (const [index, file] of files.entries()) {
    const photo = { id: [-now, index, Math.random()], file }; // the newest drop first, in its own order
    photos.splice(index, 0, photo);
    shelf.add(photo);
  }
  return refresh();
}

export function remove(photo) {
  photos.splice(photos.indexOf(photo), 1);
  announce(photo);
  shelf.remove(photo.id);
}

export function change(photo, changes) {
  Object.assign(photo, changes);
  if (!photos.includes(photo)) return;
  announce(photo);
  shelf.update(photo, changes);
}

// Captions again whatever a change in the memory has made stale, starting with `first`.
export async function refresh(first) {
  urgent = first;
  try {
    Object.assign(server, await get("info"));
  } finally {
    advance();
  }
}

function advance() {
  photos.forEach(announce);
  startWork();
}

function startWork() {
  const rank = (photo) => (photo === urgent ? 0 : photo.result ? 2 : 1);
  const waiting = photos.filter((photo) => isWaiting(photo) && !working.has(photo));
  waiting.sort((a, b) => rank(a) - rank(b));
  waiting.slice(0, AT_ONCE - working.size).forEach(caption);
}

async function caption(photo) {
  const [{ revision }, form] = [server, { file: photo.file }];
  working.add(photo);
  try {
    if (!photo.preview) {
      const reply = await call("POST", "preview", { form });
      const [width, height, sha256] = ["Width", "Height", "Sha256"].map((h) => reply.headers.get(`Photo-${h}`));
      change(photo, { preview: await reply.blob(), width: Number(width), height: Number(height), sha256 });
    }
    change(photo, { result: await (await call("POST", "caption", { form })).json(), revision });
  } catch (error) {
    change(photo, { error: error.message });
  }
  working.delete(photo);
  startWork();
}
