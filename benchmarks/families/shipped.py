"""Heavy rows of the other tables, on the wheel's machine code and on code that is compiled here."""

from benchmarks.families import workloads_of
from benchmarks.wheel import installed_wheel
from benchmarks.workload import OURS, Workload

NEEDLESS_COLUMNS = ("Peak memory", "Compiling")

_ROWS = {  # by how their names begin
}


def _both_ways(workload: Workload) -> Workload:
    local = workload.contenders[OURS]
    from_wheel = local._replace(site=installed_wheel)
    return Workload(workload.load, {OURS: local, f"{OURS}, from the wheel": from_wheel})


WORKLOADS = {
    name: _both_ways(workload)
    for family, beginnings in _ROWS.items()
    for name, workload in workloads_of(family).items()
    if name.startswith(beginnings)
}
