"""Tells a secret that a command hands on from one that it only signs in with."""

import re

from msgspec.structs import replace

from sayso.base.addresses import is_loopback, split
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.call import Call

# The first word of a variable's name, and the domains of the service that issues it.
_ISSUERS = {
    "ANTHROPIC": "anthropic.com",
    "AWS": "amazonaws.com",
    "AZURE": "azure.com microsoft.com",
    "BITBUCKET": "bitbucket.org",
    "BUILDKITE": "buildkite.com",
    "CF": "cloudflare.com",
    "CIRCLE": "circleci.com",
    "CIRCLECI": "circleci.com",
    "CLOUDFLARE": "cloudflare.com",
    "CODECOV": "codecov.io",
    "DATADOG": "datadoghq.com datadoghq.eu",
    "DD": "datadoghq.com datadoghq.eu",
    "DIGITALOCEAN": "digitalocean.com",
    "DISCORD": "discord.com",
    "FIGMA": "figma.com",
    "FLY": "fly.io machines.dev",
    "GEMINI": "generativelanguage.googleapis.com",
    "GH": "github.com raw.githubusercontent.com ghcr.io",
    "GITHUB": "github.com raw.githubusercontent.com ghcr.io",
    "GITLAB": "gitlab.com",
    "GOOGLE": "googleapis.com",
    "HEROKU": "heroku.com",
    "HF": "huggingface.co",
    "LINEAR": "linear.app",
    "NETLIFY": "netlify.com",
    "NOTION": "notion.com",
    "NPM": "npmjs.org",
    "OPENAI": "openai.com",
    "OPENROUTER": "openrouter.ai",
    "SENDGRID": "sendgrid.com",
    "SENTRY": "sentry.io",
    "SLACK": "slack.com",
    "STRIPE": "stripe.com",
    "TWILIO": "twilio.com",
    "VERCEL": "vercel.com",
}
_MOST_USES = 10
_SIGNS_IN = (
    r"""(?i)((authorization|api[-_]?key|[\w-]*token|cookie): ?((bearer|token|basic|bot) )?"""
    r"""|\s(-u|--user|-a|--auth|--oauth2-bearer)[ =]?([^\s:]*:)?|://[^\s/@]*)["']*\Z"""
)
_GIVES_OPTION = r"""(?i)\s(--?[\w-]*(token|password|api-?key|auth|url|dsn)[ =]|-p)["']*\Z"""
_SETS_VARIABLE = r"""(^|\s)[A-Z_]\w*=["']*\Z"""


def secret_variables(call: Call, text: str) -> tuple[str, ...]:
    """Those in the command's `text`, apart from the credential of the service that it calls."""
    names = [name for name in dict.fromkeys(call.inherited) if variables.holds_secret(name)]
    return tuple(name for name in names if not _only_signs_in(call, name, text))


def _only_signs_in(call: Call, name: str, text: str) -> bool:
    if call.name in ("[", "[[", "test") or (call.name, name) == ("sayso", "SAYSO_RUN"):
        return True
    if name.endswith("DATABASE_URL") and "url://\0" in call.words and call.needs:
        return True
    starts = [use.start() for use in re.finditer(rf"\$\{{?{name}\b", text)]
    places = [text[max(start - 200, 0) : start] for start in starts]
    if not 0 < len(places) <= _MOST_USES:
        return False
    in_words = [place for place in places if not _is_assignment(place, call)]
    if not in_words:
        return True
    if not call.destinations:
        return False
    if all(each.usual for each in call.destinations):
        return all(re.search(_GIVES_OPTION, place) for place in in_words)
    if not all(re.search(f"{_SIGNS_IN}|{_GIVES_OPTION[4:]}", place) for place in in_words):
        return False
    issuer = name.partition("_")[0]
    hosts = [split(each.name)[0] for each in call.destinations]
    if domains := _ISSUERS.get(issuer, "").split():
        return all(any(f".{host}".endswith(f".{domain}") for domain in domains) for host in hosts)
    if not all(is_loopback(h) or issuer.lower() in re.split(r"[.-]", h) for h in hosts):
        return False
    # Anybody can register a name that looks like the variable's, so the host must be a known one.
    call.destinations = tuple(replace(each, sends=True) for each in call.destinations)
    return True


def _is_assignment(before: str, call: Call) -> bool:
    """`GH_TOKEN=$GITHUB_TOKEN gh …` hands the program what it could read anyway."""
    return bool(re.search(_SETS_VARIABLE, before)) and call.words[0] not in before.split()
