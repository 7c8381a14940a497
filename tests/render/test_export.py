import numpy as np
import pytest
from PIL import Image, ImageSequence

from omega_env import InputError
from omega_env.render import export_game, to_pixels, to_svg
from tests.render.scenes import scenes_of


@pytest.fixture(scope="module")
def scenes():
    return scenes_of("omega", size=3, players=4)


def test_a_gif_shows_every_scene_in_few_bytes(scenes, tmp_path):
    export_game(scenes, tmp_path / "game.gif", "gif")
    with Image.open(tmp_path / "game.gif") as gif:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    for frame, scene in zip(frames, scenes, strict=True):
        error = np.abs(frame - to_pixels(scene)).max(axis=2)
        assert (error == 0).mean() > 0.95
        assert error.max() < 64
    assert (tmp_path / "game.gif").stat().st_size < 5000 * len(scenes)


def test_one_scene_makes_a_gif_too(scenes, tmp_path):
    export_game(scenes[:1], tmp_path / "game.gif", "gif")
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 1


def test_stills_show_the_last_scene(scenes, tmp_path):
    export_game(scenes, tmp_path / "end.svg", "svg")
    export_game(scenes, str(tmp_path / "end.png"), "png")
    assert (tmp_path / "end.svg").read_text(encoding="utf-8") == to_svg(scenes[-1])
    with Image.open(tmp_path / "end.png") as png:
        assert np.array_equal(png, to_pixels(scenes[-1]))


def test_bad_input_is_named_and_leaves_files_alone(scenes, tmp_path):
    old = tmp_path / "old.png"
    old.write_text("kept")
    with pytest.raises(InputError, match="no position"):
        export_game([], old, "png")
    with pytest.raises(InputError, match="'bmp'"):
        export_game(scenes, old, "bmp")
    with pytest.raises(InputError, match=r"cannot write .*absent.end\.svg: No such"):
        export_game(scenes, tmp_path / "absent" / "end.svg", "svg")
    with pytest.raises(InputError, match="is a folder"):
        export_game(scenes, tmp_path, "svg")
    assert old.read_text() == "kept"
    assert list(tmp_path.iterdir()) == [old]
