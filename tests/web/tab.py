"""One tab of the page, driven as a person would."""

from playwright.sync_api import expect

from omega_env.records.game_record import GameRecord, read_records

PHONE = {"width": 390, "height": 844}
SMALLEST_TEXT = """texts => Math.min(...texts.map(
    text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""


class Tab:
    def __init__(self, page):
        self.page = page
        self.settle()
        page.select_option("#pace", label="Full speed")

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def settle(self):
        self.page.wait_for_selector("main[aria-busy=false]")

    def click(self, selector):
        self.page.click(selector)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def expect_moves(self, shown, total):
        """The counter names the step that is about to be played."""
        text = f"Step {shown + 1} of {total}" if shown < total else f"{total} steps"
        expect(self["#step-count"]).to_have_text(text)

    def play(self, *cells):
        for cell in cells:
            self.click(f"[data-name={cell}]")

    def seat(self, number, name):
        self.page.get_by_label(f"Seat {number}").select_option(name)
        self.settle()

    def start(self, **choices):
        for option, value in choices.items():
            field = self["#setup"].get_by_label(option.replace("_", " "))
            field.select_option(label=value)
        self.click("#setup button")

    def play_first_legal_cell(self):
        """False once the game is over."""
        self.page.wait_for_selector(".legal, #note:has-text('Game over')")
        if not self[".legal"].count():
            return False
        self.click(".legal >> nth=0")
        return True

    def reload(self):
        self.page.reload()
        self.settle()

    def seats(self):
        return self["#players select"].evaluate_all("seats => seats.map(seat => seat.value)")

    def choices(self, seat):
        return self.page.get_by_label(f"Seat {seat}").locator("option").all_inner_texts()

    def offered(self, option):
        return self["#setup"].get_by_label(option).locator("option").all_inner_texts()

    def stones(self):
        return self[".filled"].evaluate_all("cells => cells.map(cell => cell.ariaLabel)")

    def save(self, path):
        with self.page.expect_download() as download:
            self.page.click("#save")
        download.value.save_as(path)
        [record] = read_records(path)
        return record

    def open(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.click("#open")
        chooser.value.set_files(path)


def stones_of(position):
    scene = position.scene()
    return [f"{c.name}, {scene.colours[c.colour - 1].name}" for c in scene.cells if c.colour]


def write_record(path, game, agents, moves, rolls=()):
    actions = tuple(map(game.action_number, moves.split()))
    path.write_text(GameRecord(game, tuple(agents), actions, rolls).to_line())
    return path
