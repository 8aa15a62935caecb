const LONGEST_WAIT = 60_000;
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

// A time field has no zone. The server reads it as UTC, and the reader means their own.
export function useLocalZone(form) {
  const fields = [...form.querySelectorAll("[type=datetime-local]")];
  for (const field of fields.filter(({ defaultValue }) => defaultValue)) {
    const moment = new Date(`${field.defaultValue}Z`);
    field.value = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  for (const zone of form.querySelectorAll(".zone")) zone.textContent = withYear.resolvedOptions().timeZone;
  form.addEventListener("formdata", ({ formData }) => {
    for (const { name, value } of fields) if (value) formData.set(name, `${new Date(value).toISOString().slice(0, 16)}Z`);
  });
}

// Asks for "json" or a "card", with a post if there are fields. A refusal is thrown as an error.
export async function ask(address, wants, fields) {
  const post = fields && { method: "POST", body: new URLSearchParams(fields) };
  const signal = AbortSignal.timeout(LONGEST_WAIT);
  const reply = await fetch(address, { headers: { "Sayso-Wants": wants }, signal, ...post }).catch(() => {
    throw new Error(signal.aborted ? "The server has not replied. Reload to see where this stands." : "The server cannot be reached. Try again.");
  });
  if (reply.ok || reply.status === 409) return reply;
  const body = await reply.json().catch(() => ({}));
  throw new Error(body.error ?? `The server answered ${reply.status}.`, { cause: reply.status });
}
