// Keeps the cards live. No button moves by itself: a new card goes at the end, and a settled one
// keeps its place and size until the person clears it, looks away, or has nothing left to answer.
import { announce } from "./notices.js";
import { ask, showLocalTimes } from "./shared.js";

const ARMING_TIME = 700; // a click that was already on its way must not answer a new card
const cards = document.getElementById("cards");
const isInbox = cards?.hasAttribute("data-inbox");
const unsettled = () => [...cards.querySelectorAll(".card:not(.settled)")];
const forMe = () => unsettled().filter((card) => !card.matches(".theirs"));
const holdsNoDraft = (card) => card.matches(".answered") || !card.querySelector("[name=reason]")?.value;

export function watch() {
  unsettled().forEach(arm);
  document.addEventListener("keydown", step);
  let updates = Promise.resolve();
  let stream;
  const connect = () => {
    stream?.close();
    // A browser gives a site only a few connections, so other tabs lend theirs to the inbox.
    if (!isInbox && (document.hidden || !unsettled().length)) return;
    stream = new EventSource("/events");
    stream.onopen = () => showLive(true);
    stream.onmessage = ({ data }) => {
      updates = updates.then(() => update(JSON.parse(data))).catch(() => {}); // it is sent again
    };
    stream.addEventListener("signed-out", () => location.reload());
    stream.onerror = () => {
      showLive(false);
      if (stream.readyState === EventSource.CLOSED) setTimeout(connect, 5000);
    };
  };
  connect();
  document.addEventListener("visibilitychange", () => {
    if (!isInbox) connect();
    else if (document.hidden) clear(holdsNoDraft);
    if (!document.hidden) unsettled().forEach(arm);
  });
  document.getElementById("clear")?.addEventListener("click", () => {
    clear(() => true);
    unsettled()[0]?.focus();
  });
}

export async function answer(card, form, button) {
  const fresh = await fetchCard(form.action, new FormData(form, button));
  if (fresh.matches(".settled")) {
    card.classList.add("answered");
    settle(card, fresh);
    const notes = fresh.querySelector(".notes");
    if (notes) card.querySelector(".mapping").replaceWith(notes);
    card.focus({ preventScroll: true });
    return;
  }
  fresh.querySelector("[name=reason]").value = card.querySelector("[name=reason]").value;
  card.querySelector(".answer").replaceWith(fresh.querySelector(".answer"));
  (card.querySelector("[name=phrase]") ?? card.querySelector(".primary") ?? card).focus();
}

async function update(waiting) {
  for (const card of unsettled().filter(({ id }) => !waiting.includes(id))) {
    settle(card, await fetchCard(`/requests/${card.id}`).catch(unlessGone));
  }
  for (const id of isInbox ? waiting.filter((id) => !document.getElementById(id)) : []) {
    const card = await fetchCard(`/requests/${id}`);
    const hadFocus = cards.contains(document.activeElement);
    if (!forMe().length) clear(holdsNoDraft);
    arm(card);
    cards.append(card);
    if (hadFocus && !cards.contains(document.activeElement)) card.focus();
    if (forMe().includes(card)) announce(card);
  }
  showCount();
}

function unlessGone(error) {
  if (error.cause !== 404) throw error;
}

// Not `disabled`, which would take the focus away, and drop the button from a form being sent.
function arm(card) {
  const buttons = [...card.querySelectorAll("button")];
  for (const button of buttons) button.ariaDisabled = "true";
  setTimeout(() => buttons.forEach((button) => (button.ariaDisabled = null)), ARMING_TIME);
}

// J and K move between requests. No single key answers one.
function step(event) {
  const by = { j: 1, k: -1 }[event.key];
  if (!by || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  const all = [...cards.children];
  if (by < 0) all.reverse();
  const onward = all.slice(all.indexOf(event.target.closest(".card")) + 1);
  onward.find((card) => !card.matches(".settled"))?.focus();
}

async function fetchCard(address, fields) {
  const template = document.createElement("template");
  template.innerHTML = await (await ask(address, "card", fields)).text();
  showLocalTimes(template.content);
  return template.content.querySelector(".card");
}

function settle(card, fresh) {
  // On its own page, a request whose run has ended can still be answered.
  if (card.matches(".settled") || (fresh && !fresh.matches(isInbox ? ".settled, .over" : ".settled"))) return;
  const gone = { className: "outcome", textContent: fresh ? "Its run has ended" : "No longer waiting for you" };
  const outcome = fresh?.querySelector(".outcome") ?? Object.assign(document.createElement("p"), gone);
  card.classList.add("settled");
  card.querySelector(".choices").append(outcome);
  for (const input of card.querySelectorAll("input")) input.readOnly = true;
  showCount();
}

function clear(mayGo) {
  for (const card of cards.querySelectorAll(".settled")) if (mayGo(card)) card.remove();
  showCount();
}

function showCount() {
  if (!isInbox) return;
  const { length } = forMe();
  document.title = `${length ? `(${length}) ` : ""}Inbox · Sayso`;
  const count = document.getElementById("count");
  if (count.textContent !== `${length} waiting`) count.textContent = `${length} waiting`;
  document.getElementById("clear").disabled = !cards.querySelector(".settled");
}

function showLive(on) {
  const line = document.getElementById("live");
  if (!line) return;
  line.classList.toggle("on", on);
  line.textContent = on ? "Live. Agents wait for you while this is open." : "Not connected. Trying again…";
}
