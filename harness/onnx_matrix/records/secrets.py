"""Keep credentials out of whatever is written or printed."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from urllib.parse import quote, unquote

HIDDEN = "****"
# A name that stands alone before the `@` is a token, except for ssh's customary `git@`.
_IN_ADDRESS = re.compile(r"(?<=://)(?!git@)[^/\s\"'<>]+(?=@)")
_IN_QUERY = re.compile(r"(?i)(?<=[?&])([\w-]*(?:token|key|secret|password|signature|sig|credential)=)([^&\s\"'<>#]+)")
_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credential|(?:api|access|private|licen[sc]e)[_-]?key)s?(?:$|[_-])"
    r"|(?:^|[_-])(?:key|pat|pass|pwd|auth|authorization|cookie)$"
)
# These look like secrets by name, and are settings of a language model, a place, or the shell's own.
_HARMLESS_NAME = re.compile(
    r"(?i)(?:^|[_-])(?:max|min|num|n|new|pad|eos|bos|unk|sep|cls|mask|special|input|output|state|sort)[_-](?:\w+[_-])*"
    r"(?:tokens?|key)(?:$|[_-])|[_-](?:ids?|file|path|dir|type|url)$|^PWD$"
)
_SHORTEST = 6


def without_credentials(text: str) -> str:
    """`text` with the credentials of every address in it hidden."""
    return _IN_QUERY.sub(rf"\1{HIDDEN}", _IN_ADDRESS.sub(HIDDEN, text)) if "://" in text else text


class Secrets:
    """The values of secret-looking variables and script `arguments`, and the credentials of addresses in `texts`."""

    def __init__(self, arguments: Sequence[str] = (), texts: Iterable[str] = ()) -> None:
        variables = dict(os.environ)
        values = {value for name, value in variables.items() if _is_secret(name)}
        values |= {value for _, value in _secret_arguments(arguments)}
        for text in (text for text in (*variables.values(), *arguments, *texts) if "://" in text):
            values |= {credential.rpartition(":")[2] for credential in _IN_ADDRESS.findall(text)}
            values |= {value for _, value in _IN_QUERY.findall(text)}
        # A shorter value, or a word such as `false`, would be hidden all over the logs.
        values = {value for value in values if len(value) >= _SHORTEST}
        spellings = {form for value in values for form in (value, unquote(value), quote(value, ""), repr(value)[1:-1])}
        self._values = sorted(spellings, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, HIDDEN)
        return without_credentials(text)

    def hide_arguments(self, arguments: Sequence[str]) -> tuple[str, ...]:
        """A command's words, in which even the shortest secret can be told from its place."""
        words = list(arguments)
        for place, value in _secret_arguments(arguments):
            words[place] = words[place].removesuffix(value) + HIDDEN
        return tuple(map(self.hide, words))


def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _secret_arguments(arguments: Sequence[str]) -> list[tuple[int, str]]:
    """The place and the value of each `--api-key VALUE`, `--api-key=VALUE` and `api_key=VALUE`."""
    found = []
    for place, (before, word) in enumerate(pairwise(("", *arguments))):
        name, _, value = word.partition("=")
        if before.startswith("-") and "=" not in before and _is_secret(before) and not word.startswith("--"):
            found.append((place, word))
        elif value and _is_secret(name.rpartition(".")[2]):
            found.append((place, value))
    return found
