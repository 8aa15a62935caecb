// One stream of news for all of a browser's tabs. Over plain HTTP a browser gives a site six
// connections, so with a stream in each tab none would be left to carry an answer.
import { ask } from "./shared.js";

const NAME = "sayso-events";
const RETRY_PAUSE = 2000;
const PATIENCE = 3000;

// Calls `hear` with {waiting}, {offline} or {signedOut}, until `signal` aborts.
export function listen(hear, signal) {
  if (!navigator.locks) return connect(hear, signal);
  const tabs = new BroadcastChannel(NAME);
  let held; // the latest news, in the tab that holds the stream
  let doubt;
  const tell = (news) => {
    held = news;
    tabs.postMessage(news);
    hear(news);
  };
  tabs.onmessage = ({ data }) => {
    if (data.asking) return held && tabs.postMessage(held);
    clearTimeout(doubt);
    hear(data);
  };

  let turn;
  const takeTurn = (steal) => {
    turn?.abort();
    const mine = (turn = new AbortController());
    const over = AbortSignal.any([signal, mine.signal]);
    const hold = () => {
      clearTimeout(doubt);
      held = { offline: true };
      return connect(tell, over);
    };
    navigator.locks.request(NAME, steal ? { steal } : { signal: over }, hold).catch(() => {
      if (over.aborted) return;
      held = undefined;
      takeTurn(false); // another tab took the stream
    });
  };
  // A phone may have put the tab that holds the stream to sleep.
  const check = () => {
    if (held || document.hidden) return;
    tabs.postMessage({ asking: true });
    clearTimeout(doubt);
    doubt = setTimeout(() => takeTurn(true), PATIENCE);
  };
  takeTurn(false);
  check();
  document.addEventListener("visibilitychange", check, { signal });
  signal.addEventListener("abort", () => {
    clearTimeout(doubt);
    tabs.close();
  });
}

async function connect(tell, signal) {
  while (!signal.aborted) {
    const stream = new EventSource("/events");
    stream.onmessage = ({ data }) => tell({ waiting: JSON.parse(data) });
    await new Promise((ended) => (stream.onerror = signal.onabort = ended));
    stream.close();
    // A stream does not say why it ended.
    const signedOut = await ask("/signed-in", "json").then(() => false, ({ cause }) => cause === 401);
    if (signal.aborted) return;
    tell(signedOut ? { signedOut } : { offline: true });
    await new Promise((resume) => setTimeout(resume, RETRY_PAUSE));
  }
}
