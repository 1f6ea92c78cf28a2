// One photo, with its caption and names.
import * as album from "./album.js";
import { boxElement, drag } from "./boxes.js";
import { ask } from "./dialogs.js";
import { $, clone, element, showPhoto } from "./dom.js";
import { copy, download } from "./output.js";
import { deny, teach } from "./teach.js";

export function makeCard(photo) {
  const card = clone("#card");
  const part = (selector) => $(selector, card);
  const [frame, text, { name: file }] = [part(".frame"), part("textarea"), photo.file];
  let shownPreview, shownResult;

  card.ariaLabel = part(".file").textContent = part(".file").title = file;
  text.ariaLabel = `Caption of ${file}`;
  part(".remove").ariaLabel = `Remove ${file}`;

  text.oninput = () => album.change(photo, { edit: text.value === photo.result?.caption ? null : text.value });
  part(".revert").onclick = () => {
    text.select();
    document.execCommand("insertText", false, photo.result.caption); // unlike setting the value, this can be undone
  };
  part(".copy").onclick = () => copy(album.textOf(photo));
  part(".save").onclick = () => download(`${file.replace(/\.[^.]*$/, "")}.txt`, `${album.textOf(photo)}\n`);
  part(".teach").onclick = () => teach(photo);
  part(".retry").onclick = () => {
    album.change(photo, { error: null });
    return album.refresh(photo);
  };
  part(".remove").onclick = async () => {
    const question = { title: `Remove ${file}?`, detail: "Your edit of its caption goes with it.", verb: "Remove" };
    if (photo.edit) await ask(question, () => album.remove(photo));
    else album.remove(photo);
    if (!card.isConnected) $("#files").focus({ preventScroll: true });
  };
  frame.onpointerdown = async (event) => {
    if (event.pointerType === "touch" || event.button !== 0 || !album.server.teaches) return; // a finger scrolls
    const box = await drag(event, photo);
    if (box) await teach(photo, box);
  };

  function chip({ name, score }) {
    const onclick = () => {
      part(".teach").focus(); // this button is about to go
      return deny(photo, name);
    };
    const sureness = element("span", { className: "quiet" }, `${Math.round(100 * score)}%`);
    return element("li", {}, element("b", {}, name), sureness, element("button", { onclick }, `Not ${name}`));
  }

  function showResult({ caption, names, retrieved }) {
    part("img").alt = part("q").textContent = caption;
    part(".boxes").replaceChildren(...names.filter((n) => n.box).map((n) => boxElement(n.box, photo, n.name)));
    part(".names").replaceChildren(...names.map(chip));
    part(".retrieved").replaceChildren(element("b", {}, "Retrieved "), retrieved.join(" · "));
  }

  function update() {
    const [{ preview, result, error }, waiting, edited] = [photo, album.isWaiting(photo), photo.edit != null];
    if (preview !== shownPreview) showPhoto(frame, photo);
    if (result !== shownResult) showResult(result);
    [shownPreview, shownResult] = [preview, result];
    if (text.value !== album.textOf(photo)) text.value = album.textOf(photo);
    text.placeholder = result ? "" : "Captioning…";
    card.classList.toggle("working", waiting);
    part(".state").textContent = waiting ? (result ? "Updating…" : "Waiting…") : edited ? "Edited" : "";
    if (part(".problem").textContent !== (error ?? "")) part(".problem").textContent = error;
    const shown = {
      ".frame": preview,
      textarea: result || edited || !error,
      ".original": result && edited,
      ".names": result?.names.length,
      ".retrieved": result?.retrieved.length,
      ".teach": preview,
      ".retry": error,
      ".copy": result,
      ".save": result,
    };
    for (const [selector, visible] of Object.entries(shown)) part(selector).hidden = !visible;
  }

  return { card, update };
}
