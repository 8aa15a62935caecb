// For a full inbox: counts, filters, order, compact cards, and one Deny for many.
import { arm, changed, fetchCards, forMe, list, settle } from "./cards.js";

const MOST_OPEN = 5;
const view = document.getElementById("view");
const many = document.getElementById("deny-many");
const picked = () => [...list.querySelectorAll(".pick:checked")];
const pickable = () => forMe().filter((card) => !card.hidden).map((card) => card.querySelector(".pick"));

export function offerTriage() {
  const kept = new URLSearchParams(location.search);
  const { tier, agent, order, size } = view.elements;
  if (kept.get("agent")) agent.add(new Option("", kept.get("agent")));
  for (const [name, field] of Object.entries({ tier, agent, order, size })) {
    if (kept.get(name)) field.value = kept.get(name);
  }
  list.addEventListener("cards-changed", show);
  list.addEventListener("change", show);
  list.addEventListener("click", toggle);
  view.addEventListener("change", ({ target }) => {
    const chosen = [...new FormData(view)].filter(([, value]) => value);
    history.replaceState(null, "", chosen.length ? `?${new URLSearchParams(chosen)}` : "/");
    if (target === order) sort();
    if (target === size) resize();
    forMe().forEach(arm);
    show();
  });
  document.getElementById("pick-all").addEventListener("change", ({ target }) => {
    for (const pick of pickable()) pick.checked = target.checked;
    show();
  });
  many.addEventListener("submit", denyPicked);
  view.hidden = false;
  sort();
  resize();
  changed();
}

export function admit(card) {
  card.classList.toggle("compact", isCompact(list.children.length + 1));
}

function isCompact(count) {
  const { value } = view.elements.size;
  return value ? value === "compact" : count > MOST_OPEN;
}

function resize() {
  for (const card of list.children) card.classList.toggle("compact", isCompact(list.children.length));
}

function sort() {
  const gravestFirst = view.elements.order.value === "gravest";
  const byAge = (a, b) => a.created - b.created;
  const byGravity = (a, b) => b.gravity - a.gravity || byAge(a, b);
  list.append(...[...list.children].sort((a, b) => (gravestFirst ? byGravity : byAge)(a.dataset, b.dataset)));
}

// A compact card has no buttons, so nobody allows what they have not seen whole.
function toggle({ target }) {
  const card = target.closest(".card");
  if (!card || target.closest("label") || !(target.matches(".fold") || card.matches(".compact"))) return;
  card.classList.toggle("compact");
  arm(card);
  show();
}

function show() {
  const { tier, agent } = view.elements;
  for (const card of list.children) {
    card.hidden = ![["tier", tier], ["agent", agent]].every(([name, { value }]) => !value || card.dataset[name] === value);
    card.querySelector(".fold").ariaExpanded = !card.matches(".compact");
  }
  for (const pick of list.querySelectorAll(".card[hidden] .pick")) pick.checked = false;
  const waiting = forMe();
  const count = (name, value) => waiting.filter((card) => !value || card.dataset[name] === value).length;
  for (const radio of tier) radio.labels[0].querySelector("b").textContent = count("tier", radio.value);
  for (const name of waiting.map((card) => card.dataset.agent)) {
    if (![...agent.options].some(({ value }) => value === name)) agent.add(new Option("", name));
  }
  for (const option of agent.options) {
    const text = `${option.value || "All agents"} (${count("agent", option.value)})`;
    if (option.text !== text) option.text = text;
  }
  document.getElementById("filtered").hidden = !list.children.length || Boolean(list.querySelector(".card:not([hidden])"));
  const { length } = picked();
  document.getElementById("pick-all").checked = length > 0 && length === pickable().length;
  many.querySelector("button").textContent = `Deny ${length} selected`;
}

async function denyPicked(event) {
  event.preventDefault();
  const problem = many.querySelector(".problem");
  const fields = { reason: many.elements.reason.value, request: picked().map(({ value }) => value).join(" ") };
  try {
    const results = await fetchCards(many.action, fields);
    for (const fresh of results) {
      const card = document.getElementById(fresh.id);
      if (card) settle(card, fresh);
    }
    many.elements.reason.value = problem.textContent = "";
  } catch (error) {
    problem.textContent = error.message;
  }
}
