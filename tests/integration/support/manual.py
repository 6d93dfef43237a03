"""The pages of the manual, and the commands in the README."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_under(heading):
    section = PAGES[0].read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    blocks = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    return [line.split("  #")[0].strip() for line in blocks.splitlines()]
