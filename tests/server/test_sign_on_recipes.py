"""The manual's settings for each provider, with tokens made from that provider's reference."""

import time

import pytest

from sayso import SaysoError
from sayso.gate.oidc import Oidc
from tests.server.issuer import Issuer, recipe

POLICY = """\
version: 1
model: |
  model
    schema 1.1
  type user
  type group
    relations
      define member: [user]
  type report
    relations
      define reader: [user:*]
      define blocked: [group#member]
      define viewer: reader but not blocked
roles:
  staff: {members: ["user:*"], permissions: ["report:read"]}
agents:
  assistant: {scope: ["report:read"]}
operations:
  report.read:
    permission: "report:read"
    risk: read
    target: {from: id, type: report, relation: viewer}
"""

ENTRA, OKTA, KEYCLOAK, GOOGLE = "Microsoft Entra ID", "Okta", "Keycloak", "Google"
OID, GROUP_ID = "0b7c1f52-6a51-4c1e-9d0e-3f1a2b4c5d6e", "7e1d9a30-11aa-4b6c-8f2d-5c9e0a7b3d41"
_IN_ENTRA = {"oid": OID, "tid": "TENANT-ID", "ver": "2.0", "groups": [GROUP_ID]}
_IN_OKTA = {"ver": 1, "login": "dana@corp.example", "groups": ["Everyone", "temps"]}
_IN_KEYCLOAK = {"sub": OID, "preferred_username": "dana", "groups": ["/temps", "/eng/web"]}
ACCESS = {
    ENTRA: _IN_ENTRA | {"aud": "API-APP-ID", "sub": "in-api", "azp": "AGENT", "scp": "sayso.run"},
    OKTA: _IN_OKTA
    | {"aud": "api://sayso", "sub": "dana@corp.example", "cid": "0oa1", "uid": "00u1"}
    | {"scp": ["openid", "sayso.run"]},
    KEYCLOAK: _IN_KEYCLOAK
    | {"aud": ["sayso-api", "account"], "typ": "Bearer", "azp": "agent"}
    | {"scope": "profile sayso.run", "realm_access": {"roles": ["temps"]}},
}
ID = {
    ENTRA: _IN_ENTRA | {"sub": "in-the-pages"},
    OKTA: _IN_OKTA | {"sub": "00u1"},
    KEYCLOAK: _IN_KEYCLOAK | {"typ": "ID", "azp": "sayso"},
    GOOGLE: {"sub": "1076", "email": "dana@corp.example", "email_verified": True}
    | {"hd": "corp.example"},
}
OVERAGE = {"groups": None, "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {}}}


@pytest.fixture
def issuer(monkeypatch):
    def of(provider, **changes):
        changed = {f"SAYSO_OIDC_{name.upper()}": value for name, value in changes.items()}
        return Issuer(monkeypatch, recipe(provider) | changed)

    return of


@pytest.fixture
def reports(workspace):
    workspace.write("sayso.yaml", POLICY)
    bans = (f"group:{name}#member blocked report:1" for name in ("temps", GROUP_ID))
    workspace.relate("user:* reader report:1", *bans)
    return workspace


def identify(issued, claims):
    return Oidc.from_environment().identify(issued.token(claims))


def groups_of(identity):
    return {row.object.removeprefix("group:") for row in identity.relationships}


@pytest.mark.parametrize("provider", ACCESS)
def test_a_person_is_the_same_in_a_run_and_in_the_pages(reports, issuer, provider):
    issued = issuer(provider)

    def run(**changes):
        token = issued.token(ACCESS[provider] | changes)
        return reports.gate().start_with_token(token, "assistant")

    signed_in = issued.sign_in(ID[provider])
    assert run().user == signed_in.user
    assert groups_of(signed_in) == groups_of(identify(issued, ACCESS[provider]))
    assert run().check("report.read", {"id": 1}).reason == "not_related"
    assert run(groups=None).check("report.read", {"id": 1}).allowed


APPLICATION = "an application's own token"
REFUSED = {
    "overage": (ENTRA, OVERAGE, "past 200 groups"),
    "hasgroups": (ENTRA, {"groups": None, "hasgroups": True}, "past 200 groups"),
    "some groups, and more elsewhere": (ENTRA, OVERAGE | {"groups": ["a"]}, "left this user's"),
    "groups that are no names": (KEYCLOAK, {"groups": [{"name": "temps"}]}, "not a list of names"),
    "Entra, idtyp": (ENTRA, {"idtyp": "app"}, APPLICATION),
    "Entra, no idtyp": (ENTRA, {"sub": OID, "scp": None, "roles": ["sayso.run"]}, APPLICATION),
    "Okta, no uid": (OKTA, {"uid": None}, APPLICATION),
    "Okta, sub": (OKTA, {"sub": "0oa1"}, APPLICATION),
    "Keycloak, name": (KEYCLOAK, {"preferred_username": "service-account-agent"}, APPLICATION),
    "Keycloak, host": (KEYCLOAK, {"clientHost": "192.0.2.1"}, APPLICATION),
    "Auth0, sub": (KEYCLOAK, {"sub": "abc@clients"}, APPLICATION),
    "Auth0, gty": (KEYCLOAK, {"gty": "client-credentials"}, APPLICATION),
    "RFC 9068": (KEYCLOAK, {"client_id": OID}, APPLICATION),
    "DPoP": (OKTA, {"cnf": {"jkt": "0ZcO"}}, "bound to a key"),
    "mutual TLS": (KEYCLOAK, {"cnf": {"x5t#S256": "bwcK"}}, "bound to a key"),
    "an ID token": (KEYCLOAK, {"typ": "ID"}, "an ID token"),
    "a refresh token": (KEYCLOAK, {"typ": "Refresh"}, "not an access token"),
    "no scope": (ENTRA, {"scp": None}, "lacks the scope `api://API-APP-ID/sayso.run`"),
    "a longer scope": (KEYCLOAK, {"scope": "sayso.runner"}, "lacks the scope"),
    "another scope": (OKTA, {"scp": ["openid"]}, "lacks the scope"),
    "version 1": (ENTRA, {"iss": "https://sts.windows.net/T/"}, "`iss` is https://sts.windows"),
    "no audience mapper": (KEYCLOAK, {"aud": "account"}, "`aud` is account, not sayso-api"),
    "no audience": (KEYCLOAK, {"aud": None}, "`aud` is None"),
    "no expiry": (OKTA, {"exp": None}, "missing claim (`exp`)"),
    "not valid yet": (OKTA, {"nbf": 4e9}, "(`nbf`)"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_gives_its_cause_to_the_caller_and_the_log(issuer, caplog, name):
    provider, changes, cause = REFUSED[name]
    token, oidc = issuer(provider).token(ACCESS[provider] | changes), Oidc.from_environment()
    for _ in range(3):
        with pytest.raises(SaysoError) as refusal:
            oidc.identify(token)
    assert cause in str(refusal.value)
    assert [cause in line for line in caplog.messages] == [True]
    assert not any(part in caplog.text for part in token.split("."))


def test_made_up_tokens_neither_reach_the_log_nor_flood_it(issuer, caplog):
    issued, oidc = issuer(OKTA), Oidc.from_environment()
    tokens = [issued.token(ACCESS[OKTA] | {"login": f"u{n}", "scp": []}) for n in range(80)]
    for token in ("hunter2", "hunter2.hunter2.hunter2", *tokens):
        with pytest.raises(SaysoError):
            oidc.identify(token)
    assert len(caplog.messages) == 51
    assert "hunter2" not in caplog.text


def test_left_out_groups_matter_only_to_a_policy_that_has_groups(reports, issuer):
    issued = issuer(ENTRA)
    token = issued.token(ACCESS[ENTRA] | OVERAGE)
    with pytest.raises(SaysoError, match="past 200 groups"):
        reports.gate().start_with_token(token, "assistant")
    with pytest.raises(SaysoError, match="past 200 groups"):
        issued.sign_in(ID[ENTRA] | OVERAGE, reports.project())
    reports.write("sayso.yaml", POLICY.replace("group", "team"))
    assert reports.gate().start_with_token(token, "assistant").user == OID


@pytest.mark.parametrize(
    ("claim", "claims", "groups"),
    [
        ("groups", {}, {"temps", "/temps", "eng/web", "/eng/web"}),
        ("realm_access.roles", {}, {"temps"}),
        ("resource_access.my.app.roles", {"resource_access": {"my.app": {"roles": ["a"]}}}, {"a"}),
        ("https://corp.example/groups", {"https://corp.example/groups": "a"}, {"a"}),
        ("roles", OVERAGE | {"roles": ["a"]}, {"a"}),
    ],
)
def test_paths_and_nested_claims(issuer, claim, claims, groups):
    issued = issuer(KEYCLOAK, groups_claim=claim)
    assert groups_of(identify(issued, ACCESS[KEYCLOAK] | claims)) == groups


def test_a_guest_has_a_name_that_nobody_else_can_have(reports, issuer):
    issued, written = issuer(ENTRA, user_claim="upn"), "mina_other.com%23EXT%23@corp.example"

    def run(upn):
        token = issued.token(ACCESS[ENTRA] | {"upn": upn})
        return reports.gate().start_with_token(token, "assistant")

    guest = run("mina_other.com#EXT#@corp.example")
    assert guest.user == written
    assert guest.check("report.read", {"id": 1}).reason == "not_related"
    assert run("100%@corp.example").user == "100%@corp.example"
    for name, cause in ((written, "imitates a guest"), ("hr#member", "does not name a user")):
        with pytest.raises(SaysoError, match=cause):
            run(name)


def test_keys_that_cannot_be_used_do_not_spoil_the_others(issuer):
    issued = issuer(KEYCLOAK)
    good = issued.published.pop()
    issued.published += [
        good | {"kid": "b", "crv": "BP-256"},
        good | {"kid": "c", "x": "AA"},
        good | {"use": "enc"},
        {"kty": "OKP", "crv": "Ed9", "x": "AA"},
        {"kty": "AKP", "alg": "ML-DSA-44", "pub": "AA"},
        {"kty": "RSA"},
        "a key",
    ]
    with pytest.raises(SaysoError, match="no RSA or ECDSA key"):
        identify(issued, ACCESS[KEYCLOAK])
    issued.published.append(good)
    assert identify(issued, ACCESS[KEYCLOAK]).user == "dana"


@pytest.mark.parametrize("provider", [ENTRA, KEYCLOAK])
def test_no_token_that_an_agent_may_hold_is_an_administrators(issuer, provider):
    issued, oidc = issuer(provider), Oidc.from_environment()
    runs, admin = oidc.settings.audience, oidc.settings.admin_audience

    def person(**changes):
        return oidc.identify_person(issued.token(ACCESS[provider] | changes))

    assert person(aud=admin, scp="other", scope=None).user == issued.sign_in(ID[provider]).user
    for changes, cause in (
        ({"aud": runs}, "`aud`"),
        ({"aud": [admin, runs]}, "also starts runs"),
        ({"aud": admin, "idtyp": "app"}, APPLICATION),
    ):
        with pytest.raises(SaysoError, match=cause):
            person(**changes)


def test_google_signs_in_the_companys_people_alone(issuer):
    issued = issuer(GOOGLE)
    for spelling in (issued.url, "accounts.google.com"):
        assert issued.sign_in(ID[GOOGLE] | {"iss": spelling}).user == "dana@corp.example"
    for changes in ({"hd": None}, {"hd": "other.example"}, {"email_verified": False}):
        with pytest.raises(SaysoError, match=r"HOSTED_DOMAIN|not verified"):
            issued.sign_in(ID[GOOGLE] | changes)


@pytest.mark.parametrize("mark", [{"azp": "1076"}, {"email": "job@corp.iam.gserviceaccount.com"}])
def test_a_google_service_account_is_no_user(issuer, mark):
    issued = issuer(GOOGLE, audience="https://sayso.example")
    with pytest.raises(SaysoError, match=APPLICATION):
        identify(issued, ID[GOOGLE] | {"aud": "https://sayso.example"} | mark)


@pytest.mark.parametrize(
    ("provider", "prompt", "fresh", "stale"),
    [(GOOGLE, "select_account", 200, 400), (ENTRA, "login", 0, 200)],
)
def test_a_passkey_takes_a_recent_sign_in(issuer, provider, prompt, fresh, stale):
    issued, oidc, now = issuer(provider), Oidc.from_environment(), time.time()
    assert oidc.afresh()["prompt"] == prompt
    oidc.check_fresh(issued.sign_in(ID[provider] | {"auth_time": now - fresh}), now)
    for proved in (now - stale, None):
        with pytest.raises(SaysoError, match="sayso enrol"):
            oidc.check_fresh(issued.sign_in(ID[provider] | {"auth_time": proved}), now)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"required_scopes": "a"}, "did you mean SAYSO_OIDC_REQUIRED_SCOPE"),
        ({"required_scope": '"sayso.run"'}, "no quotes"),
        ({"audience": ""}, "set SAYSO_OIDC_AUDIENCE too"),
        ({"admin_audience": "sayso-api"}, "one of its own"),
    ],
)
def test_a_slip_in_the_settings_is_loud(issuer, slip, message):
    issuer(KEYCLOAK, **slip)
    with pytest.raises(SaysoError, match=message):
        Oidc.from_environment()
