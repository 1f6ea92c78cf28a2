// The Rate view: one photo at a time, from 1 to 4. The server keeps the ratings.
import * as album from "./album.js";
import { call, get } from "./api.js";
import { $, counted, element, showPhoto } from "./dom.js";
import { download } from "./output.js";

const buttons = [...$("#scale").children];
let summary = { mean: null, ratings: [] };
let current, pictured;
let saving = Promise.resolve();

const ratingOf = ({ sha256, result }) =>
  summary.ratings.find(({ photo, caption }) => photo === sha256 && caption === result.caption)?.rating;

export async function show() {
  summary = await get("ratings");
  current = album.captioned().find((photo) => !ratingOf(photo));
  draw();
}

function draw() {
  const [photos, { mean, ratings }] = [album.captioned(), summary];
  $("#mean").textContent = mean?.toFixed(2) ?? "–";
  $("#rated-count").textContent = `from ${counted(ratings.length, "rating")}`;
  $("#export-csv").disabled = $("#export-json").disabled = !ratings.length;
  $("#tally").replaceChildren(
    ...[4, 3, 2, 1].map((level) => {
      const value = ratings.filter(({ rating }) => rating === level).length;
      const bar = element("progress", { value, max: ratings.length || 1 });
      return element("label", {}, level, bar, element("span", { className: "quiet" }, value));
    }),
  );
  if (!photos.includes(current)) [current] = photos;
  $("#ballot").hidden = !current;
  $("#nothing-to-rate").hidden = Boolean(current);
  if (!current) return;
  if (pictured !== current) showPhoto($("#ballot .frame"), (pictured = current));
  $("#ballot img").alt = current.file.name;
  $("#rated-caption").textContent = current.result.caption;
  $("#place").textContent = `Photo ${photos.indexOf(current) + 1} of ${photos.length} · ${photos.filter(ratingOf).length} rated`;
  for (const button of buttons) button.ariaPressed = Number(button.value) === ratingOf(current);
}

function move(step) {
  const photos = album.captioned();
  current = photos[photos.indexOf(current) + step] ?? current;
  draw();
}

async function rate(rating) {
  const json = { photo: current.sha256, file: current.file.name, caption: current.result.caption, rating };
  move(1);
  // In order, so that the last of two quick ratings of one caption stands.
  saving = Promise.allSettled([saving]).then(async () => {
    await call("PUT", "ratings", { json });
    summary = await get("ratings");
    draw();
  });
  await saving;
}

const isShown = () => !$("#rate-view").hidden;

album.onChange(() => isShown() && draw());
for (const button of buttons) button.onclick = () => rate(Number(button.value));
addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, repeat }) => {
  if (!isShown() || !current || ctrlKey || metaKey || altKey || repeat || $("dialog[open]")) return;
  buttons.find((button) => button.value === key)?.click();
});
$("#previous").onclick = () => move(-1);
$("#next").onclick = () => move(1);
for (const [format, path] of [["csv", "ratings.csv"], ["json", "ratings"]]) {
  $(`#export-${format}`).onclick = async () => download(`ratings.${format}`, await (await call("GET", path)).blob());
}
