// Teaching a name from a photo, and correcting one.
import * as album from "./album.js";
import { call, get } from "./api.js";
import { drag, draw, nudged } from "./boxes.js";
import { submitted } from "./dialogs.js";
import { $, element, showPhoto, toast } from "./dom.js";

export async function teach(photo, box = null) {
  const [dialog, frame] = [$("#teach"), $("#teach .frame")];

  function choose(chosen) {
    box = chosen;
    draw(frame, photo, box);
    $("#teach-box").textContent = box ? `${box[2]} × ${box[3]} at ${box[0]}, ${box[1]}` : "The whole photo";
    $("#whole").hidden = !box;
  }

  $("form", dialog).reset();
  showPhoto(frame, photo);
  choose(box);
  $("#whole").onclick = () => {
    choose(null);
    $("#teach-name").focus();
  };
  frame.onpointerdown = async (event) => {
    if (event.button === 0) choose((await drag(event, photo)) ?? box);
  };
  frame.onkeydown = (event) => {
    const moved = nudged(box, photo, event);
    if (!moved) return;
    event.preventDefault();
    choose(moved);
  };
  get("memory").then((names) => $("#known").replaceChildren(...names.map(({ name }) => element("option", { value: name }))));

  const taught = await submitted(dialog, async () => {
    const form = { file: photo.file, name: $("#teach-name").value, kind: $("#teach-kind").value.trim(), box: box?.join() };
    const { name } = await (await call("POST", "teach", { form })).json();
    toast(`Learnt ${name}.`);
  });
  if (taught) await album.refresh(photo);
}

export async function deny(photo, name) {
  await call("POST", "teach/not", { form: { file: photo.file, name } });
  toast(`Noted: this is not ${name}.`);
  await album.refresh(photo);
}
