"""WebAuthn: makes single-use challenges, and verifies what an authenticator sends back."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import webauthn
from webauthn import helpers
from webauthn.helpers import bytes_to_base64url as encoded
from webauthn.helpers import structs

from sayso.approval.requests import Request
from sayso.base.clock import timestamp
from sayso.base.errors import RefusedError
from sayso.gate.admin.passkeys import Passkey, passkeys_of, use_passkey
from sayso.gate.admin.sign_ins import Ticket
from sayso.server.web.site import Site

CHALLENGE_LIFETIME = 180
_VERIFIED_USER = structs.UserVerificationRequirement.REQUIRED


def registration_options(site: Site, name: str) -> dict[str, Any]:
    options = webauthn.generate_registration_options(
        rp_id=site.host,
        rp_name="Sayso",
        user_name=name,
        challenge=_issue(site, name, secrets.token_bytes(32), step="enrol"),
        timeout=CHALLENGE_LIFETIME * 1000,
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.REQUIRED, user_verification=_VERIFIED_USER
        ),
        exclude_credentials=_descriptors(site, name),
    )
    return helpers.options_to_json_dict(options)


def registered(site: Site, name: str, sent: str) -> Passkey:
    """The new passkey, verified but not yet saved."""
    with _verifying():
        credential = helpers.parse_registration_credential_json(sent)
        challenge = helpers.parse_client_data_json(credential.response.client_data_json).challenge
    _take(site, challenge, name, "enrol")
    with _verifying():
        made = webauthn.verify_registration_response(
            credential=credential,
            expected_challenge=challenge,
            expected_rp_id=site.host,
            expected_origin=site.origin,
            require_user_verification=True,
        )
    public_key = encoded(made.credential_public_key)
    return Passkey(encoded(made.credential_id), name, public_key, made.sign_count, site.now())


def sign_in_options(site: Site) -> dict[str, Any]:
    """It names no passkey, so it shows nobody who has enrolled."""
    return _assertion_options(site, _issue(site, "", secrets.token_bytes(32), step="sign-in"), [])


def signer(site: Site, sent: str) -> str:
    credential, challenge = _parsed_assertion(sent)
    _take(site, challenge, "", "sign-in")
    return _verified(site, credential, challenge).name


def approval_challenge(request_id: str, binding: str, salt: str) -> bytes:
    """So a signature over it is a signature over one request for one exact call."""
    return hashlib.sha256(f"sayso-approval-1\n{request_id}\n{binding}\n{salt}".encode()).digest()


def approval_options(site: Site, name: str, request: Request) -> dict[str, Any]:
    if not (allowed := _descriptors(site, name)):
        raise RefusedError("you have no passkey yet")
    salt = secrets.token_hex(16)
    challenge = approval_challenge(request.id, request.binding, salt)
    _issue(site, name, challenge, step="approve", salt=salt)
    return _assertion_options(site, challenge, allowed)


def approval_proof(site: Site, name: str, request: Request, sent: str) -> dict[str, Any]:
    """Verifies an assertion for this request, and returns all that it takes to do so again."""
    credential, challenge = _parsed_assertion(sent)
    salt = _take(site, challenge, name, "approve").about["salt"]
    passkey = _verified(site, credential, approval_challenge(request.id, request.binding, salt))
    if passkey.name != name:
        raise RefusedError("that passkey is somebody else's")
    response = credential.response
    return {
        "credential": {
            "id": passkey.id,
            "rawId": passkey.id,
            "type": "public-key",
            "response": {
                "authenticatorData": encoded(response.authenticator_data),
                "clientDataJSON": encoded(response.client_data_json),
                "signature": encoded(response.signature),
            },
        },
        "public_key": passkey.public_key,
        "enrolled": timestamp(passkey.created),
        "rp_id": site.host,
        "origin": site.origin,
        "binding": request.binding,
        "salt": salt,
    }


def _verified(site: Site, credential: structs.AuthenticationCredential, expected: bytes) -> Passkey:
    def verify(passkey: Passkey) -> int:
        with _verifying():
            signed = webauthn.verify_authentication_response(
                credential=credential,
                expected_challenge=expected,
                expected_rp_id=site.host,
                expected_origin=site.origin,
                credential_public_key=helpers.base64url_to_bytes(passkey.public_key),
                credential_current_sign_count=passkey.sign_count,
                require_user_verification=True,
            )
        return signed.new_sign_count

    return use_passkey(site.project, encoded(credential.raw_id), verify)


def _parsed_assertion(sent: str) -> tuple[structs.AuthenticationCredential, bytes]:
    with _verifying():
        credential = helpers.parse_authentication_credential_json(sent)
        client_data = helpers.parse_client_data_json(credential.response.client_data_json)
    return credential, client_data.challenge


def _assertion_options(
    site: Site, challenge: bytes, allowed: list[structs.PublicKeyCredentialDescriptor]
) -> dict[str, Any]:
    options = webauthn.generate_authentication_options(
        rp_id=site.host,
        challenge=challenge,
        timeout=CHALLENGE_LIFETIME * 1000,
        allow_credentials=allowed,
        user_verification=_VERIFIED_USER,
    )
    return helpers.options_to_json_dict(options)


def _descriptors(site: Site, name: str) -> list[structs.PublicKeyCredentialDescriptor]:
    ids = (helpers.base64url_to_bytes(each.id) for each in passkeys_of(site.project, name))
    return [structs.PublicKeyCredentialDescriptor(each) for each in ids]


def _issue(site: Site, name: str, challenge: bytes, **about: str) -> bytes:
    site.sign_ins.issue("challenge", name, CHALLENGE_LIFETIME, about, encoded(challenge))
    return challenge


def _take(site: Site, challenge: bytes, name: str, step: str) -> Ticket:
    """Used up before it is verified, so that a failed try cannot be repeated either."""
    ticket = site.sign_ins.take("challenge", encoded(challenge))
    if ticket is None or (ticket.name, ticket.about["step"]) != (name, step):
        raise RefusedError("that challenge is used up or has expired; try again")
    return ticket


@contextmanager
def _verifying() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # on malformed input, the library lets its parsers' errors through
        foreseen = isinstance(error, helpers.exceptions.WebAuthnException)
        cause = str(error)[:200] if foreseen else "it is malformed"
        raise RefusedError(f"the passkey's answer does not verify: {cause}") from None
