"""HTTP clients that hold a user's OIDC access token."""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey
from mcp import Client

from tests.mcp.processes import listener, over_http
from tests.mcp.wire import JOON, MINA

KEY = ECKey.generate_key("P-256", {"kid": "one"})


class Provider(BaseHTTPRequestHandler):
    """One document serves as both its description and its keys."""

    def do_GET(self):
        issuer = f"http://127.0.0.1:{self.server.server_port}"
        document = {"issuer": issuer, "jwks_uri": issuer, "keys": [KEY.as_dict(private=False)]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


@pytest.fixture
def issuer():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_access_token_starts_its_users_run_and_goes_no_further(hr, issuer, upstream):
    def token(user, **changes):
        claims = {"iss": issuer, "aud": "hr", "sub": user, "exp": int(time.time()) + 600}
        return jwt.encode({"alg": "ES256", "kid": "one"}, claims | changes, KEY)

    async def session(url, bearer):
        async with Client(over_http(url, bearer)) as client:
            results = [await client.call_tool("read_evaluation", each) for each in (MINA, JOON)]
            assert bearer not in (await client.call_tool("test_headers")).content[0].text
            return [not result.is_error for result in results]

    settings = {"SAYSO_OIDC_ISSUER": issuer, "SAYSO_OIDC_AUDIENCE": "hr"}
    with listener("--agent", "assistant", "--url", upstream, **settings) as url:
        assert asyncio.run(session(url, token("dana"))) == [True, False]
        assert asyncio.run(session(url, token("joon"))) == [False, True]

        for bearer in (token("dana", aud="payroll"), token("dana", exp=1), "a.b.c"):
            refused = httpx2.post(url, json={}, headers={"Authorization": f"Bearer {bearer}"})
            assert refused.status_code == 401
        where = refused.headers["www-authenticate"].split('resource_metadata="')[1].rstrip('"')
        assert httpx2.get(where).json() == {"resource": url, "authorization_servers": [issuer]}

    assert [record["user"] for record in hr.records("run_ended")] == ["dana", "joon"]
