"""The manual's links, its list of warnings and health gauges, and the output of mock machines."""

import re
import shlex

import pytest

from support import SOURCE
from support.manual import broken_links, fenced

TROUBLESHOOTING = (SOURCE / "docs/troubleshooting.md").read_text()

# For each file that logs a text made elsewhere as a warning, how those texts start.
PASSED_ON = {
    "cli/collectd_conf/storage.c": ["cannot store values of the type"],
    "plugin/perf.c": ["cannot store values of the type"],
    "cli/commands/top.c": [],  # Other warnings, held back until the screen is given up.
    "cli/run/run.c": ["cannot remove"],
    "config/schema.c": [],  # Those of its warn().
    "events/table_names.c": ["has no table for the CPU", "has no row of", "no table applies"],
    "events/tables.c": ["cannot read the"],
    "events/tracepoint_names.c": ["tracepoints need tracefs", "tracing cannot be read"],
}


@pytest.fixture(scope="module")
def sources():
    """The text of each C file, with adjacent strings joined."""
    top = SOURCE / "src"
    return {
        str(path.relative_to(top)): re.sub(r'(?<!\\)"\s+"', "", path.read_text())
        for path in top.rglob("*.c")
    }


def entries(heading):
    section = TROUBLESHOOTING.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?m)^\| `([^`]+)` \|", section)


def opening_words(template):
    """Up to four words from the start of a printf format, with "…" for each conversion."""
    text = re.sub(r"%[.\d]*[lz]*[a-z]", "…", template.replace('\\"', '"'))
    words = re.search(r"[A-Za-z-][^ :;,]*( [^ :;,]+){0,3}", text)
    return words and words[0]


def test_every_link_leads_somewhere():
    assert broken_links(SOURCE) == []


def test_the_readme_lists_every_page():
    index = (SOURCE / "README.md").read_text().split("## Manual")[1]
    pages = {path.name for kind in ("md", "pod") for path in SOURCE.glob(f"docs/*.{kind}")}
    assert set(re.findall(r"\(docs/(.*?)\)", index)) == pages


def test_every_health_gauge_has_an_entry(sources):
    gauges = re.findall(r'(?m)^ +\{"(\w+)",', sources["monitor/health.c"])
    assert "up" in gauges
    assert entries("Health gauges") == gauges


def test_every_warning_has_an_entry(sources):
    wanted, passing_on = [], set()
    for name, text in sources.items():
        for call in re.finditer(r"\b(?:log_warning|warn)\((?!schema, line, format)", text):
            template = re.match(r'[^";]*"((?:\\.|[^"\\])*)"', text[call.end() :])
            if words := template and opening_words(template[1]):
                wanted.append(words)
            else:
                passing_on.add(name)
    assert passing_on == PASSED_ON.keys()
    wanted += sum(PASSED_ON.values(), [])
    listed = "\n".join(entries("Warnings"))
    assert [words for words in wanted if words not in listed] == []


def test_every_entry_is_a_warning_that_exists(sources):
    text = "".join(sources.values()).replace('\\"', '"')
    parts = [part.strip() for entry in entries("Warnings") for part in entry.split("…")]
    assert [part for part in parts if part not in text] == []


def test_the_page_on_ipc_shows_what_the_mock_machines_print(cli, on):
    """A mock cannot count, so `check` stands in for the commands that do."""

    def run(line, machine):
        line = re.sub(r" --(interval|count) \d+", "", line)
        line = line.replace("/usr/share/collectd-perf", str(SOURCE / "conf"))
        _, command, *words = shlex.split(line)
        result = cli("check" if command in ("stat", "top") else command, *words, *on(machine))
        assert not result.stderr
        return result.stdout

    for language, block in fenced("docs/ipc.md"):
        if language == "json":
            cli("check", "--strict", "--config", block, *on("sapphirerapids"))
        elif language == "sh":
            machines = "sapphirerapids", "skylakex"
            printed = [run(line, name) for line in block.splitlines() for name in machines]
        else:
            assert any(block in output for output in printed), printed
