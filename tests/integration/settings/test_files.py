"""Files of settings as people write and save them, through `jobprof config`."""

import codecs
import re

import pytest
from harness import PREFIX, ROOT

PLAIN = """\
profile: [sample, -gpu]
output: "mes résultats/%j"
summary: false
costly_ranks: [0, 4-7]
regions:
  exclude: [tiny, "debug_*"]
limits:
  journal: 64MiB
metadata:
  Mesh: fine
"""
VALUES = {
    "profile": "mpi,regions,-gpu,sample,io",
    "output": '"mes résultats/%j"',
    "summary": "false",
    "costly_ranks": "0,4-7",
    "regions.exclude": "tiny,debug_*",
    "limits.journal": "64MiB",
    "metadata.Mesh": "fine",
}


def shown(shell, *arguments):
    """Each key's value and source."""
    lines = shell.run("jobprof", "config", "show", *arguments).stdout.splitlines()
    return {m[1]: (m[2], m[3]) for m in (re.fullmatch(r"(.+?): (.*?) +# (.*)", x) for x in lines)}


SAVED = {
    "plain": PLAIN.encode(),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16-le": codecs.BOM_UTF16_LE + PLAIN.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
    "markers": f"# mine\n%YAML 1.1\n--- # here\n{PLAIN}...\n---\n".encode(),
    "no last newline": PLAIN.rstrip().encode(),
    "otherwise": """\
x-base: &base {Summary: No, OUTPUT: elsewhere}
x-tiny: &tiny tiny
<<: *base
output: mes résultats/%j    # spaces need no quotes
Profile: Sample , -GPU
costly-ranks: 0, 4 - 7
REGIONS.exclude:
  - *tiny
  - debug_*
Limits: {Journal: 65536 kib}
metadata.Mesh:\tfine
""".encode(),
    "json": b"""{"profile": "sample,-gpu", "output": "mes r\\u00e9sultats/%j", "summary": false,
"costly_ranks": "0,4-7", "regions": {"exclude": "tiny, debug_*"},
"limits": {"journal": 67108864}, "metadata": {"Mesh": "fine"}}""",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_means_the_same_however_it_was_saved(shell, how):
    (shell.folder / "mon été.yaml").write_bytes(SAVED[how])
    settings = shown(shell, "mon été.yaml")
    assert {key: value for key, (value, at) in settings.items() if "été" in at} == VALUES
    checked = shell.run("jobprof", "config", "check", "mon été.yaml")
    assert checked.stdout == "mon été.yaml: a valid job file\n"


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "metadata:\nprofile:\nlimits:\n"])
def test_a_file_that_says_nothing(shell, text):
    (shell.folder / "job.yaml").write_text(text)
    assert shown(shell, "job.yaml") == shown(shell)


