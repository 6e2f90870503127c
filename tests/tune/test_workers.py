"""Real processes and a real Dask scheduler, all started here and all on loopback."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import attrs
import pytest

from moabsim.tune import workers
from moabsim.tune.workers import dask_workers, local_workers
from tests.cli.running import document, run
from tests.tune.support import VARIED, swept, vary


@contextmanager
def altered(hands, change):
    """The same workers, with `change(number, task)` in place of each task."""
    sent = []
    with hands as real:
        yield real._replace(submit=lambda task: sent.append(task) or real.submit(change(len(sent), task)))


class Fatal:
    """Ends the worker that unpickles it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def test_two_processes_agree_with_one_although_one_is_killed(case):
    news, before = [], set(multiprocessing.active_children())
    hands = altered(local_workers(2), lambda number, task: Fatal() if number == 5 else task)
    assert swept(case, hands, tell=news.append) == swept(case)
    assert news == ["A worker was lost in mid-trial, so that trial is run again."]
    assert set(multiprocessing.active_children()) <= before


def test_trials_that_kill_their_workers_or_meet_other_code_fail_alone(case):
    def change(_, task):
        weight = task.policy.priority.service.parts["XFACTOR"].weight.value
        return {1: Fatal(), 2: attrs.evolve(task, code="other")}.get(weight, task)

    trials = swept(case, altered(local_workers(2), change), ["XFACTORWEIGHT=1,2,3"])["trials"]
    assert "lost twice" in trials[0]["error"]
    assert "another version of moabsim" in trials[1]["error"]
    assert trials[2]["summary"]["started"] == 100


def test_dask_agrees_with_one_process_also_when_a_worker_is_killed(case):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        address, arguments = cluster.scheduler_address, ("tune", case, *vary(*VARIED))
        assert document(*arguments, "--scheduler", address) == document(*arguments, "--workers", 1)

        victim, pid = min(client.run(os.getpid).items())
        held = []

        def freeze(number, task):
            if number == 1:
                os.kill(pid, signal.SIGSTOP)  # so that it surely dies with trials in hand
            return task

        def kill(done):
            if not held and (tasks := client.processing()[victim]):
                held.extend(tasks)
                os.kill(pid, signal.SIGKILL)

        try:
            found = swept(case, altered(dask_workers(address, print), freeze), progress=kill)
        finally:
            if not held:
                os.kill(pid, signal.SIGCONT)
        assert held
        assert found == swept(case)


def test_a_scheduler_that_is_not_there_is_a_plain_error(case, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = run("tune", case, *vary("FSWEIGHT=1"), "--scheduler", address)
    assert result.exit_code == 2
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr


@pytest.mark.parametrize("address", ["", "no-port", "tcp://no-port", "smoke://signal:1"])
def test_a_malformed_address_is_refused_before_any_connection(case, monkeypatch, address):
    monkeypatch.setattr(
        pytest.importorskip("distributed"), "Client", lambda *_, **__: pytest.fail("connects")
    )
    result = run("tune", case, *vary("FSWEIGHT=1"), "--scheduler", address)
    assert result.exit_code == 2
    assert "tcp://HOST:PORT" in result.stderr


def test_ctrl_c_ends_the_sweep_and_its_workers_quietly(case):
    program = "import moabsim.cli.progress as p; p.QUIET_SECONDS = 0; import moabsim.cli.main as m; m.main()"
    command = [sys.executable, "-c", program, "tune", case, *vary("XFACTORWEIGHT=1..9999"), "--workers", "2"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        first = process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        rest = process.communicate(timeout=60)  # the pipes close only when the workers have gone too
    assert first.startswith("Runs: ")
    assert (process.returncode, rest) == (130, ("", ""))
