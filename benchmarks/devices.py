"""Training steps a second of each learner and network, on a device and on the CPU.

Each runs with its algorithm's defaults on side 5, in one process.
"""

import argparse

import torch

import omega_training
from benchmarks.training import NETWORKS, WARM_UP, print_table, timed
from omega_env._utils.errors import InputError
from omega_training.models.hardware import choose_device

_ALGORITHMS = ("ppo", "alphazero", "selfplay")


class _Enough(omega_training.Callback):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def on_iteration(self, run: omega_training.Run, figures: dict[str, float]) -> bool:
        warm = run.history[WARM_UP - 1 :]
        return not warm or warm[-1]["seconds"] - warm[0]["seconds"] < self._seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.devices", description=__doc__)
    parser.add_argument("--device", default="cuda", help="a torch device (default: cuda)")
    parser.add_argument("--seconds", type=float, default=20, help="for each measurement")
    arguments = parser.parse_args()
    if arguments.seconds <= 0:
        parser.error("--seconds must be above 0")
    try:
        device = choose_device(arguments.device)
    except InputError as error:
        parser.error(str(error))
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else str(device)

    rows = [["algorithm", "network", f"CPU, {torch.get_num_threads()} threads", name, "ratio"]]
    for algorithm in _ALGORITHMS:
        workers, enough = 1 if algorithm == "alphazero" else None, [_Enough(arguments.seconds)]
        for kind, network in NETWORKS.items():
            config = {"algorithm": algorithm, "network": network, "steps": 10**12}
            cpu, there = (
                timed(config, {"device": str(place)}, workers, callbacks=enough).rate
                for place in ("cpu", device)
            )
            rows.append([algorithm, kind, f"{cpu:,.0f}", f"{there:,.0f}", f"{there / cpu:.2f}×"])
    print_table(*rows)


if __name__ == "__main__":
    main()