BOMB = "x-0: &a0 [x, x]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
REFUSED = [
    ("summary: no\noutptu: x", '2:1: unknown key "outptu"; did you mean "output"?'),
    ("limits:\n  jornal: 1MiB", '2:3: unknown key "jornal"; did you mean "journal"?'),
    ("journal: 1MiB", '1:1: unknown key "journal"; it belongs under "limits"'),
    ("limits:\n  summary: no", '2:3: unknown key "summary"; it belongs at the top'),
    ("colour: red", '1:1: unknown key "colour"; the keys here are profile, output,'),
    ("summary: no\nspool: /x", '2:1: unknown key "spool"; only the site\'s file can set that'),
    ("profile: [mpi, smaple]", '1:16: unknown feature "smaple"; did you mean "sample"?'),
    ("preset: lage", '1:9: unknown preset "lage"; did you mean "large"?'),
    ("mpi: {exclude: [MPI_Tset]}", '1:17: no recorded MPI call is named "MPI_Tset"; did you mean'),
    ("summary: no\noutput: a\nsummary: no", '3:1: duplicate key "summary"; it is on line 1 too'),
    ("summary: no\nSUMMARY: no", '2:1: duplicate key "SUMMARY"; it is on line 1 too'),
    ("limits.journal: 1M\nlimits: {journal: 1M}", '2:10: duplicate key "journal"; it is on line 1'),
    ("limits:\n\tjournal: 1MiB", "2:1: a tab is not allowed here; indent YAML with spaces"),
    ("output: é\r\n\tsummary: no", "2:1: a tab is not allowed here"),
    ("limits:\n\tjournal: 1MiB".encode("utf-16"), "2:1: a tab is not allowed here"),
    ("output:\u00a0a\nsummary: no", "1:1: a no-break space (U+00A0) is no space to YAML"),
    ("output:\u00a0a\nsummary: no".encode("utf-16"), "1:1: a no-break space"),
    *(
        (f"\ufeff{text}".encode(encoding), complaint)
        for encoding in ("utf-8", "utf-16-le", "utf-16-be")
        for text, complaint in (
            ("# \U0001f680\r\nmetadata: {\U0001f680: @a}", "2:15: a value that begins with @"),
            ("# \U0001f680\u2028limits:\r\tjournal: 1MiB", "3:1: a tab is not allowed here"),
            ("summary: no\noutput:\u00a0a\nhtml: no", "2:8: a no-break space"),
            ("\r\noutput: \U0001f680\x01", "2:10: control characters are not allowed"),
        )
    ),
    ("limits:\n\u00a0\u00a0journal: 1MiB", "2:1: a no-break space"),
    ("output: \u201cmy runs\u201d", "1:9: curly quotes are no quotes to YAML"),
    ("```yaml\nsummary: no\n```", "1:1: this is a Markdown fence"),
    ("output: %j", "1:9: a value that begins with % must be in quotes"),
    ("regions: {exclude: *_io}", '1:20: no anchor "_io" comes before this alias; put a pattern'),
    ("regions: {exclude: [*.x]}", "1:22: a pattern that begins with * must be in quotes"),
    ("x-a: &a [*a]", '1:10: no anchor "a"'),
    ("output: 'open\nsummary: no", "2:12: found unexpected end of stream while scanning a quoted"),
    ("output: a\n  summary: no", "2:10: mapping values are not allowed in this context; check the"),
    ("summary: no\n---\nsummary: no", "3:1: a second document begins here"),
    ("\noutput: résultats".encode("latin-1"), "2:11: invalid trailing UTF-8 octet; save the file"),
    ("summary: no".encode("utf-16-le"), "1:2: control characters are not allowed; save the file"),
    ('output: "a\\0b"', "1:9: text cannot hold a NUL"),
    ("- mpi", '1:1: the file must hold keys and their values, as in "profile: ..."'),
    ("limits: 1MiB", '1:9: limits must hold keys and their values, as in "journal: ..."'),
    ("summary:", "1:9: summary has no value"),
    ("summary: [no]", "1:10: summary takes one value, not a list"),
    ("summary: maybe", '1:10: summary: "maybe" is neither true nor false'),
    ("limits: {journal: 9GiB}", "1:19: limits.journal: 9GiB is too much; the most is 256MiB"),
    ("output: $SCRATCH/x", "1:9: output: variables such as $SCRATCH/x are not expanded"),
    ("metadata: {a: {b: c}}", "1:15: metadata.a takes text or a list, not a mapping"),
    ('"\\e[2J": 1', '1:1: unknown key "\\x1b[2J"'),
    ("x-a: " + "[" * 100_000, "1:21: nested more than 16 levels deep"),
    (BOMB, "5:46: more than 20000 items or 1024 KiB, with aliases expanded"),
    ("#" * (256 * 1024 + 1), " larger than 256 KiB"),
    ("metadata:\n" + "".join(f" k{n}: {'v' * 999}\n" for n in range(99)), " the settings take"),
]


