"""npm's `oidc-provider`, on loopback. dana is in the group `eng`, and hana in `hr`."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.node_tools import npm_package

AUDIENCE = "https://sayso.example"


class Provider:
    def __init__(self, issuer):
        self.issuer = issuer
        self.env = {
            "SAYSO_OIDC_ISSUER": issuer,
            "SAYSO_OIDC_AUDIENCE": AUDIENCE,
            "SAYSO_OIDC_CLIENT_ID": "sayso",
            "SAYSO_OIDC_CLIENT_SECRET": "a secret: with+odd%characters",
        }

    def access_token(self, user, *, audience=None, lifetime=600):
        return self._post("access-token", user=user, audience=audience, lifetime=lifetime)

    def rotate_key(self):
        """It signs with a new key, and withdraws the old one."""
        self._post("rotate")

    def _post(self, action, **body):
        reply = httpx.post(f"{self.issuer}/test/{action}", json=body, timeout=60, trust_env=False)
        return reply.raise_for_status().text


@contextmanager
def providing(folder):
    """Its log goes into `folder`."""
    library = npm_package("oidc-provider", "9.16.1") / "node_modules/oidc-provider/lib/index.js"
    command = ["node", Path(__file__).with_suffix(".mjs"), library, AUDIENCE]
    log = folder / "provider.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            started = next((line for line in process.stdout if line.startswith("{")), None)
            assert started, f"the provider did not start:\n{log.read_text()}"
            yield Provider(json.loads(started)["issuer"])
        finally:
            process.kill()
