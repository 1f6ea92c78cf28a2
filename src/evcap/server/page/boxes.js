// Boxes on a photo: [x, y, width, height], in upright pixels of the original.
import { element } from "./dom.js";

const clamp = (value, least, most) => Math.round(Math.min(Math.max(value, least), most));

export function boxElement(box, photo, name) {
  const made = element("div", { className: name ? "box" : "box drawn" }, name ? element("span", {}, name) : "");
  ["left", "top", "width", "height"].forEach((side, i) => {
    made.style[side] = `${(100 * box[i]) / (i % 2 ? photo.height : photo.width)}%`;
  });
  return made;
}

// Follows a pointer from its `pointerdown` on a frame. Resolves to the box, or to null after a mere click.
export function drag(down, photo) {
  const frame = down.currentTarget;
  const at = ({ clientX, clientY }) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    return [
      clamp(((clientX - left) / width) * photo.width, 0, photo.width),
      clamp(((clientY - top) / height) * photo.height, 0, photo.height),
    ];
  };
  const [x0, y0] = at(down);
  let box = null;
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = (move) => {
    const [x, y] = at(move);
    const [width, height] = [Math.abs(x - x0), Math.abs(y - y0)];
    const large = Math.min(width, height) > (6 * photo.width) / frame.clientWidth;
    box = large ? [Math.min(x, x0), Math.min(y, y0), width, height] : null;
    draw(frame, photo, box);
  };
  return new Promise((resolve) => {
    frame.onlostpointercapture = () => {
      frame.onpointermove = null;
      draw(frame, photo, null);
      resolve(box);
    };
  });
}

export function draw(frame, photo, box) {
  frame.querySelector(".drawn")?.remove();
  if (box) frame.append(boxElement(box, photo));
}

// The box after an arrow key, or null for another key. The first arrow makes one, in the middle.
export function nudged(box, photo, { key, shiftKey }) {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  if (!direction) return null;
  const { width, height } = photo;
  if (!box) return [width / 4, height / 4, width / 2, height / 2].map(Math.round);
  const [x, y, w, h] = box;
  const [dx, dy] = [direction[0] * Math.ceil(width / 40), direction[1] * Math.ceil(height / 40)];
  return shiftKey
    ? [x, y, clamp(w + dx, 1, width - x), clamp(h + dy, 1, height - y)]
    : [clamp(x + dx, 0, width - w), clamp(y + dy, 0, height - h), w, h];
}
