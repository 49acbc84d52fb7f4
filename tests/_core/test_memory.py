import pytest

from chalklearn._core.memory import _memory_limit

V1_UNLIMITED = "9223372036854771712"
CONTAINERS = {
    "v2": ("0::/", {"memory.max": "5000"}),
    "v2, above its own group": ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000"}),
    "v1": ("4:memory:/docker/1f\n3:cpu,cpuacct:/", {"memory/memory.limit_in_bytes": "5000"}),
    "v1, in its own group": (
        "4:memory:/job",
        {"memory/memory.limit_in_bytes": V1_UNLIMITED, "memory/job/memory.limit_in_bytes": "5000"},
    ),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_containers_limit_is_found(container, tmp_path):
    groups, limits = CONTAINERS[container]
    assert _memory_limit(tmp_path / "nowhere") > 10**8
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _memory_limit(tmp_path) == 5000
