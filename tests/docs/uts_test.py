"""The MPI example, on local ranks that talk through shared memory."""

import re

import pytest
from programs import public_copy, run_unprivileged

T3_NODES = 4_112_897

LOCAL_ONLY = "--mca plm isolated --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"


def count(ranks: int, binding: str) -> list[tuple[int, int]]:
    """Checks the total, and returns each rank's CPUs and workers."""
    command = f"mpirun {LOCAL_ONLY} --oversubscribe -n {ranks} --bind-to {binding} ./uts"
    with public_copy("uts") as directory:
        result = run_unprivileged(command.split(), directory)
    assert result.returncode == 0, result.stderr.decode()
    output = result.stdout.decode()
    assert f"T3 has {T3_NODES} nodes\n" in output
    shares = re.findall(r"rank \d+: cpus=(\d+) workers=(\d+) nodes=(\d+)\n", output)
    assert len(shares) == ranks
    assert all(int(nodes) > 0 for _, _, nodes in shares)
    return [(int(cpus), int(workers)) for cpus, workers, _ in shares]


def test_two_bound_ranks_size_their_pools_to_one_cpu_each() -> None:
    assert count(2, "hwthread:overload-allowed") == [(1, 1), (1, 1)]


@pytest.mark.parametrize("ranks", [1, 3])
def test_other_numbers_of_ranks_reach_the_same_total(ranks: int) -> None:
    assert all(workers == max(1, cpus - 1) for cpus, workers in count(ranks, "none"))
