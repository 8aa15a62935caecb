"""Keeps the parsed text of an accepted policy: YAML would be a fifth of a hook's time."""

import json
from contextlib import suppress

from sayso.base.documents import Document
from sayso.base.errors import PolicyError, StoreError
from sayso.base.reading import read_text
from sayso.policy.compiled import Policy
from sayso.policy.extending import MAX_POLICY_BYTES, PRESET_FILE
from sayso.policy.loading import PersonalText, PolicyText, takes_personal
from sayso.store.database import SHARED
from sayso.store.store import Store


def compiled(
    store: Store, accepted_as: tuple[str, str], text: PolicyText, personal: PersonalText | None
) -> Policy:
    key = accepted_as[0], f"parsed-2-{accepted_as[1]}"
    sources = [text.text, read_text(PRESET_FILE, MAX_POLICY_BYTES), personal and personal.text]
    sources += (each for pair in text.extended for each in pair)
    kept_for, data, own_data = json.loads(store.documents.get(*key) or "[null, null, null]")
    if kept_for == sources:
        own = Document(own_data, personal.path) if personal else None
        with suppress(PolicyError):  # only the text itself can give the error its line
            return text.compile_parsed(Document(data, text.path), own)
    document = text.document()
    own = personal.document() if personal and takes_personal(document) else None
    policy = text.compile_parsed(document, own)
    with suppress(StoreError), store.write(SHARED):
        store.documents.put(*key, json.dumps([sources, document.data, own and own.data]))
    return policy
