const dayAndTime = new Intl.DateTimeFormat([], {
  day: "numeric", month: "short", hour: "numeric", minute: "2-digit",
});
const withYear = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const thisYear = moment.getFullYear() === new Date().getFullYear();
    time.title = time.dateTime;
    time.textContent = (thisYear ? dayAndTime : withYear).format(moment);
  }
}

// Asks for "json" or a "card", with a post if there are fields. A refusal is thrown as an error.
export async function ask(address, wants, fields) {
  const post = fields && { method: "POST", body: new URLSearchParams(fields) };
  const reply = await fetch(address, { headers: { "Sayso-Wants": wants }, ...post }).catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  if (reply.ok || reply.status === 409) return reply;
  const body = await reply.json().catch(() => ({}));
  throw new Error(body.error ?? `The server answered ${reply.status}.`, { cause: reply.status });
}
