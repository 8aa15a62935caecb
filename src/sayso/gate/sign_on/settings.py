"""The settings of single sign-on. Reading them needs none of the server's packages."""

import os
import re

from msgspec import Struct

from sayso.base.errors import InputError, RefusedError
from sayso.base.warn import warn

_PREFIX = "SAYSO_OIDC_"
_GROUP_RELATION = "group#member"
_SCOPE = r"[!#-\[\]-~]+"  # as OAuth has it; so it can stand between quotes in a header


class MissingScopeError(RefusedError):
    """The token is a user's, but was not given the scope that the operator requires."""


class OidcSettings(Struct, frozen=True, kw_only=True):
    """Each comes from SAYSO_OIDC_ and its name in capitals."""

    issuer: str
    audience: str = ""
    admin_audience: str = ""
    client_id: str = ""
    client_secret: str = ""
    scopes: str = "openid profile email"
    user_claim: str = "sub"
    groups_claim: str = "groups"
    group_relation: str = _GROUP_RELATION
    required_scope: str = ""
    hosted_domain: str = ""

    @property
    def is_google(self) -> bool:
        return self.issuer == "https://accounts.google.com"

    def check(self) -> None:
        if not (self.audience or self.admin_audience or self.client_id):
            fix = "set SAYSO_OIDC_AUDIENCE for access tokens, or SAYSO_OIDC_CLIENT_ID for sign-in"
            raise InputError("SAYSO_OIDC_ISSUER alone accepts no token", fix)
        if self.admin_audience and self.admin_audience == self.audience:
            cause = "SAYSO_OIDC_ADMIN_AUDIENCE is the audience of the tokens that agents hold"
            raise InputError(cause, "give it one of its own")
        if not re.fullmatch(r"[\w-]+#[\w-]+", self.group_relation):
            raise InputError("SAYSO_OIDC_GROUP_RELATION must look like group#member")
        if self.required_scope and not self.audience:
            cause = "SAYSO_OIDC_REQUIRED_SCOPE is for access tokens, and none is accepted"
            raise InputError(cause, "set SAYSO_OIDC_AUDIENCE too")
        _check_scopes(self.required_scope)
        if self.is_google and not self.hosted_domain:
            warn("anybody with a Google account can sign in; set SAYSO_OIDC_HOSTED_DOMAIN")


def settings_from_environment() -> OidcSettings | None:
    known = {_PREFIX + name.upper(): name for name in OidcSettings.__struct_fields__}
    for variable in os.environ:
        if variable.startswith(_PREFIX) and variable not in known:
            _complain_of(variable)
    given = {name: value.strip() for each, name in known.items() if (value := os.getenv(each))}
    if given and "issuer" not in given:
        raise InputError("single sign-on is half set up", "set SAYSO_OIDC_ISSUER")
    return OidcSettings(**given) if given else None


def required_scopes() -> list[str]:
    """What a client must ask the provider for."""
    _check_scopes(scopes := _setting("REQUIRED_SCOPE"))
    return scopes.split()


def groups_at_sign_in() -> str:
    """The relation that a provider gives people when they sign in. Empty if none signs them in."""
    return (_setting("GROUP_RELATION") or _GROUP_RELATION) if _setting("CLIENT_ID") else ""


def _setting(name: str) -> str:
    return os.environ.get(_PREFIX + name, "").strip()


def _check_scopes(scopes: str) -> None:
    if not all(re.fullmatch(_SCOPE, each) for each in scopes.split()):
        fix = "give the scope as the provider spells it, with no quotes"
        raise InputError("SAYSO_OIDC_REQUIRED_SCOPE is not a scope", fix)


def _complain_of(variable: str) -> None:
    """A slip would switch a check off. Other names may be a platform's, as in Kubernetes."""
    import difflib

    names = [name.upper() for name in OidcSettings.__struct_fields__]
    if close := difflib.get_close_matches(variable.removeprefix(_PREFIX).upper(), names, 1, 0.7):
        raise InputError(f"{variable} is not a setting", f"did you mean {_PREFIX}{close[0]}?")
    warn(f"{variable} is not a setting, and is ignored")
