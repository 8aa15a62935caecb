"""Stands in for a company's provider, in this process: it signs whatever claims a test gives it."""

import re
import time
from pathlib import Path

from joserfc import jwt
from joserfc.jwk import ECKey

from sayso.gate.oidc import Oidc

MANUAL = Path(__file__).parents[2] / "docs/sign-on.md"


def recipe(heading):
    """The settings that the manual gives for a provider."""
    block = re.search(rf"^## {heading}\n\n```sh\n(.*?)```", MANUAL.read_text(), re.M | re.S)[1]
    return dict(line.split("=", 1) for line in block.splitlines())


class Issuer:
    def __init__(self, monkeypatch, settings):
        self.settings = settings
        self.url = settings["SAYSO_OIDC_ISSUER"]
        self.key = ECKey.generate_key("P-256", {"kid": "first"})
        self.published = [self.key.as_dict(private=False)]
        self._id_token = None
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        for module in ("sayso.gate.oidc", "sayso.gate.sign_on.provider"):
            monkeypatch.setattr(f"{module}.fetch", self._answer)

    def token(self, claims):
        """A claim of None is left out."""
        now = int(time.time())
        claims = {"iss": self.url, "iat": now, "exp": now + 600} | claims
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": "ES256", "kid": "first"}, given, self.key)

    def sign_in(self, claims, project=None):
        client = self.settings["SAYSO_OIDC_CLIENT_ID"]
        self._id_token = self.token({"aud": client, "nonce": "once"} | claims)
        return Oidc.from_environment(project).redeem("code", "https://sayso.example", "once", "v")

    def _answer(self, method, address, **_):
        endpoints = {name: f"{self.url}/{name}" for name in ("jwks_uri", "token_endpoint")}
        return {
            f"{self.url}/.well-known/openid-configuration": {"issuer": self.url, **endpoints},
            endpoints["jwks_uri"]: {"keys": self.published},
            endpoints["token_endpoint"]: {"id_token": self._id_token},
        }[address]
