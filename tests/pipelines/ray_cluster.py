"""Runs a command against a real two-node Ray cluster, cut off from every network.

Ray looks up the machine's outside address by default, so the cluster and the command share a
new network namespace that has only loopback. A new process namespace ends them all together.

    run_on_cluster([sys.executable, "-m", "omega_env", "eval", "greedy", "random", "--ray=auto"])
"""

import os
import socket
import subprocess
import sys
import tempfile

#: The command finds the cluster's address here, as does `--ray auto`.
ADDRESS_VARIABLE = "RAY_ADDRESS"

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_memory_monitor_refresh_ms": "0",  # other jobs' memory must not get our workers killed
    "OMP_NUM_THREADS": "1",
}


def run_isolated(command, cwd=None, timeout=600):
    """Run a command where the only network is loopback, and return the finished process."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    # The shell stays, because the first process of a namespace must collect the orphans.
    shell = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?', "sh"]
    # pytest's own folders are too long for the paths of Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as scratch:
        environment = {**os.environ, **_SETTINGS, "RAY_TMPDIR": scratch}
        environment.pop(ADDRESS_VARIABLE, None)
        return subprocess.run(
            [*unshare, *shell, *map(str, command)],
            cwd=cwd,
            env=environment,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )


def run_on_cluster(command, cwd=None, timeout=600):
    """Like `run_isolated`, beside a cluster of two nodes with one CPU each."""
    return run_isolated([sys.executable, os.path.abspath(__file__), *command], cwd, timeout)


def refuse_other_networks(what):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(f"refusing to start {what} outside a network namespace with only loopback")


def _run_beside_cluster(command):
    from ray.cluster_utils import Cluster

    from omega_env.workers.cluster import on_loopback_only

    refuse_other_networks("Ray")
    with on_loopback_only():
        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, object_store_memory=100 * 2**20, include_dashboard=False)
        cluster.wait_for_nodes()
    environment = {
        **os.environ,
        ADDRESS_VARIABLE: cluster.address,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # so that the driver, too, stays on 127.0.0.1
    }
    try:
        return subprocess.run(command, env=environment).returncode
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    del sys.path[0]  # this folder's tests must not shadow the libraries that they are named after
    sys.exit(_run_beside_cluster(sys.argv[1:]))
