import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from moviepy import VideoFileClip
from pettingzoo.test import render_test

from omega_env import omega_v0, oomw_v0
from omega_env.render import to_pixels


@pytest.mark.parametrize("module", [omega_v0, oomw_v0])
def test_pettingzoo_accepts_every_render_mode(module):
    assert "rgb_array" in module.env().metadata["render_modes"]
    render_test(module.env)


@pytest.mark.parametrize(("name", "size"), [("Omega", 3), ("Oomw", 3)])
def test_gymnasium_records_a_video(name, size, tmp_path):
    env = gymnasium.make(f"omega_env/{name}-v0", size=size, render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    _, info = env.reset(seed=0)
    is_over = False
    while not is_over:
        _, _, is_over, _, info = env.step(int(np.argmax(info["action_mask"])))
    last = to_pixels(env.unwrapped.position.scene())
    env.close()
    [video] = tmp_path.glob("videos/*.mp4")
    with VideoFileClip(video) as clip:
        *_, recorded = clip.iter_frames()
    assert np.abs(recorded.astype(int) - last).mean() < 3


def test_importing_the_package_does_not_load_pillow():
    program = "import sys, omega_env; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
