// Building the page. Text always goes in as text nodes, never as markup.

export const $ = (selector, root = document) => root.querySelector(selector);

export const clone = (template) => $(template).content.firstElementChild.cloneNode(true);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Shows a Blob, and lets go of it once it is decoded.
export function showBlob(image, blob) {
  const url = URL.createObjectURL(blob);
  image.addEventListener("load", () => URL.revokeObjectURL(url), { once: true });
  image.src = url;
}

export function showPhoto(frame, photo) {
  frame.style.setProperty("--ratio", photo.width / photo.height);
  showBlob($("img", frame), photo.preview);
}

let toastTimer;

export function toast(message) {
  $("#toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), 3000 + 50 * message.length);
}
