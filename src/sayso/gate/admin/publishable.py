"""What a policy must keep to on a server that it shares with other projects."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from sayso.base.errors import InputError, PolicyError, RefusedError
from sayso.gate.admin.actors import Actor, manages
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.loading import PolicyText


def compiled_draft(text: PolicyText) -> Policy:
    """For files that came over the network, and so need not be any that a disk could hold."""
    files = [(text.path, text.text), *text.extended, *text.modules]
    files += [(each.name, each.text) for each in text.attachments]
    files += [text.model_file] if text.model_file else []
    if not all(name and "\0" not in name for name, _ in files):
        raise InputError("one of the policy's files has no usable path")
    if {each for _, each in files} != {*text.texts().values()}:  # its history would lack one
        raise InputError("two of the policy's files have the same path")
    return text.compile()


def check_apart(project: Project, actor: Actor, policy: Policy) -> None:
    """That it reaches nothing of another project's, or of the server's, through its lookups."""
    own, published = _token_prefix(project.name), project.store.policies.projects()
    twins = (name for name in published if _token_prefix(name) == own)
    if project.name not in published and (twin := next(twins, None)):
        fix = "choose a name that differs in more than case and punctuation"
        raise InputError(f"there is a project called {twin} already", fix)
    for type, lookup in policy.lookups.items():
        if lookup.token and not lookup.token.startswith(own):
            cause = f"the lookup of `{type}` names a token that is not this project's"
            raise InputError(cause, f"give its variable a name that starts with {own}")
    if not manages(actor) and (new := _origins(policy) - _origins_in_force(project)):
        raise RefusedError(
            f"the server would start to call {min(new)}, so this version is for whoever runs "
            "the server to publish, beside its store"
        )


def _token_prefix(name: str) -> str:
    return f"SAYSO_LOOKUP_{re.sub(r'[^A-Z0-9]+', '_', name.upper()).strip('_')}__"


def _origins(policy: Policy) -> set[str]:
    urls = (urlsplit(each.url) for each in policy.lookups.values() if each.url)
    return {f"{url.scheme}://{url.netloc.lower()}" for url in urls}


def _origins_in_force(project: Project) -> set[str]:
    with suppress(PolicyError):
        return _origins(project.policy())
    return set()
