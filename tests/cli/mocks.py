"""Small machines and tables, made up on the spot."""

import json

PMUS = "sys/bus/event_source/devices"
CPUS = "sys/devices/system/cpu"
FORMATS = {"event": "config:0-7", "umask": "config:8-15", "cmask": "config:24-31"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text, indent=1))
    return path


def x86_cpuinfo(vendor="GenuineIntel", family=6, model=85, stepping=4):
    return (
        f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n"
        f"model name\t: Some CPU\nstepping\t: {stepping}\n"
    )


class Mock:
    """A machine with four CPUs, and a folder for its tables. `flags` point the command at both."""

    def __init__(self, folder, tables=None):
        self.root = folder / "root"
        self.tables = tables or folder / "tables"
        self.flags = ["--host-root", self.root, "--event-tables", self.tables]
        self.file(f"{CPUS}/online", "0-3").file(f"{CPUS}/possible", "0-3").pmu("software", 1, {})

    def file(self, path, text):
        write(self.root / path, f"{text}\n")
        return self

    def pmu(self, name, number, formats=FORMATS, events=None, **files):
        files |= {f"format/{term}": bits for term, bits in formats.items()}
        files |= {f"events/{alias}": terms for alias, terms in (events or {}).items()}
        for path, text in {"type": number, **files}.items():
            self.file(f"{PMUS}/{name}/{path}", text)
        return self

    def x86(self, **identity):
        return self.file("proc/cpuinfo", x86_cpuinfo(**identity)).pmu("cpu", 4)

    def arm(self, midr, cpus=range(4), name="armv8_pmuv3_0", number=10):
        for cpu in cpus:
            self.file(f"{CPUS}/cpu{cpu}/regs/identification/midr_el1", f"0x{midr:016x}")
        return self.pmu(name, number, {"event": "config:0-15"}, cpus=f"{cpus[0]}-{cpus[-1]}")

    def tracepoints(self, ids):
        for name, number in ids.items():
            self.file(f"sys/kernel/tracing/events/{name.replace(':', '/')}/id", number)
        return self.file("sys/kernel/tracing/events/enable", 0).pmu("tracepoint", 2, {})

    def table(self, files, architecture="x86", cpu=".*"):
        """Writes the files of a model called "model"; "../x.json" holds standard events."""
        write(self.tables / architecture / "mapfile.csv", f"# ids\n{cpu},v1,model,core\n")
        (self.tables / architecture / "model").mkdir(exist_ok=True)
        for name, content in files.items():
            write(self.tables / architecture / "model" / name, content)
        return self


def resolve(cli, flags, *names):
    return cli("resolve", "--json", *flags, *names).rows


def encodings(cli, flags, *names):
    """The PMU and config of each row."""
    return [(row["pmu"], int(row["config"], 16)) for row in resolve(cli, flags, *names)]


def refusal(cli, flags, name):
    (row,) = cli("resolve", "--json", *flags, name, status=1).rows
    assert row["event"] == name
    return row["error"]
