// What every page loads: local times, passkey forms, and the live inbox where there is one.
import { answer, list } from "./cards.js";
import { watch } from "./inbox.js";
import { offerNotices } from "./notices.js";
import { greet, signWithPasskey } from "./passkeys.js";
import { showLocalTimes, useLocalZone } from "./shared.js";

showLocalTimes(document);
if (list) watch();
document.querySelectorAll("#notices").forEach(offerNotices);
document.querySelectorAll("#enrol").forEach(greet);
document.querySelectorAll("form:has([type=datetime-local])").forEach(useLocalZone);
// Pressed before this script has loaded, it would send a form with no passkey's answer in it.
for (const button of document.querySelectorAll("#sign-in")) {
  button.disabled = false;
  button.focus();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const card = form.closest(".card");
  if (!card && !form.dataset.passkey) return sendOnce(event);
  event.preventDefault();
  if (event.submitter?.ariaDisabled || card?.matches(".settled")) return;
  const part = card ?? form;
  const say = (text) => (part.querySelector(".problem").textContent = text);
  if (part.ariaBusy) return card && say("Your first answer is still on its way, so this one was not sent.");
  part.ariaBusy = "true";
  try {
    if (form.dataset.passkey) await signWithPasskey(form);
    if (card) await answer(card, form, event.submitter);
    else form.submit();
  } catch (error) {
    say(error.message);
  } finally {
    part.ariaBusy = null;
  }
});

// The second half of a double click would drop the reply to the first, and a key's secret with it.
function sendOnce(event) {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 3000);
}
