// Calls to the server. They wait out a full queue, ask for a token if one is needed, and throw its errors.
import { ask } from "./dialogs.js";

let askingForToken;

function askForToken() {
  const question = {
    title: "This server needs its token",
    detail: "Type the one that it was started with.",
    field: "Token",
    type: "password",
    verb: "Continue",
  };
  askingForToken ??= ask(question, (token) => {
    new Headers({ token }); // throws if a header cannot hold it
    sessionStorage.setItem("token", token.trim());
  }).finally(() => (askingForToken = null));
  return askingForToken;
}

export async function call(method, path, { query, form, json } = {}) {
  const headers = json ? { "Content-Type": "application/json" } : {};
  const url = `api/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
  const body = form ? new FormData() : JSON.stringify(json);
  for (const [key, value] of Object.entries(form ?? {})) if (value) body.append(key, value);
  for (;;) {
    if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
    const reply = await fetch(url, { method, headers, body }).catch(() => {
      throw new Error("The server does not answer: check that evcap serve is running.");
    });
    if (reply.ok) return reply;
    const wait = reply.headers.get("Retry-After");
    if (wait) await new Promise((resume) => setTimeout(resume, 1000 * wait));
    else if (reply.status !== 401 || !(await askForToken())) {
      throw new Error((await reply.json().catch(() => null))?.error ?? `The server answered ${reply.status}.`);
    }
  }
}

export const get = async (path, query) => (await call("GET", path, { query })).json();
