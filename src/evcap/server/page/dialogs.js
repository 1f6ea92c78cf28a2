// Modal forms, which stay open with what was typed until their action succeeds.
import { $, clone } from "./dom.js";

// Resolves, once the dialog is closed, to whether `action` was carried out.
export function submitted(dialog, action) {
  const [problem, button] = [$(".problem", dialog), $(".primary", dialog)];
  let attempt = Promise.resolve(false);
  problem.textContent = "";
  $(".cancel", dialog).onclick = () => dialog.close();

  async function carryOut() {
    button.disabled = true;
    try {
      await action();
      dialog.close();
      return true;
    } catch (error) {
      if (!dialog.open) throw error;
      problem.textContent = error.message;
      return false;
    } finally {
      button.disabled = false;
    }
  }

  $("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    attempt = carryOut();
  };
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(attempt)));
}

// With a `field`, `action` is given what was typed into it.
export async function ask({ title, detail = "", verb, field, value = "", type = "text" }, action) {
  const dialog = clone("#question");
  const input = Object.assign($("input", dialog), { value, type });
  dialog.ariaLabel = $("h2", dialog).textContent = title;
  $(".detail", dialog).textContent = detail;
  $(".primary", dialog).textContent = verb;
  if (field) $("label span", dialog).textContent = field;
  else $("label", dialog).remove();
  document.body.append(dialog);
  return submitted(dialog, () => action(input.value)).finally(() => dialog.remove());
}
