"""Names and bytes that could break an output, and what every text must still be."""

import os
import random
import unicodedata

HOSTILE_NAMES = [
    "x" * 900,
    "\u6f22\u5b57" * 80,
    "\U0001f680 " * 60,
    "e\u0301" * 120,
    "\x1b[2J\x1b]0;title\x07\r\n\t\x7f\u009b\u202e",
    os.fsdecode(b"\xff\xfe\xc0\xaf\xed\xa0\x80\xe2\x82"),
    '%s%n"\\',
    " ",
]


def width(line):
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in line)
    return len(line) + wide - sum(unicodedata.combining(c) > 0 for c in line)


def assert_fit_for_a_terminal(text):
    for line in text.removesuffix("\n").split("\n"):
        assert not {unicodedata.category(c) for c in line} & {"Cc", "Cf", "Cs"}, ascii(line)
        assert width(line) <= 100 or "jobprof report /" in line, ascii(line)


def corrupt(original, seed):
    chance = random.Random(seed)
    data = bytearray(original)
    at = chance.randrange(len(data))
    if seed % 3 == 0:
        data[at] ^= 1 << chance.randrange(8)
    else:
        length = min(chance.choice([2, 8, 64, 4096]), len(data) - at)
        data[at : at + length] = chance.randbytes(length) if seed % 3 == 1 else bytes(length)
    return data


MARKUP = [
    "</script><script>window.harmed = 1</script>",
    "<!--<script>",
    "<img src=x onerror=window.harmed=1>",
    "]]>&amp;${x}`@DATA@",
    "__proto__",
]
