// The Memory view: each taught name with its photos.
import * as album from "./album.js";
import { call, get } from "./api.js";
import { ask } from "./dialogs.js";
import { $, clone, counted, element, showBlob } from "./dom.js";

const [NAMES_AT_ONCE, PHOTOS_AT_ONCE] = [24, 9];
let entries = [];

export async function show() {
  entries = await get("memory");
  $("#no-names").hidden = entries.length > 0;
  $("#memory-search").hidden = !entries.length;
  list();
}

function list() {
  const wanted = $("#memory-search").value.toLowerCase();
  const found = entries.filter(({ name }) => name.toLowerCase().includes(wanted));
  $("#memory-count").textContent = `${wanted ? `${found.length} of ` : ""}${counted(entries.length, "taught name")}`;
  fill($("#entries"), $("#more-names"), found, NAMES_AT_ONCE, entryElement);
}

// Shows some of the items, and as many again at each click on `more`.
function fill(parent, more, items, step, make) {
  parent.replaceChildren();
  more.onclick = () => {
    parent.append(...items.slice(parent.childElementCount, parent.childElementCount + step).map(make));
    more.hidden = parent.childElementCount >= items.length;
  };
  more.onclick();
}

async function alter(question, request) {
  if (!(await ask(question, request))) return;
  await Promise.all([show(), album.refresh()]);
  $("#memory-title").focus({ preventScroll: true });
}

function entryElement({ name, kind, photos }) {
  const entry = clone("#entry");
  entry.ariaLabel = $("h2", entry).textContent = name;
  $("p", entry).textContent = `${kind ?? "thing"} · ${counted(photos, "photo")}`;
  $(".rename", entry).onclick = () =>
    alter({ title: `Rename ${name}`, field: "New name", value: name, verb: "Rename" }, (to) =>
      call("PATCH", "memory", { json: { name, to } }),
    );
  $(".forget", entry).onclick = () =>
    alter({ title: `Forget ${name}?`, detail: "The name and its stored photos are erased.", verb: "Forget" }, () =>
      call("DELETE", "memory", { query: { name } }),
    );
  get("memory/show", { name }).then(({ examples }) =>
    fill($(".thumbnails", entry), $(".more", entry), examples, PHOTOS_AT_ONCE, (one) => thumbnail(name, one)),
  );
  return entry;
}

function thumbnail(name, { id, role }) {
  const what = role === "not" ? `photo ${id}, which is not ${name}` : `photo ${id} of ${name}`;
  const image = element("img", { alt: what });
  call("GET", `memory/photos/${id}`).then(async (reply) => showBlob(image, await reply.blob()));
  const onclick = () =>
    alter({ title: `Remove ${what}?`, detail: "A name is forgotten with its last photo.", verb: "Remove" }, () =>
      call("DELETE", "memory", { query: { name, photo: id } }),
    );
  const remove = element("button", { onclick, ariaLabel: `Remove ${what}` }, "×");
  return element("li", {}, image, role === "not" ? element("span", {}, `Not ${name}`) : "", remove);
}

$("#memory-search").oninput = list;
