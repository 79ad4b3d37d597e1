"""Ways to load QEMU's Arm PMU."""

COUNTERS = 6  # and one for cycles

LENGTH = 20_000_000
LOOP = f"loop {LENGTH // 2}"  # the workload's step for that many instructions


def copies(number, modifiers="u"):
    """Events copy0, copy1... that all count instructions, and differ in a field that is ignored."""
    return [f"armv8_pmuv3/inst_retired,config2={i},name=copy{i}/{modifiers}" for i in range(number)]
