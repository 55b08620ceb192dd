"""Folder jobs on a real Dask cluster, whose processes listen on loopback only."""

import os
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from command import files_in, pillow_jpeg, records, run, save

from dctcodec.folders import Encode, convert

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@dataclass(frozen=True)
class Fatal(Encode):
    """Kills its worker on reaching the file `victim`: every time, or until `mark` exists."""

    victim: str = ""
    mark: Path | None = None

    def convert(self, pictures):
        for picture, result in zip(pictures, super().convert(pictures), strict=True):
            if picture.path.name == self.victim and not (self.mark and self.mark.exists()):
                if self.mark:
                    self.mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield result


def test_the_command_gives_the_same_files_through_a_cluster(client):
    save("in/a.png"), save("in/deep/crème brûlée.jpg"), save("in/kept.png")
    Path("in/bad.png").write_text("damaged")
    for folder in "here", "there":
        save(f"{folder}/kept.jpg", quality=5)
    line = "encode in --fit 40x40 --json -o"
    here = records(run(f"{line} here", status=1))
    there = records(run(f"{line} there --scheduler {client.scheduler.address}", status=1))
    assert [record["status"] for record in there] == ["written", "failed", "written", "kept"]
    assert [record["error"] for record in there] == [record["error"] for record in here]
    assert files_in("there") == files_in("here")
    for name in files_in("here"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()


def test_files_are_not_edited_in_place(client):
    original = save("in/a.jpg")
    line = f"transform in -o in --force --rotate 90 --scheduler {client.scheduler.address}"
    assert "in place" in run(line, status=1).stderr
    assert Path("in/a.jpg").read_bytes() == original


def test_a_worker_that_is_killed_half_way_through_a_batch_loses_nothing(client, tmp_path):
    for number in range(128):
        save(f"in/{number:03}.png")
    client.wait_for_workers(2)
    job = Fatal(victim="042.png", mark=tmp_path / "killed")
    outcomes = list(convert(job, ["in"], "out", client=client))
    assert job.mark.exists()
    assert [outcome.status for outcome in outcomes] == ["written"] * 128
    assert [path.read_bytes() for path in Path("out").glob("*.jpg")] == [pillow_jpeg()] * 128


def test_a_file_that_kills_every_worker_fails_alone(client):
    save("in/a.png"), save("in/b.png")
    client.wait_for_workers(2)
    fatal, other = convert(Fatal(victim="a.png"), ["in"], "out", client=client)
    assert (fatal.status, other.status) == ("failed", "written")
    assert "workers died" in fatal.error


def test_losing_the_scheduler_is_an_error_that_the_command_can_report():
    class Stop(distributed.SchedulerPlugin):
        def update_graph(self, scheduler, **_):
            scheduler.loop.add_callback(scheduler.close)

    save("in/a.png")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": 1}),
        distributed.LocalCluster(n_workers=0, processes=False, **options) as cluster,
        distributed.Client(cluster.scheduler_address, set_as_default=False) as client,
    ):
        cluster.scheduler.add_plugin(Stop())
        with pytest.raises(ConnectionError, match="scheduler was lost"):
            list(convert(Encode(), ["in"], "out", client=client))


def test_losing_the_scheduler_while_fetching_outcomes_is_the_same_error(client, monkeypatch):
    async def closed(*_, **__):
        raise distributed.comm.CommClosedError("Stream is closed")

    save("in/a.png")
    monkeypatch.setattr(client, "_gather_remote", closed)
    with pytest.raises(ConnectionError, match="scheduler was lost"):
        list(convert(Encode(), ["in"], "out", client=client))


def test_a_scheduler_that_does_not_answer_is_named():
    save("in/a.png")
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": 0.2}):
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        assert address in run(f"encode in -o out --scheduler {address}", status=1).stderr


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("http://{}:{}", "unknown address scheme"),
        ("tls://{}:{}", "needs certificates"),
        ("tcp://{}", "missing port"),
        ("tcp://{}:{}00000", "from 1 to 65535"),
        ("tcp:/{}:{}", "invalid address"),
    ],
)
def test_a_mistyped_address_is_refused_before_a_client_is_made(monkeypatch, form, cause):
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: pytest.fail("made a client"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = form.format(*closed.getsockname())
        error = run(f"encode . -o out --scheduler {address}", status=2).stderr
    assert address in error and cause in error


def test_missing_dask_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[dask]" in run("encode . -o out --scheduler 127.0.0.1", status=1).stderr
