// Keeps the cards live. No button moves by itself: a new card goes at the end, and a settled one
// keeps its place and size until the person clears it, looks away, or has nothing left to answer.
import { arm, changed, current, forMe, isInbox, list, settle, showProgress, unsettled } from "./cards.js";
import { announce } from "./notices.js";
import { listen } from "./stream.js";
import { admit, offerTriage } from "./triage.js";

const holdsNoDraft = (card) => card.matches(".answered") || !card.querySelector("[name=reason]")?.value;
let updates = Promise.resolve();

export function watch() {
  unsettled().forEach(arm);
  document.addEventListener("keydown", step);
  let listening;
  const join = () => {
    listening?.abort();
    // Agents wait while a page listens, which a request's own page does only while it is looked at.
    if (isInbox || (!document.hidden && unsettled().length)) listen(hear, (listening = new AbortController()).signal);
  };
  join();
  document.addEventListener("visibilitychange", () => {
    if (!isInbox) join();
    else if (document.hidden) clear(holdsNoDraft);
    if (!document.hidden) unsettled().forEach(arm);
  });
  if (!isInbox) return;
  list.addEventListener("cards-changed", showCount);
  offerTriage();
  document.getElementById("clear").addEventListener("click", () => {
    clear(() => true);
    unsettled()[0]?.focus();
  });
}

function hear({ waiting, signedOut }) {
  if (signedOut) return location.reload();
  showLive(Boolean(waiting));
  if (waiting) updates = updates.then(() => update(waiting)).catch(() => {}); // it is sent again
}

// `waiting` has, for each request, how many people have said yes to it so far.
async function update(waiting) {
  for (const card of unsettled()) {
    if (!(card.id in waiting)) settle(card, await current(card.id));
    else if (waiting[card.id] !== Number(card.dataset.yeses)) showProgress(card, await current(card.id));
  }
  for (const id of Object.keys(waiting)) {
    const shown = document.getElementById(id);
    if (shown ? !shown.matches(".may-return") : !isInbox) continue;
    const card = await current(id);
    if (!card || card.matches(".settled")) continue;
    arm(card);
    if (shown?.isConnected) restore(shown, card);
    else append(card);
    if (forMe().includes(card)) announce(card);
    changed();
  }
}

function append(card) {
  const hadFocus = list.contains(document.activeElement);
  if (!forMe().length) clear(holdsNoDraft);
  admit(card);
  list.append(card);
  if (hadFocus && !list.contains(document.activeElement)) card.focus();
}

// As when an approver has lost their relation, and has it again.
function restore(shown, card) {
  card.classList.toggle("compact", shown.matches(".compact"));
  shown.replaceWith(card);
}

// J and K move between requests. No single key answers one.
function step(event) {
  const by = { j: 1, k: -1 }[event.key];
  if (!by || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not(.pick), select")) return;
  const all = [...list.children];
  if (by < 0) all.reverse();
  const onward = all.slice(all.indexOf(event.target.closest(".card")) + 1);
  onward.find((card) => !card.matches(".settled, [hidden]"))?.focus();
}

function clear(mayGo) {
  for (const card of list.querySelectorAll(".settled")) if (mayGo(card)) card.remove();
  changed();
}

function showCount() {
  const { length } = forMe();
  document.title = `${length ? `(${length}) ` : ""}Inbox · Sayso`;
  const count = document.getElementById("count");
  if (count.textContent !== `${length} waiting`) count.textContent = `${length} waiting`;
  document.getElementById("clear").disabled = !list.querySelector(".settled");
}

function showLive(on) {
  const line = document.getElementById("live");
  if (!line) return;
  const text = on ? "Live. Agents wait for you while this is open." : "Not connected, so this may be out of date. Trying again…";
  line.classList.toggle("on", on);
  if (line.textContent !== text) line.textContent = text;
}
