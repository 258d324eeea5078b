"""`streamshape archive`, on a real Dask cluster in a network namespace that has only loopback."""

import os
import shutil
import sys

import pytest
from pipelines import posix_only, require, write_video

# Runs the command that follows it while a cluster of two processes is up.
WITH_CLUSTER = """
import logging, subprocess, sys
from distributed import LocalCluster
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
options = dict(host="127.0.0.1", scheduler_port=8786, dashboard_address=None, silence_logs=logging.CRITICAL)
with LocalCluster(n_workers=2, threads_per_worker=1, **options):
    status = subprocess.call(sys.argv[1:])
sys.exit(status)
"""


@posix_only
def test_a_cluster_gives_what_run_gives(start, images, clip, bracket_file, tmp_path):
    pytest.importorskip("distributed")
    require(shutil.which("ip") and os.geteuid() == 0, "network namespaces need root and iproute2")
    cut = write_video(tmp_path / "cut.mp4", images[:60], movflags="faststart")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    arguments = *(f"{name}={clip}" for name in "ab"), "cut.mp4", "--model", bracket_file, "--jsonl", "-"
    # With process ids of its own, the whole cluster ends if this test is cut short.
    prefix = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", sys.executable, "-c", WITH_CLUSTER]
    archive = start("archive", *arguments, "--cluster", "tcp://127.0.0.1:8786", prefix=prefix).finish(1)
    run = start("run", *arguments).finish(1)
    assert len(run.messages) > 130
    assert archive.messages == sorted(run.messages, key=lambda message: message["source"])
    assert run.complaint[0] in archive.complaint


@posix_only
def test_a_cluster_on_another_machine_needs_tls_or_consent(start, clip, bracket_file):
    require(shutil.which("unshare") and os.geteuid() == 0, "network namespaces need root and unshare")
    arguments = "archive", clip, "--model", bracket_file, "--cluster", "scheduler.invalid:8786"
    assert "--insecure" in start(*arguments, prefix=["unshare", "--net"]).finish(1).log
