"""The playground: its numbers against the library's, its controls, and its links."""

import re
from itertools import islice

import numpy as np
import pytest
import torch
from playwright.sync_api import expect
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier

from erasure import INLP, LEACE, MeanProjection
from erasure.display import playground
from erasure.display.export import site
from erasure.display.lessons import CHAPTERS
from erasure.display.lessons.game import objective_of
from erasure.display.lessons.toys import clouds, quarter_turn, unit
from erasure.methods.game.paper import STEPS_A_ROUND, Rates, published_moves
from erasure.metrics.geometry import edit_size
from tests.browser.conftest import watched_page

POINTS, LABELS = clouds("Slanted", share=0.7)
POINTS = POINTS + np.array([0.7, -0.4])  # off the origin, so that the erasers must keep the mean
DATA = [POINTS.tolist(), LABELS.tolist()]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    name, html = site._page("playground", "playground", playground=playground)
    path = tmp_path_factory.mktemp("site") / name
    path.write_text(html, "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def tab(browser, address):
    with watched_page(browser) as page:
        page.goto(address)
        yield page


def part(page, name):
    return page.locator(f'[data-part="{name}"]')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drawing(page):
    return page.locator(".pg").evaluate("(form) => form.playground.drawing")


def pixel(page, x, y):
    box = page.locator(".pg svg").bounding_box()
    return box["x"] + box["width"] * (5 + x) / 10, box["y"] + box["height"] * (5 - y) / 10


def drag(page, start, end, steps=3):
    page.mouse.move(*pixel(page, *start))
    page.mouse.down()
    page.mouse.move(*pixel(page, *end), steps=steps)
    page.mouse.up()


@pytest.mark.parametrize(
    ("name", "method"), [("inlp", INLP(1)), ("mean", MeanProjection()), ("leace", LEACE())]
)
def test_the_erasers_match_the_library(tab, name, method):
    erased, size = tab.evaluate(
        """([name, points, labels]) => {
          const eraser = fitEraser(name, points, labels)
          return [points.map((point) => applyEraser(eraser, point)), editSize(eraser, points)]
        }""",
        [name, *DATA],
    )
    expected = method.fit(POINTS, LABELS).transform(POINTS)
    np.testing.assert_allclose(erased, expected, atol=1e-4)
    assert size == pytest.approx(edit_size(POINTS, expected), abs=1e-4)


@pytest.mark.parametrize("angle", [None, 0, 30, 47, 120])
def test_the_probes_match_scikit_learn(tab, angle):
    rows = POINTS if angle is None else POINTS @ quarter_turn(unit(angle))[:, None]
    scores = tab.evaluate("([rows, labels]) => runProbes(rows, labels)", [rows.tolist(), DATA[1]])
    whitened = PCA(whiten=True).fit_transform(rows) * np.sqrt(len(rows) / (len(rows) - 1))
    linear = LogisticRegression(C=100, solver="newton-cg", tol=1e-10).fit(whitened, LABELS)
    loss = log_loss(LABELS, linear.predict_proba(whitened))
    assert scores["linear"]["loss"] == pytest.approx(loss, abs=1e-6)
    assert scores["linear"]["accuracy"] == pytest.approx(linear.score(whitened, LABELS))
    # Without a query, scikit-learn leaves each row out of its own neighbours.
    neighbours = KNeighborsClassifier(15).fit(rows, LABELS).kneighbors(return_distance=False)
    votes = LABELS[neighbours].mean(axis=1) > 0.5
    assert scores["nonlinear"] == pytest.approx(np.mean(votes == LABELS))


def test_identical_points_reveal_nothing_through_their_order(tab):
    scores = tab.evaluate("(labels) => runProbes(labels.map(() => [1]), labels)", DATA[1])
    assert (scores["linear"]["accuracy"], scores["nonlinear"]) == (0.7, 0.7)


@pytest.mark.parametrize("rates", [Rates(1, 0.2, 32), Rates(0.04, 20, 32)])
def test_the_game_makes_the_moves_of_the_papers_solver(tab, rates):
    objective, spread = objective_of(POINTS, LABELS)
    opening = torch.tensor(np.outer(unit(100), unit(100)))
    *_, move = islice(published_moves(objective, 1, spread, rates, 0, opening), 20)
    rng = np.random.default_rng(0)
    rng.uniform(size=2)  # the solver draws starting weights before it draws its batches
    batches = rng.integers(len(LABELS), size=(STEPS_A_ROUND, 2, 32))[:20]
    weights, angle, share = tab.evaluate(
        """([points, labels, batches, rates]) => {
          const game = new Game(points, labels, 100)
          for (const [first, second] of batches) {
            game.stepClassifier(rates[0], first)
            game.stepEraser(rates[1], second)
          }
          return [game.weights, game.angle, game.shareRemoved()]
        }""",
        [*DATA, batches.tolist(), [rates.predictor, rates.eraser]],
    )
    np.testing.assert_allclose(weights, move.theta[0], atol=1e-3)
    assert abs(unit(angle) @ move.basis[:, -1].numpy()) == pytest.approx(1, abs=1e-5)
    assert share == pytest.approx(float(move.values[-1]), abs=1e-3)


def test_painted_strokes_solve_a_challenge_and_survive_a_reload(tab):
    tab.get_by_label("The challenge").select_option("inlp")
    press(tab, "Slanted clouds")
    press(tab, "Check")
    expect(part(tab, "result")).to_contain_text("These points are a preset")
    press(tab, "Clear")
    expect(part(tab, "verdict")).to_contain_text("Paint at least 10 points of each class")
    tab.get_by_label("Brush size").fill("0.3")
    drag(tab, (-4.5, -0.5), (1, -0.5), steps=10)
    tab.get_by_label("Paint B").check()
    drag(tab, (4.5, 0.5), (-1, 0.5), steps=10)
    press(tab, "Check")
    expect(part(tab, "result")).to_contain_text("You solved it.")

    tab.get_by_label("LEACE", exact=True).check()
    painted, scores = drawing(tab), tab.locator("table").inner_text()
    tab.get_by_label("Rub out").check()
    drag(tab, (-4, -0.5), (-2, -0.5))
    assert len(drawing(tab)["labels"]) < len(painted["labels"])
    press(tab, "Undo")
    tab.evaluate("sessionStorage.clear()")
    tab.reload()
    assert (drawing(tab), tab.locator("table").inner_text()) == (painted, scores)


def test_the_arrow_the_game_and_the_keyboard(tab):
    press(tab, "Round clouds")
    tab.get_by_label("Angle").fill("90")
    expect(part(tab, "answer")).to_have_text("A linear probe still reads the class.")
    drag(tab, (0, 3), 4 * unit(30))
    assert float(tab.get_by_label("Angle").input_value()) == pytest.approx(30, abs=2)
    expect(part(tab, "loss").locator("td").nth(1)).to_have_text(re.compile(r"0\.6[89]"))
    press(tab, "Step the classifier")
    expect(part(tab, "game")).to_contain_text("taken 1 step, and the eraser 0")
    press(tab, "Play")
    expect(part(tab, "game")).to_contain_text(re.compile(r"the eraser [1-9]"))
    assert tab.evaluate("document.documentElement.scrollHeight") <= 720
    tab.get_by_label("Paint A").check()
    for key in ("ArrowUp", "Space"):
        tab.get_by_role("application").press(key)
    expect(part(tab, "size-0")).to_have_text("104 points")
    expect(tab.get_by_role("button", name="Play", exact=True)).to_be_visible()


def test_rings_defeat_every_projection_and_clouds_do_not(tab):
    check = "(name) => CHALLENGES.unhidable.check(presetDrawing(name))[0]"
    assert [tab.evaluate(check, name) for name in ("rings", "round")] == [True, False]


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        (playground.link_fragment(POINTS, LABELS)[:-22], "damaged or was cut short"),
        ("a=%3Cb%3E%ff&b=&n=1", "damaged or was cut short"),
        ("a=" + "AAAA" * 50_000, "holds 50,000 points"),
        ("nonsense", "holds no drawing"),
    ],
    ids=["cut", "damaged", "huge", "empty"],
)
def test_a_bad_link_is_explained_and_loses_nothing(tab, address, fragment, message):
    press(tab, "Rings")
    rings = drawing(tab)
    tab.goto(f"{address}#{fragment}")
    tab.reload()
    expect(part(tab, "notice")).to_contain_text(message)
    assert drawing(tab) == rings


