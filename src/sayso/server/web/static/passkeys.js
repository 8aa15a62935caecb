// Fetches a form's challenge, has the authenticator answer it, and puts the answer in the form.
import { ask } from "./shared.js";

const PROBLEMS = {
  NotAllowedError: "The passkey was not used: it was cancelled, or took too long. Try again.",
  InvalidStateError: "This device already has a passkey for you.",
};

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
