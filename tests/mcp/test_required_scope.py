"""The listener tells its clients which scope to ask the provider for."""

import time

import httpx2
from joserfc import jwt

from tests.mcp.processes import listener
from tests.mcp.test_sign_on import KEY, issuer

__all__ = ["issuer"]


def test_the_scope_is_advertised_and_required(hr, issuer, upstream):
    def posted(**claims):
        claims |= {"iss": issuer, "aud": "hr", "sub": "dana", "exp": int(time.time()) + 600}
        token = jwt.encode({"alg": "ES256", "kid": "one"}, claims, KEY)
        return httpx2.post(url, json={}, headers={"Authorization": f"Bearer {token}"})

    settings = {"SAYSO_OIDC_ISSUER": issuer, "SAYSO_OIDC_AUDIENCE": "hr"}
    settings["SAYSO_OIDC_REQUIRED_SCOPE"] = "sayso.run"
    with listener("--agent", "assistant", "--url", upstream, **settings) as url:
        challenge = httpx2.post(url, json={}).headers["www-authenticate"]
        assert 'scope="sayso.run"' in challenge
        where = challenge.split('resource_metadata="')[1].rstrip('"')
        assert httpx2.get(where).json()["scopes_supported"] == ["sayso.run"]
        lacking = posted(scope="openid")
        assert lacking.status_code == 403
        assert (
            'error="insufficient_scope", scope="sayso.run"' in lacking.headers["www-authenticate"]
        )
        assert hr.records("run_started") == []
        posted(scope="openid sayso.run")
        assert [record["user"] for record in hr.records("run_started")] == ["dana"]