def test_a_chapters_link_holds_its_points_and_can_be_undone(tab, address):
    press(tab, "Rings")
    rings = drawing(tab)
    (fragment,) = CHAPTERS[5].film().drawings
    tab.goto(f"{address}#{fragment}&angle=NaN")
    expect(part(tab, "notice")).to_contain_text("value for “angle” cannot be used")
    expect(tab.get_by_label("LEACE", exact=True)).to_be_checked()
    np.testing.assert_allclose(drawing(tab)["points"], clouds()[0], atol=1 / 512)
    press(tab, "Undo")
    assert drawing(tab) == rings


def test_a_finger_paints_on_a_phone(browser, address):
    with browser.new_context(viewport={"width": 390, "height": 844}, has_touch=True) as phone:
        page = phone.new_page()
        page.goto(address)
        page.get_by_role("button", name="Check").scroll_into_view_if_needed()
        page.touchscreen.tap(*pixel(page, 3, -3))
        expect(part(page, "size-0")).to_have_text("104 points")


def test_the_app_opens_a_link_and_keeps_the_drawing_through_back(page, url):
    page.goto(f"{url}/playground#{playground.link_fragment(POINTS, LABELS)}")
    expect(part(page, "size-0")).to_have_text("140 points")
    press(page, "Unequal classes")
    page.get_by_role("link", name="Glossary").click()
    expect(page.get_by_role("heading", name="Glossary")).to_be_visible()
    assert "#" not in page.url
    page.evaluate("sessionStorage.clear()")
    page.go_back()
    expect(part(page, "size-0")).to_have_text("160 points")
