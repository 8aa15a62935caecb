"""A person at a real browser."""

from operator import itemgetter
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.server.serving import DEADLINE

WIDE = {"width": 1000, "height": 700}
PHONE = {"width": 390, "height": 750}
ZONE = "Asia/Seoul"
AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


class Visitor:
    def __init__(self, chromium, url):
        self.name = None
        self.problems = []
        """Script errors, dialogs, and whatever the content security policy had to block."""
        self._url = url
        self.context = chromium.new_context(base_url=url, viewport=WIDE, timezone_id=ZONE)
        self.context.set_default_timeout(DEADLINE * 1000)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.problems.append("dialog"), dialog.dismiss()))
        self.page.on("console", self._note_blocked)
        self._devtools = self.context.new_cdp_session(self.page)
        self._devtools.send("WebAuthn.enable")
        self._add_authenticator()

    def enrol(self, name, link):
        self.name = name
        self.page.goto(link)
        self.press("Create a passkey")
        expect(self.page.locator("#live.on")).to_be_visible()
        return self

    def resume(self, name, cookie, session):
        self.name = name
        self.context.add_cookies([{"name": cookie, "value": session, "url": self._url}])
        self.page.goto("/")
        expect(self.page.locator("#live.on")).to_be_visible()
        return self

    def sign_in(self, name, address="/"):
        self.name = name
        self.page.goto(address)
        self.page.get_by_role("link", name="Sign in with your company account").click()
        self.log_in(name)
        expect(self.page.locator(".me")).to_have_text(name)
        return self

    def log_in(self, name):
        """At the provider's own form."""
        self.page.locator("input[name=login]").fill(name)
        self.page.locator("input[name=login]").press("Enter")

    def hold(self, address):
        """Keeps what the page sends there from the server, until it is released."""
        held = []
        self.page.route(f"**{address}", lambda route: held.append(route), times=1)
        return SimpleNamespace(release=lambda: held.pop().continue_())

    def press(self, label, within=None):
        (within or self.page).get_by_role("button", name=label, exact=True).click()

    def card(self, decision):
        """Waits for it to arrive and take answers."""
        assert decision.request, decision
        card = self.page.locator(f"#{decision.request}")
        expect(card).to_be_visible()
        expect(card.locator("[aria-disabled]")).to_have_count(0)
        return card

    def answer(self, decision, label, outcome="Allowed by"):
        card = self.card(decision)
        self.press(label, card)
        expect(card.locator(".outcome")).to_contain_text(outcome)

    def buttons(self, decision):
        """In the order in which they are seen."""
        found = self.card(decision).locator(".answer button").all()
        found.sort(key=lambda button: itemgetter("y", "x")(button.bounding_box()))
        return [button.inner_text() for button in found]

    def post(self, address, **form):
        """As a page of ours would, with whatever fields."""
        sender = {"Origin": self._url}
        return self.context.request.post(address, form=form, headers=sender, max_redirects=0)

    def sign(self, options):
        """The authenticator's answer to a challenge."""
        return self.page.evaluate(
            """async (options) => JSON.stringify(await navigator.credentials.get(
                {publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options)}))""",
            options,
        )

    def skip_verification(self):
        """From now on the authenticator signs without having verified its user."""
        self._devtools.send("WebAuthn.setResponseOverrideBits", self._device | {"isBadUV": True})

    def change_device(self):
        self._devtools.send("WebAuthn.removeVirtualAuthenticator", self._device)
        self._add_authenticator()

    def reset(self):
        for page in self.context.pages[1:]:
            page.close()
        self.page.goto("/static/icon.svg")  # leaving the site would cost a new process
        self.page.set_viewport_size(WIDE)
        self.context.clear_cookies()
        self.change_device()
        self.problems.clear()

    def _add_authenticator(self):
        options = {"options": AUTHENTICATOR}
        self._device = self._devtools.send("WebAuthn.addVirtualAuthenticator", options)

    def _note_blocked(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)