@pytest.mark.parametrize(("text", "complaint"), REFUSED, ids=[c[:40] for _, c in REFUSED])
def test_a_bad_job_file_is_refused_with_its_place_and_cause(shell, text, complaint):
    (shell.folder / "job.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    checked = shell.run("jobprof", "config", "check", "job.yaml", check=False)
    run = shell.run("jobprof", "run", "--profile", "job.yaml", "echo", "ran", check=False)
    assert (checked.returncode, run.returncode, run.stdout) == (1, 2, "")
    (line,) = run.stderr.splitlines()
    assert line.startswith(f"jobprof: job.yaml:{complaint}")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("automatc: {enabled: true}", '1:1: unknown key "automatc"; did you mean "automatic"?'),
        ("automatic: true", '1:12: automatic must hold keys and their values, as in "enabled'),
        (
            "automatic: {users: a}",
            '1:13: unknown key "users"; it belongs under "automatic.include"',
        ),
        ("spool: /a\nspool_max_age: 1d\noutput: a", '3:1: unknown key "output"; it belongs under'),
        ("automatic: {fraction: 25}", "1:23: automatic.fraction: 25 is too much; the most is 1"),
        ("locked: [output]", "1:9: locked must hold keys and their values"),
        ("defaults: {profile: none}", "1:21: defaults.profile cannot be none"),
        (
            "caps: {summary: no}",
            '1:8: unknown key "summary"; the keys here are profile, sample, limits',
        ),
        ("caps: {profile: -trace}", "1:17: caps.profile lists the features that are allowed"),
    ],
)
def test_a_bad_site_file_is_refused(shell, text, complaint):
    (shell.folder / "site.yaml").write_text(text)
    result = shell.run("jobprof", "config", "check", "site.yaml", check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(f"jobprof: site.yaml:{complaint}")


@pytest.mark.parametrize(
    ("make", "complaint"),
    [("true", "No such file"), ("mkdir", "not a regular file"), ("mkfifo", "not a regular file")],
)
def test_what_is_no_file_is_refused_at_once(shell, make, complaint):
    shell.run(make, "job.yaml")
    result = shell.run("jobprof", "run", "--profile", "job.yaml", "true", check=False, timeout=10)
    assert result.stderr.startswith(f"jobprof: job.yaml: {complaint}")


def test_show_gives_each_values_source(shell):
    (shell.folder / "site.yaml").write_text(
        "defaults: {summary: no, costly_ranks: 1, limits: {rank_files: 9}}\n"
        "locked: {output: /central/%u}\n"
        "caps: {limits: {journal: 2MiB}}\n"
    )
    (shell.folder / "job.yaml").write_text("preset: Large\ncostly_ranks: 3\nprofile: trace\n")
    settings = shown(shell, "--site", "site.yaml", "job.yaml,-trace,sample")
    assert settings["limits.region_depth"] == ("200", "built-in")
    assert settings["summary"] == ("false", "site.yaml:1")
    assert settings["limits.rank_files"] == ("0", "preset Large")
    assert settings["costly_ranks"] == ("3", "job.yaml:2")
    assert settings["profile"] == (
        "mpi,regions,gpu,sample,-trace,io",
        "built-in, job.yaml:3, command line",
    )
    assert settings["output"] == ("/central/%u", "locked at site.yaml:2")
    assert settings["limits.journal"] == ("2MiB", "capped at site.yaml:3")
    automatic = shown(shell, "--site", "site.yaml", "--automatic")
    assert automatic["limits.rank_files"] == ("0", "built-in, when automatic")
    assert automatic["spool_max_age"] == ("7d", "built-in")


def test_what_show_prints_is_a_job_file(shell):
    odd = 'metadata: {"a: b": "\\e[2J #\\n", n: "null"}\nregions: {include: ["f<a,b>", "*x"]}'
    (shell.folder / "odd.yaml").write_text(odd)
    first = shell.run("jobprof", "config", "show", "odd.yaml,-gpu").stdout
    (shell.folder / "again.yaml").write_text(first)
    second = shell.run("jobprof", "config", "show", "again.yaml").stdout
    assert "\x1b" not in first
    assert re.sub(r" +# \w.*", "", first) == re.sub(r" +# \w.*", "", second)


def test_every_installed_example_and_preset_is_valid(shell):
    files = sorted((PREFIX / "share/jobprof").rglob("*.yaml"))
    assert [path.name for path in files] == [p.name for p in sorted(ROOT.glob("configs/**/*.yaml"))]
    output = shell.run("jobprof", "config", "check", *files).stdout
    assert re.findall(r"(\w+)\.yaml: a valid site", output) == ["site"]
    for preset in (ROOT / "configs/presets").iterdir():
        assert f"preset {preset.stem}" in str(shown(shell, preset.stem))


def test_the_manual_has_the_table_of_keys_and_valid_examples(shell):
    table = shell.run("jobprof", "config", "keys", "--markdown").stdout
    assert table in (ROOT / "docs/configuration.md").read_text()
    help_text = shell.run("jobprof", "config", "keys").stdout
    assert re.findall(r"^  (\S+) \(", help_text, re.M) == re.findall(r"^\| `(.+?)`", table, re.M)

    pages = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    examples = re.findall(r"```yaml\n(.*?)```", pages, re.S)
    assert examples
    for example in examples:
        (shell.folder / "example.yaml").write_text(example)
        shell.run("jobprof", "config", "check", "example.yaml")
