"""The libuv example, against the factor of coreutils."""

import signal
import subprocess

from programs import HANG_SECONDS, example

# The largest prime of 64 bits, which takes four billion divisions.
HARD = "18446744073709551557"


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)


def test_every_result_arrives_once() -> None:
    numbers = [str(number) for number in [*range(3000), 2**63, 2**64 - 1, 1_000_003**2]]
    ours = run(str(example("factor")), *numbers)
    assert (ours.returncode, ours.stderr) == (0, "")
    assert sorted(ours.stdout.splitlines()) == sorted(run("factor", *numbers).stdout.splitlines())


def test_a_failure_is_traced_to_its_number() -> None:
    result = run(str(example("factor")), "six", "6", "-6", str(2**64))
    assert (result.returncode, result.stdout) == (1, "6: 2 3\n")
    assert sorted(result.stderr.splitlines()) == [
        "factor: -6: Invalid argument",
        f"factor: {2**64}: Numerical result out of range",
        "factor: six: Invalid argument",
    ]


def test_easy_numbers_overtake_a_hard_one_which_an_interrupt_cancels() -> None:
    with subprocess.Popen(
        [example("factor"), HARD, "12"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout and process.stdout.readline() == "12: 2 2 3\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=HANG_SECONDS) == ("", f"factor: {HARD}: cancelled\n")
        assert process.returncode == 1
