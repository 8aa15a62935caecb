// Desktop notifications, since agents wait even while the inbox is behind another window.
const permission = () => window.Notification?.permission ?? "denied";

export function offerNotices(row) {
  const show = () => {
    for (const part of row.querySelectorAll("[data-when]")) part.hidden = part.dataset.when !== permission();
  };
  row.querySelector("button").onclick = () => Notification.requestPermission().then(show);
  show();
}

export function announce(card) {
  if (permission() !== "granted" || document.hasFocus()) return;
  try {
    const notice = new Notification("Sayso", { body: card.ariaLabel, tag: card.id });
    notice.onclick = () => {
      window.focus();
      card.focus();
    };
  } catch {
    // A phone's browser takes notifications only from a service worker.
  }
}
