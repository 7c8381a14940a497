import dataclasses
import itertools
from xml.etree import ElementTree

import numpy as np
import pytest

from omega_env import Position, make_game
from omega_env.games.omega.game import product_text
from omega_env.render import to_pixels, to_svg
from omega_env.render.layout import (
    ACCENT,
    HEADER_HEIGHT,
    INK,
    PAPER,
    TILE,
    Disc,
    Drawing,
    Polygon,
    Text,
    channels,
    lay_out,
    pointers,
)
from omega_env.render.raster import rasterise
from tests.render.scenes import scenes_of

BOARDS = [
    ("omega", {}),
    ("omega", {"size": 2}),
    ("omega", {"size": 10, "players": 4}),
    ("omega", {"shape": "rhombus", "size": 7, "players": 3}),
    ("omega", {"shape": "triangle", "size": 8, "pie_rule": True}),
    ("omega", {"board_map": "....\n.##.\n...."}),
    ("oomw", {}),
    ("oomw", {"shape": "grid"}),
    ("oomw", {"size": 3, "columns": 25}),
]


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def ink_of(text, size=40):
    drawing = Drawing(80, 60, "#ffffff", (Text(40, 30, text, size, "#000000", "middle"),))
    return np.array(rasterise(drawing))[..., 0] < 128


@pytest.mark.parametrize(("name", "options"), BOARDS)
def test_a_board_has_one_size_and_nothing_is_cut_off(name, options):
    scenes = scenes_of(name, **options)
    frames = [to_pixels(scene) for scene in (scenes[0], scenes[len(scenes) // 2], scenes[-1])]
    [(height, width, depth)] = {frame.shape for frame in frames}
    assert (height % 16, width % 16, depth, frames[0].dtype) == (0, 0, 3, np.uint8)
    for frame in frames:
        edge = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
        assert (edge == channels(PAPER)).all()
    svg = ElementTree.fromstring(to_svg(scenes[-1]))
    assert svg.get("viewBox") == f"0 0 {width} {height}"


def test_each_cell_shows_its_stone():
    scene = scenes_of("omega", players=4)[-1]
    tiles = [shape for shape in lay_out(scene).shapes if isinstance(shape, Polygon)]
    pixels = to_pixels(scene)
    fills = [TILE, *(colour.fill for colour in scene.colours)]
    for cell, tile in zip(scene.cells, tiles, strict=True):
        x, y = np.mean(tile.points, axis=0).astype(int)
        assert tuple(pixels[y, x]) == channels(fills[cell.colour])


def test_edges_are_anti_aliased():
    disc = Drawing(40, 40, "#ffffff", (Disc(20, 20, 15, "#000000"),))
    assert len(np.unique(rasterise(disc))) > 5


def test_a_picture_names_coordinates_task_and_factors():
    position = Position.from_moves(make_game("omega", size=3), "a1 e3 a2 e5 c1 c5 c2 a3 c3")
    texts = texts_in(position._repr_svg_())
    assert {*"abcde12345", "White to place a black stone", "3 × 2 = 6"} <= set(texts)


def test_only_slanting_columns_have_pointers():
    strokes = list(pointers(Position(make_game("omega", size=3)).scene()))
    assert len(strokes) == 5
    assert all(end[0] < start[0] and end[1] > start[1] for start, end in strokes)
    assert not list(pointers(Position(make_game("oomw")).scene()))


def test_the_last_turn_is_ringed():
    scene = Position.from_moves(make_game("omega", size=3), "a1 e3 a2 e5").scene()
    rings = [shape for shape in lay_out(scene).shapes if shape.fill == ACCENT]
    assert len(rings) == 2


@pytest.mark.parametrize("face", range(1, 7))
def test_the_die_has_its_pips(face):
    scene = dataclasses.replace(scenes_of("oomw")[0], die=face, due=0)
    discs = [shape for shape in lay_out(scene).shapes if isinstance(shape, Disc)]
    assert len({disc for disc in discs if disc.y < HEADER_HEIGHT and disc.fill == INK}) == face


def test_fives_and_the_remark_are_drawn():
    scenes = scenes_of("oomw", "heuristic")
    unmarked = dataclasses.replace(scenes[-1], marks=())
    assert (to_pixels(scenes[-1]) != to_pixels(unmarked)).any()
    removal = next(scene for scene in scenes if scene.remark)
    assert "Out of my way!" in texts_in(to_svg(removal))


def test_every_character_in_use_has_a_glyph():
    games = [scenes_of("omega", players=4), scenes_of("omega", pie_rule=True), scenes_of("oomw")]
    shapes = (shape for scene in itertools.chain(*games) for shape in lay_out(scene).shapes)
    characters = set("".join(shape.text for shape in shapes if isinstance(shape, Text))) - {" "}
    assert {"×", "=", "!", "_"} <= characters
    missing_glyph = ink_of("\uffff")
    for character in characters:
        ink = ink_of(character)
        assert ink.any(), character
        assert (ink != missing_glyph).any(), character


def test_the_longest_product_fits_beside_its_name():
    scene = Position(make_game("omega", size=10)).scene()
    longest = product_text([2] * 67)
    scores = tuple(dataclasses.replace(score, text=longest) for score in scene.scores)
    crowded = dataclasses.replace(scene, scores=scores)
    assert " ".join(texts_in(to_svg(crowded))).count(longest) == 2

    rows, columns = np.nonzero((to_pixels(crowded) != to_pixels(scene)).any(axis=2))
    drawing = lay_out(crowded)
    name = next(s for s in drawing.shapes if isinstance(s, Text) and s.text == "player_0")
    lowest_tile = max(y for s in drawing.shapes if isinstance(s, Polygon) for _, y in s.points)
    assert name.x + 5 * name.size < columns.min() < columns.max() < drawing.width - 10
    assert lowest_tile < rows.min() < rows.max() < drawing.height - 2


def test_markup_in_a_scene_stays_text():
    words = '<a href="x">&</a>'
    scene = dataclasses.replace(Position(make_game("omega")).scene(), status=words)
    assert words in texts_in(to_svg(scene))


@pytest.mark.parametrize("game", [make_game("omega", players=4), make_game("oomw")])
def test_stones_differ_even_in_grey(game):
    greys = sorted(np.dot(channels(colour.fill), (0.3, 0.59, 0.11)) for colour in game.colours)
    assert np.diff(greys).min() > 35
