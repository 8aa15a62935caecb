// One card: fetching it, answering it, and settling it in place.
import { ask, showLocalTimes } from "./shared.js";

const ARMING_TIME = 700; // a click that was already on its way must not answer a new card

export const list = document.getElementById("cards");
export const isInbox = list?.hasAttribute("data-inbox");
export const unsettled = () => [...list.querySelectorAll(".card:not(.settled)")];
export const forMe = () => unsettled().filter((card) => !card.matches(".theirs"));
export const changed = () => list.dispatchEvent(new Event("cards-changed"));

export async function fetchCards(address, fields) {
  const template = document.createElement("template");
  template.innerHTML = await (await ask(address, "card", fields)).text();
  showLocalTimes(template.content);
  return [...template.content.querySelectorAll(".card")];
}

// Undefined once the request is no longer this person's to see.
export async function current(id) {
  try {
    return (await fetchCards(`/requests/${id}${isInbox ? "" : "?whole=1"}`))[0];
  } catch (error) {
    if (error.cause !== 404) throw error;
  }
}

export async function answer(card, form, button) {
  const [fresh] = await fetchCards(form.action, [...new FormData(form, button), ["whole", isInbox ? "" : "1"]]);
  if (!fresh.matches(".settled")) {
    renew(card, fresh);
    (card.querySelector("[name=phrase]") ?? card.querySelector(".primary") ?? card).focus();
    return;
  }
  card.classList.add("answered");
  settle(card, fresh);
  card.querySelector(".mapping")?.remove();
  card.querySelector(".answer").append(...fresh.querySelectorAll(".notes"));
  card.focus({ preventScroll: true });
}

// The call's text is renewed with its buttons, so that a yes is always to what is on the screen.
function renew(card, fresh) {
  const reason = fresh.querySelector("[name=reason]");
  if (reason) reason.value = card.querySelector("[name=reason]").value;
  card.dataset.yeses = fresh.dataset.yeses;
  card.classList.toggle("theirs", fresh.matches(".theirs"));
  card.replaceChildren(...fresh.children);
  const phrase = card.querySelector(".phrase");
  if (phrase) setTimeout(() => lapse(card, phrase), phrase.dataset.seconds * 1000);
  changed();
}

// Only the words change, so that a phrase or a reason that is half typed stays.
export function showProgress(card, fresh) {
  if (!fresh || fresh.matches(".settled")) return;
  card.dataset.yeses = fresh.dataset.yeses;
  card.querySelector(".progress").textContent = fresh.querySelector(".progress").textContent;
  const [label, latest] = [card, fresh].map((each) => each.querySelector(".allow-label"));
  if (label && latest) label.textContent = latest.textContent;
  else if (label && !card.ariaBusy) renew(card, fresh); // this person said yes in another tab
  arm(card);
}

async function lapse(card, phrase) {
  const fresh = phrase.isConnected && (await current(card.id).catch(() => {}));
  if (!fresh || !phrase.isConnected || card.matches(".settled") || fresh.matches(".settled, .theirs")) return;
  renew(card, fresh);
  arm(card);
  card.querySelector(".problem").textContent = "The phrase’s time is up. Ask for a new one.";
}

export function settle(card, fresh) {
  // On its own page, a request whose run has ended can still be answered.
  if (card.matches(".settled") || (fresh && !fresh.matches(isInbox ? ".settled, .over" : ".settled"))) return;
  const gone = { className: "outcome", textContent: fresh ? "Its run has ended" : "No longer waiting for you" };
  const outcome = fresh?.querySelector(".outcome") ?? Object.assign(document.createElement("p"), gone);
  card.classList.add("settled");
  card.classList.toggle("may-return", !fresh?.matches(".settled"));
  card.querySelector(".choices").append(outcome);
  const progress = fresh?.querySelector(".progress");
  if (progress) card.querySelector(".progress").textContent = progress.textContent;
  card.querySelector(".brief").textContent = outcome.firstChild.textContent;
  for (const input of card.querySelectorAll("input")) input.readOnly = true;
  const pick = card.querySelector(".pick");
  if (pick) pick.checked = false;
  changed();
}

// Not `disabled`, which would take the focus away, and drop the button from a form being sent.
export function arm(card) {
  const buttons = [...card.querySelectorAll(".answer button")];
  for (const button of buttons) button.ariaDisabled = "true";
  setTimeout(() => buttons.forEach((button) => (button.ariaDisabled = null)), ARMING_TIME);
}
