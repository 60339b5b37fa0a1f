"""What an unquoted word means, as eksctl's YAML 1.1 parser has it. Dates and times stay text."""

from __future__ import annotations

import math
import re

NULLS = frozenset({"", "~", "null", "Null", "NULL"})

_BOOLEANS = {
    spelling: meaning
    for meaning, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|[0-9]+)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_ACCOUNT_ID = re.compile(r"0[0-9]{11}")


def meaning(text: str) -> bool | int | float | str | None:
    if text in NULLS:
        return None
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    # As a number, an account id would lose its leading zero and name another account.
    if text[0] not in "+-.0123456789" or len(text) > 64 or _ACCOUNT_ID.fullmatch(text):
        return text
    digits = text.replace("_", "")
    if OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 10 if digits.lstrip("+-").isdigit() else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # eksctl passes it on as JSON, where 20.0 is 20.
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    return text
