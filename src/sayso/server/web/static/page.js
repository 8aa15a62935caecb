// What every page loads: local times, passkey forms, and the live inbox where there is one.
import { answer, watch } from "./inbox.js";
import { offerNotices } from "./notices.js";
import { signWithPasskey } from "./passkeys.js";
import { showLocalTimes } from "./shared.js";

showLocalTimes(document);
if (document.getElementById("cards")) watch();
document.querySelectorAll("#notices").forEach(offerNotices);

let busy = false;
document.addEventListener("submit", async (event) => {
  const form = event.target;
  const card = form.closest(".card");
  if (!card && !form.dataset.passkey) return;
  event.preventDefault();
  if (busy || event.submitter?.ariaDisabled || card?.matches(".settled")) return;
  const problem = (card ?? form).querySelector(".problem");
  busy = true;
  try {
    if (form.elements.link) form.elements.link.value = location.hash.slice(1);
    if (form.dataset.passkey) await signWithPasskey(form);
    if (card) await answer(card, form, event.submitter);
    else form.submit();
  } catch (error) {
    problem.textContent = error.message;
  } finally {
    busy = false;
  }
});
