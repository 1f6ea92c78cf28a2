// Starting up, and moving between the views.
import * as album from "./album.js";
import * as captions from "./captions.js";
import { $, toast } from "./dom.js";
import * as map from "./map.js";
import * as memory from "./memory.js";
import * as rate from "./rate.js";

function route() {
  const views = album.server.teaches ? { captions, memory, map, rate } : { captions, rate };
  const name = Object.keys(views).find((view) => location.hash === `#${view}`) ?? "captions";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `${name}-view`;
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  document.title = `${$(`#${name}-title`).textContent} · evcap`;
  return views[name].show();
}

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));

album.open().then(() => {
  const { model, teaches, suffixes } = album.server;
  $("#model").textContent = `Model: ${model}`;
  $("#files").accept = ["image/*", ...suffixes].join();
  document.body.classList.toggle("no-teaching", !teaches);
  addEventListener("hashchange", route);
  addEventListener("focus", () => album.refresh()); // the command line may have taught a name meanwhile
  return route();
});
