"""Keys, as administrators manage them. A key itself can only ask to be rotated."""

from msgspec.structs import asdict

from sayso.approval.requests import Person
from sayso.base.errors import InputError
from sayso.gate.admin import keys
from sayso.gate.remote.admin_wire import KeyName, KeyView, NewKey, Revoked, Rotation, key_view
from sayso.server.api.callers import FOR_STAFF, Kind
from sayso.server.api.endpoint import Asked, Operation


def list_keys(asked: Asked[Person]) -> list[KeyView]:
    """The project's keys, without their secrets."""
    return [*map(key_view, keys.live_keys(asked.project, asked.caller))]


def make_key(asked: Asked[Person], body: NewKey) -> KeyView:
    """Make a key. The reply holds its secret, this once."""
    return key_view(*keys.make_key(asked.project, person=asked.caller, **asdict(body)))


def rotate_key(asked: Asked[Person | keys.Key], body: Rotation) -> KeyView:
    """Give a key a new secret. Its runs go on."""
    caller = asked.caller
    if not (name := body.name or (isinstance(caller, keys.Key) and caller.name)):
        raise InputError("give the `name` of the key")
    return key_view(*keys.rotate_key(asked.project, name, caller, body.overlap))


def revoke_key(asked: Asked[Person], body: KeyName) -> Revoked:
    """Revoke a key with all of its secrets, and end the runs that it started."""
    return Revoked(body.name, keys.revoke_key(asked.project, body.name, asked.caller))


OPERATIONS = (
    Operation("GET /v1/keys", Kind.PERSON, list_keys),
    Operation("POST /v1/keys", Kind.PERSON, make_key),
    Operation("POST /v1/keys/rotate", FOR_STAFF, rotate_key),
    Operation("POST /v1/keys/revoke", Kind.PERSON, revoke_key, limited=False),
)
