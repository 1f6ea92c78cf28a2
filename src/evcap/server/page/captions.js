// The Captions view: photos come in by drop, paste or choice, and captions go out.
import * as album from "./album.js";
import { makeCard } from "./card.js";
import { ask } from "./dialogs.js";
import { $, counted } from "./dom.js";
import { copy, download } from "./output.js";

const cards = new Map();

function showCard(photo) {
  const place = album.photos.indexOf(photo);
  if (place < 0) {
    cards.get(photo)?.card.remove();
    cards.delete(photo);
    return;
  }
  if (!cards.has(photo)) {
    cards.set(photo, makeCard(photo));
    $("#cards").insertBefore(cards.get(photo).card, $("#cards").children[place] ?? null);
  }
  cards.get(photo).update();
}

export function show() {
  const { photos } = album;
  const [waiting, failed] = [photos.filter(album.isWaiting).length, photos.filter((photo) => photo.error).length];
  const parts = [counted(photos.length, "photo"), waiting && `${waiting} to go`, failed && `${failed} failed`];
  const progress = photos.length ? parts.filter(Boolean).join(" · ") : "A sentence for each of your photos.";
  if ($("#progress").textContent !== progress) $("#progress").textContent = progress;
  $("#captions-view").classList.toggle("filled", photos.length > 0);
  $("#album-actions").hidden = !photos.length;
}

function take(files) {
  if (!files.length) return;
  location.hash = "captions";
  album.add([...files]);
}

album.onChange((photo) => {
  showCard(photo);
  show();
});

$("#files").onchange = ({ target }) => {
  take(target.files);
  target.value = "";
};
document.onpaste = ({ target, clipboardData }) => {
  // Word processors put a picture of copied text beside the text.
  const typing = target.matches?.("textarea, input:not([type=file])") && clipboardData.getData("text/plain");
  if (!typing) take(clipboardData.files);
};
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length) event.preventDefault();
  take(event.dataTransfer.files);
};

$("#copy-all").onclick = () => copy(album.captioned().map(album.textOf).join("\n"));
$("#download-all").onclick = () => {
  const line = (photo) =>
    photo.result || photo.edit
      ? { ...photo.result, file: photo.file.name, caption: album.textOf(photo) }
      : { file: photo.file.name, error: photo.error ?? "not captioned yet" };
  download("captions.jsonl", album.photos.map((photo) => `${JSON.stringify(line(photo))}\n`).join(""));
};
$("#clear").onclick = () => {
  const detail = "Your edits go too. Taught names, ratings and your own files stay.";
  const title = `Clear ${counted(album.photos.length, "photo")} from the page?`;
  return ask({ title, detail, verb: "Clear" }, () => [...album.photos].forEach(album.remove));
};
