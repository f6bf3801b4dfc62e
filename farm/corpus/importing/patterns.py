"""Patterns for paths and tier names, such as `{dialect}/{speaker}/{word}_*.wav`."""

import re
import unicodedata

from farm.corpus.tables import column_key
from farm.errors import InputError

_TOKEN = re.compile(r"\{(\w[\w ]*)([+-]?)\}|\*\*/|\*|\?|.", re.S)


class Pattern:
    """`{name}` captures text, `*` skips any and `?` one letter, all within one folder name.

    Where a name can be divided in several ways, `{name+}` takes the most and `{name-}` the
    least. Case and Unicode form make no difference. A path may start with further folders.
    """

    def __init__(self, text: str, option: str, *, is_path: bool = True) -> None:
        self.text, self._option, self._is_path = text, option, is_path
        text = unicodedata.normalize("NFC", text.strip())
        if is_path:
            text = text.replace("\\", "/").removeprefix("./")
        self._tokens = list(_TOKEN.finditer(text))
        if not text or (is_path and any(token[0] in "{}" for token in self._tokens)):
            raise InputError(f"{option} {self.text!r}: write each field as in {{speaker}}.")
        self.fields = list(dict.fromkeys(column_key(t[1]) for t in self._tokens if t[1]))
        marks = [token[2] for token in self._tokens if token[2]]
        self._readings = (
            [self._compile(long_fields=marks[0] == "-", long_stars=marks[0] == "-")]
            if marks
            else [self._compile(long_fields=long, long_stars=not long) for long in (False, True)]
        )

    def match(self, name: str) -> dict[str, str] | None:
        name = unicodedata.normalize("NFC", name)
        first = self._readings[0].fullmatch(name)
        if first is None:
            return None
        second = self._readings[-1].fullmatch(name) or first
        for field, one, other in zip(self.fields, first.groups(), second.groups(), strict=True):
            if one != other:
                raise InputError(
                    f"{self._option} {self.text!r} fits {name} in two ways: its {field} could be "
                    f"{one!r} or {other!r}. Write {{{field}-}} for the shorter or {{{field}+}} "
                    "for the longer."
                )
        return dict(zip(self.fields, first.groups(), strict=True))

    def _compile(self, *, long_fields: bool, long_stars: bool) -> re.Pattern[str]:
        letter = "[^/]" if self._is_path else "."
        wildcards = {"**/": "(?:.*/)?", "*": f"{letter}*{'' if long_stars else '?'}", "?": letter}
        parts = [wildcards["**/"]] if self._is_path else []
        seen = set()
        for token in self._tokens:
            if not token[1]:
                parts.append(wildcards.get(token[0]) or re.escape(token[0]))
                continue
            group = f"f{self.fields.index(column_key(token[1]))}"
            long = token[2] == "+" if token[2] else long_fields
            fresh = f"(?P<{group}>{letter}+{'' if long else '?'})"
            parts.append(f"(?P={group})" if group in seen else fresh)
            seen.add(group)
        return re.compile("".join(parts), re.I | re.S)
