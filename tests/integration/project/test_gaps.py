"""docs/gaps.md lists the gaps as they are declared."""

import re

from harness import ROOT

LITERAL = r'"(?:[^"\\\n]|\\.)*"'
DECLARATION = rf'(?:GAP\((\w+)|\{{"(\w+)"),\s+(0|EVERY_FEATURE|FEATURE_[\w |]+),((?:\s*{LITERAL})+)'


def declared():
    """Each code, the features that it spoils, and its sentence up to any macro in it."""
    sources = sorted((ROOT / "aggregator/sources").rglob("*.c"))
    texts = [(ROOT / "aggregator/model/gaps.def").read_text()]
    for path in sources:
        texts += re.findall(r"const struct gap \w+\[\] = (.*?)\n};", path.read_text(), re.DOTALL)
    for own, code, spoils, literals in re.findall(DECLARATION, "\n".join(texts)):
        features = ", ".join(f"`{name.lower()}`" for name in re.findall(r"FEATURE_(\w+)", spoils))
        sentence = "".join(part[1:-1] for part in re.findall(LITERAL, literals))
        yield own or code, "all" if spoils == "EVERY_FEATURE" else features, sentence


def test_the_manual_has_each_gap_with_what_it_spoils():
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\| (.*) \|$", (ROOT / "docs/gaps.md").read_text(), re.M)
    gaps = sorted(declared())
    assert len(gaps) > 70
    assert [(code, spoils.strip()) for code, spoils, _ in sorted(rows)] == [g[:2] for g in gaps]
    for (code, _, shown), (_, _, sentence) in zip(sorted(rows), gaps, strict=True):
        is_described = shown.startswith("(") and sentence.endswith("%s")
        assert is_described or shown.startswith(sentence.replace("\\", "").replace("%s", "...")), (
            code
        )
