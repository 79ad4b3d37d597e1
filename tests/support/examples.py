"""The files of conf/ and the examples in docs/, fitted to a test."""

import os
import re

import pytest

from support import SOURCE
from support.collectd import sanitizer_environment

CONF = SOURCE / "conf"


def replace(text, changes):
    for old, new in changes.items():
        assert old in text, f"the example has no {old!r}"
        text = text.replace(old, str(new))
    return text


def example(name, changes):
    return replace((CONF / name).read_text(), changes)


def code_blocks(page, language):
    text = (SOURCE / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def make_old(cgroup):
    """Gets a cgroup and its descendants past any wait for their age or name."""
    for folder, _, _ in os.walk(cgroup):
        os.utime(folder, (1, 1))


def skip_under_sanitizer(reason):
    if sanitizer_environment():
        pytest.skip(reason)
