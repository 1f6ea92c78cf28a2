// The Map view: the taught names among the built-in ones.
import { get } from "./api.js";
import { $, counted, element } from "./dom.js";

const MARGIN = 28;
const [view, chart] = [$("#map-window"), $("#chart")];
let points = [];

export async function show() {
  $("#map-status").textContent = "Laying out the names. This takes a few seconds…";
  try {
    points = await get("memory/map");
    const own = points.filter((point) => point.own).length;
    $("#map-status").textContent = `${counted(own, "name")} of yours among ${counted(points.length - own, "built-in name")}. Similar things lie together.`;
  } catch (error) {
    points = [];
    $("#map-status").textContent = error.message;
  }
  $("#neighbours").replaceChildren(...points.filter((point) => point.own).slice(0, 60).map(neighbours));
  draw();
}

function neighbours(point) {
  const distance = (other) => Math.hypot(other.x - point.x, other.y - point.y);
  const near = points.filter((other) => other !== point).sort((a, b) => distance(a) - distance(b));
  return element("li", {}, element("b", {}, point.name), ` is near ${near.slice(0, 4).map((p) => p.name).join(", ")}`);
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(chart.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function scale(axis, length) {
  const values = points.map((point) => point[axis]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (point) => MARGIN + ((point[axis] - least) / (most - least || 1)) * (length - 2 * MARGIN);
}

function draw() {
  const [zoom, wanted] = [$("#map-zoom").value, $("#map-search").value.trim().toLowerCase()];
  const [width, height] = [zoom * view.clientWidth, zoom * view.clientHeight];
  const [across, down] = [scale("x", width), scale("y", height)];
  const kindOf = ({ name, own }) => (wanted && name.toLowerCase().includes(wanted) ? "found" : own ? "own" : "");
  const [dots, labels, taken] = [[], [], []];
  // The names that matter claim room for their labels first, and are painted last.
  for (const kind of ["found", "own", ""]) {
    for (const point of points.filter((one) => kindOf(one) === kind)) {
      const [x, y, length] = [across(point), down(point), point.name.length * (kind ? 9 : 6.5)];
      const left = x + 10 + length > width ? x - 10 - length : x + 10;
      dots.unshift(shape("circle", { class: kind, cx: x, cy: y, r: kind ? 6 : 2.5 }, shape("title", {}, point.name)));
      const [gap, lead] = kind ? [0, 14] : [30, 30];
      if (taken.some((t) => Math.abs(t.y - y) < lead && left < t.right + gap && t.left < left + length + gap)) continue;
      taken.push({ y, left, right: left + length });
      const side = left > x ? { x: left } : { x: x - 10, "text-anchor": "end" };
      labels.unshift(shape("text", { class: kind, y: y + 4, ...side }, point.name));
    }
  }
  Object.assign(chart.style, { width: `${width}px`, height: `${height}px` });
  chart.replaceChildren(...dots, ...labels);
  const centre = points.find((p) => kindOf(p) === "found") ?? points.find((p) => p.own);
  if (centre) view.scrollTo(across(centre) - view.clientWidth / 2, down(centre) - view.clientHeight / 2);
}

$("#map-zoom").oninput = $("#map-search").oninput = draw;
addEventListener("resize", () => view.clientWidth && draw());
