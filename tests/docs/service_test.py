"""The HTTP example, with real clients on loopback."""

import signal
import socket
import struct
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest
from programs import HANG_SECONDS, example

Reply = tuple[int, str]
RELEASED = (200, "released\n")
REFUSED = (503, "no room for the task\n")


def reply_to(client: HTTPConnection) -> Reply:
    response = client.getresponse()
    return response.status, response.read().decode()


class Service:
    def __init__(self, settings: Path) -> None:
        self.settings = settings
        settings.write_text("")
        self.process = subprocess.Popen(
            [example("service"), "0", settings], stdout=subprocess.PIPE, text=True
        )
        self.port = int(self.next_line().removeprefix("listening on http://127.0.0.1:"))

    def next_line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline().rstrip("\n")

    def send(self, path: str) -> HTTPConnection:
        client = HTTPConnection("127.0.0.1", self.port, timeout=HANG_SECONDS)
        client.request("GET", path)
        return client

    def get(self, path: str) -> Reply:
        return reply_to(self.send(path))

    def metrics(self, *names: str) -> list[int]:
        lines = self.get("/metrics")[1].splitlines()
        ours = {line.split("{")[0]: line.split()[-1] for line in lines if '"requests"' in line}
        return [int(ours["filch_" + name]) for name in names]

    def await_metrics(self, **expected: int) -> None:
        deadline = time.monotonic() + HANG_SECONDS
        while (found := self.metrics(*expected)) != list(expected.values()):
            assert time.monotonic() < deadline, f"{found} never became {expected}"
            time.sleep(0.005)

    def fill(self) -> list[HTTPConnection]:
        held = [self.send("/hold") for _ in range(80)]
        self.await_metrics(tasks_started_total=30, queued_tasks=50)
        return held

    def reload(self) -> str:
        self.process.send_signal(signal.SIGHUP)
        return self.next_line().removeprefix(f"{self.settings} ")

    def stop(self) -> None:
        """Under a sanitizer, the exit status also says that nothing leaked or raced."""
        self.process.terminate()
        try:
            assert self.process.wait(HANG_SECONDS) == 0
        finally:
            self.process.kill()


@pytest.fixture
def service(tmp_path: Path) -> Iterator[Service]:
    running = Service(tmp_path / "pool.conf")
    yield running
    running.stop()


def test_each_outcome_has_its_reply_on_one_connection(service: Service) -> None:
    client = service.send("/primes?n=10000")
    assert reply_to(client) == (200, "1229\n")
    connection = client.sock
    for path, reply in {
        "/primes?n=ten": (400, "Invalid argument\n"),
        "/primes": (400, "Invalid argument\n"),
        "/fail": (500, "Input/output error\n"),
        "/slow": (200, "a cached answer\n"),
        "/elsewhere": (404, "no such endpoint\n"),
    }.items():
        client.request("GET", path)
        assert reply_to(client) == reply
    client.request("POST", "/primes?n=10", body="unwanted " * 20_000)
    assert reply_to(client) == (200, "4\n")
    assert client.sock is connection


def test_a_timeout_frees_its_thread(service: Service) -> None:
    service.settings.write_text("core=1, max=1")
    assert service.reload() == "was applied"
    assert service.get("/slow") == (200, "a cached answer\n")
    assert service.get("/primes?n=10") == (200, "4\n")


def test_concurrent_clients_get_their_own_answers(service: Service) -> None:
    primes = [n for n in range(2, 300) if all(n % divisor for divisor in range(2, n))]
    with ThreadPoolExecutor(8) as clients:
        replies = list(clients.map(service.get, [f"/primes?n={n}" for n in range(300)]))
    assert replies == [(200, f"{sum(prime < n for prime in primes)}\n") for n in range(300)]


def test_of_100_held_requests_80_are_served_and_20_refused(service: Service) -> None:
    clients = [service.send("/hold") for _ in range(100)]
    service.await_metrics(threads=30, queued_tasks=50, tasks_rejected_total=20)
    service.get("/release")
    assert Counter(map(reply_to, clients)) == {RELEASED: 80, REFUSED: 20}


def test_metrics_are_served_as_prometheus_text(service: Service) -> None:
    response = service.send("/metrics").getresponse()
    assert response.getheader("Content-Type") == "text/plain; version=0.0.4"
    assert service.metrics("core_threads", "max_threads", "queue_capacity") == [30, 30, 50]


def test_clients_that_hang_up_cost_no_capacity(service: Service) -> None:
    for number, client in enumerate(service.fill()):
        if number % 2:  # a reset, where the others close in good order
            client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
    service.get("/release")
    service.await_metrics(tasks_completed_total=80)

    for sent in [
        b"",
        b"GET /hold HT",
        b"POST /hold HTTP/1.1\r\nHost: here\r\nContent-Length: 10\r\n\r\nhalf",
        b"GET /slow HTTP/1.1\r\nHost: here\r\n\r\n",
        b"GET /primes?n=1000 HTTP/1.1\r\nHost: here\r\n\r\n",
    ] * 10:
        with socket.create_connection(("127.0.0.1", service.port)) as connection:
            connection.sendall(sent)
    assert service.get("/hold") == RELEASED


def test_sighup_grows_the_pool_under_load(service: Service) -> None:
    held = service.fill()
    assert service.get("/hold") == REFUSED
    service.settings.write_text("\ufeff# for the sale\r\nCore = 40\r\nmax = 40 # was 30\r\n")
    assert service.reload() == "was applied"
    service.await_metrics(threads=40, queued_tasks=40, queue_capacity=50)
    held.append(service.send("/hold"))
    service.await_metrics(queued_tasks=41)
    service.get("/release")
    assert Counter(map(reply_to, held)) == {RELEASED: 81}


def test_a_bad_file_leaves_the_pool_as_it_was(service: Service) -> None:
    for text, complaint in {
        b"queue=5, cores=4": 'unknown key "cores"',
        b"queue=5, core=31": "max_threads",
        b"queue=5, policy=caller-runs": "would block the server's thread",
        b"queue=5\0, core=oops": "not UTF-8",
        "queue=5".encode("utf-16"): "not UTF-8",
        b"queue=5" + b" " * 70_000: "too long",
    }.items():
        service.settings.write_bytes(text)
        message = service.reload()
        assert message.startswith("was not applied: ") and complaint in message
    service.settings.unlink()
    assert service.reload() == "was not applied: No such file or directory"
    assert service.metrics("core_threads", "max_threads", "queue_capacity") == [30, 30, 50]
    assert service.get("/primes?n=10") == (200, "4\n")


def test_stopping_answers_every_held_request(service: Service) -> None:
    held = service.fill()
    service.stop()
    assert [reply_to(client)[0] for client in held] == [503] * 80


def test_a_bad_start_says_why(service: Service) -> None:
    for arguments, complaint in [
        (["http"], "'http' is not a port"),
        (["65536"], "'65536' is not a port"),
        ([str(service.port)], f"cannot listen on port {service.port}"),
        (["0", "absent.conf"], "absent.conf: No such file or directory"),
    ]:
        result = subprocess.run(
            [example("service"), *arguments], capture_output=True, text=True, timeout=HANG_SECONDS
        )
        assert result.returncode in (1, 2) and result.stderr.endswith(f"service: {complaint}\n")
