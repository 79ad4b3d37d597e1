"""What people bring from perf, from other languages and from web pages."""

import json

import pytest

from cli.mocks import Mock, encodings, resolve, write

FIVE_CODES = "r11,r12,r13,r14,r15"


@pytest.mark.parametrize(
    "text",
    [
        "cycles:uP",
        "cycles:Su",
        "cycles:ub",
        "cycles:uW",
        "cycles/call-graph=dwarf,stack-size=8192,max-stack=3/u",
        "cycles/time=0,no-inherit,overwrite,nr=5,branch_type=any/u",
    ],
)
def test_what_steers_only_perfs_sampling_changes_no_attr(cli, on, text):
    ours, plain = resolve(cli, on("skylakex"), text, "cycles:u")
    assert ours == plain | {"event": text}


@pytest.mark.parametrize(
    "loose, strict",
    [
        ("/cpu/event=0x3c,cmask=1/", "cpu/event=0x3c,cmask=1/"),
        ("/cpu/event=0x3c/u,/cpu/event=0xc0,cmask=1/", "cpu/event=0x3c/u,cpu/event=0xc0,cmask=1/"),
        ("{/cpu/event=0x3c,cmask=1/,/cycles}:u", "{cpu/event=0x3c,cmask=1/,cycles}:u"),
        ("cpu /event=0x3c,cmask=1/ u", "cpu/event=0x3c,cmask=1/u"),
        ("page-faults:", "page-faults"),
        ("page-faults:,cycles:", "page-faults,cycles"),
        ("page-faults : u", "page-faults:u"),
        ("{cycles:, instructions} : u", "{cycles,instructions}:u"),
    ],
)
def test_a_spelling_that_perf_lets_pass_gives_the_same_plan(cli, on, loose, strict):
    ours, plain = (cli("check", "--strict", *on("skylakex"), "-e", e) for e in (loose, strict))
    assert ours == plain


@pytest.mark.parametrize("mask", "SIW")
def test_a_unit_mask_that_reads_as_a_modifier_is_found_in_the_tables(cli, tmp_path, mask):
    entry = {"EventName": f"LINES.{mask}", "EventCode": "1", "UMask": "2", "BriefDescription": "x"}
    mock = Mock(tmp_path).x86().table({"events.json": [entry]})
    assert encodings(cli, mock.flags, f"LINES:{mask}", f"LINES:{mask}:u") == [("cpu", 0x201)] * 2


def test_a_weak_group_is_split_only_if_it_does_not_fit(cli, on):
    def groups(events):
        output = cli("check", "--strict", *on("skylakex"), "-e", events).stdout
        return [line.split("%")[1].strip() for line in output.splitlines() if line[:4] == "cpu "]

    assert groups("{r11,r12}:W") == ["r11:W, r12:W"]
    assert groups(f"{{{FIVE_CODES}}}:W") == [f"{code}:W" for code in FIVE_CODES.split(",")]
    assert "split" in cli("check", *on("skylakex"), "-e", f"{{{FIVE_CODES}}}", status=1).stderr


def test_no_break_spaces_in_a_document_are_spaces(cli, on):
    text = '{\n  "events": ["cycles"], "metrics": null \n}'
    pasted = cli("check", *on("skylakex"), "--config", text.replace(" ", "\N{NO-BREAK SPACE}"))
    assert pasted.stdout == cli("check", *on("skylakex"), "--config", text).stdout


@pytest.mark.parametrize(
    "document, remedy",
    [
        ({"core": {"metrics": ["ipc"]}}, "the keys here are events, custom_events"),
        ({"metrics": ["ipc,cpi"]}, "give each name by itself"),
    ],
)
def test_a_misplaced_name_gets_a_remedy(cli, on, document, remedy):
    result = cli("check", *on("skylakex"), "--config", json.dumps(document), status=1)
    assert remedy in result.stderr


@pytest.mark.parametrize(
    "text, remedy",
    [
        ("// per cycle\na = cycles;", "a comment starts with #"),
        ("a = cycles // per cycle\n;", "a comment starts with #"),
        ("a = cpu/event=0x3c/ / 2;", "cpu@event=0x3c@"),
    ],
)
def test_foreign_syntax_in_a_metrics_file_gets_a_remedy(cli, on, tmp_path, text, remedy):
    flags = [*on("skylakex"), "--metrics-file", write(tmp_path / "mine", text)]
    assert remedy in cli("explain", *flags, "a", status=1).stderr


@pytest.mark.parametrize(
    "flags, remedy",
    [
        ("--config perf.json", "name the file perf.json with ConfigFile"),
        ("--cpus 8-15", "CPUs names no CPU that is online; choose among 0-7"),
    ],
)
def test_an_option_that_cannot_work_is_named_as_the_cause(cli, on, flags, remedy):
    assert remedy in cli("check", *on("skylakex"), *flags.split(), status=1).stderr


def test_an_error_quotes_an_event_as_it_was_typed(cli, on):
    assert '"/no/such/"' in cli("resolve", *on("skylakex"), "/no/such/", status=1).stderr
