// Fetches a form's challenge, has the authenticator answer it, and puts the answer in the form.
import { ask } from "./shared.js";

const PROBLEMS = {
  NotAllowedError: "The passkey was not used: it was cancelled, or took too long. Try again.",
  InvalidStateError: "This device already has a passkey for you.",
};
const DEVICES = [
  ["iPhone", "iPhone"], ["iPad", "iPad"], ["Android", "Android phone"], ["Macintosh", "Mac"],
  ["Windows", "Windows computer"], ["CrOS", "Chromebook"], ["Linux", "Linux computer"],
];

export async function signWithPasskey(form) {
  if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) {
    throw new Error("Passkeys need a current browser, and https or localhost.");
  }
  const options = await (await ask(form.dataset.passkey, "json", new FormData(form))).json();
  const { credentials } = navigator;
  const asked = options.user
    ? credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) })
    : credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) });
  const credential = await asked.catch((error) => {
    throw new Error(PROBLEMS[error.name] ?? error.message);
  });
  form.elements.credential.value = JSON.stringify(credential);
}

// A link's secret is in its fragment, which a browser sends to nobody, so the page has to ask.
export async function greet(panel) {
  addEventListener("hashchange", () => location.reload());
  const { link, label } = panel.querySelector("form").elements;
  link.value = location.hash.slice(1);
  label.value = DEVICES.find(([word]) => navigator.userAgent.includes(word))?.[1] ?? "";
  try {
    const { name } = await (await ask("/enrol/holder", "json", { link: link.value })).json();
    panel.querySelector("#holder").textContent = name;
    panel.querySelector("form").hidden = false;
    panel.querySelector("button").focus();
  } catch (error) {
    panel.querySelector("h1").textContent = error.cause === 403 ? "This link no longer works" : "That did not work";
    panel.querySelector("#dead .problem").textContent = error.message;
    panel.querySelector("#dead").hidden = false;
  }
}
