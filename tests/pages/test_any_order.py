"""After any steps, a result on screen is what the controls would give now, or it is marked. No step
loses one, and the address gives it again."""

import os
import random
import re
from dataclasses import replace

import pytest

from pages._ui.widgets import results
from tests.pages import wandering
from tests.pages.wandering import AFTER, COLUMNS, FILES, SAVED, Controls

SEQUENCES, STEPS = int(os.environ.get("ERASURE_SEQUENCES", "4")), 50
pytestmark = pytest.mark.slow
PAGES = (
    "erase",
    "compare",
    "erase",
    "compare",
    "audit",
    "words",
    "fairness",
    "images",
    "export",
    "data",
)
RUNS = ("Erase", "Compare", "Audit", "Measure", "Erase each", "Run it again")
INVITATIONS = ("Press Erase", "Nothing is erased", "?", "Check vectors", "This page", "press Erase")
SCRUBBED = "At the last layer, scrubbing takes"
MARK = results._mark


class Wanderer:
    def __init__(self, tab, seed, gate):
        self.tab, self.random, self.steps, self.gate = tab, random.Random(seed), [], gate
        self.controls, self.history, self.has_eraser = {}, [], False
        for self.file, contents in FILES.items():
            tab.go("data").upload({self.file: contents})
            method = "whitened-rlace" if self.file == "faces.npz" else "rlace"
            self.controls[self.file] = Controls(self.file, method=method)
            tab.go("compare").set("Methods", ["leace", "random"]).set("Ranks", [1])

    @property
    def now(self):
        return self.controls[self.file]

    def change(self, **changes):
        self.controls[self.file] = replace(self.now, **changes)

    def set(self, label, options):
        self.steps.append((label, value := self.random.choice(options)))
        self.tab.set(label, value)
        return value

    def page(self):
        fitting = [p for p in PAGES if p != {"words.npz": "images"}.get(self.file, "words")]
        self.tab.go(self.random.choice(fitting))

    def other_data(self):
        self.file, page = next(name for name in FILES if name != self.file), self.tab.page
        self.tab.go("data").load(self.file).go(page)

    def concept(self):
        (name,) = self.set("Concept to erase", [[name] for name in COLUMNS])
        self.change(concept=name, pair=None, task=None if self.now.task == name else self.now.task)

    def task(self):
        names = [name for name in ("", *COLUMNS) if name != self.now.concept]
        self.change(task=self.set("Task to keep", names) or None)

    def seed(self):
        self.change(seed=self.set("Seed", [0, 1]))

    def method(self):
        was_saved = self.now.method == SAVED
        self.change(method=self.set("Method", ["rlace", "leace", "random", "mean-projection"]))
        self.change(rank=None if was_saved else self.now.rank)

    def rank(self):
        if self.now.method != SAVED:
            self.change(rank=self.set("Rank", [1, 2]))

    def methods(self):
        self.change(
            methods=tuple(self.set("Methods", [["leace"], ["random"], ["random", "leace"]]))
        )

    def words(self):
        if self.set("Get the concept's labels from", ["Pairs", "Pairs", "Column"]) == "Column":
            return self.concept()
        pair = self.set("Pairs, one a line", ["he, she", "good, bad"])
        return self.change(concept=None, pair=pair)

    def eraser(self):
        if self.file == "words.npz":
            self.tab.upload(wandering.eraser_file(), "Eraser").press("Apply and audit")
            self.change(method=SAVED, rank=None)

    def after(self):
        name = self.random.choice(list(AFTER))
        self.tab.upload({name: AFTER[name]})
        self.change(after=name)

    def view(self):
        views = [w for w in self.tab.app.button_group if "Every attribute" in w.options]
        self.tab.set(views[0].label, "Every attribute") if views else self.run()

    def run(self):
        if labels := [label for label in RUNS if self.tab.buttons(label)]:
            self.steps.append(label := self.random.choice(labels))
            self.tab.press(label)
            is_main = label in RUNS[:4] and not self.tab.said("error")
            assert not (is_main and self.tab.buttons("Run it again") and self.is_simple), (
                "A fresh result has a mark"
            )

    @property
    def is_simple(self):
        """The page has only one result."""
        return "matrix" not in self.tab.charts()

    def hold(self):
        """A comparison has its first run by then, if it has two. One that continues a stopped
        comparison has that run already."""
        label = {"compare": "Compare", "erase": "Erase"}[self.tab.page]
        is_new_comparison = label == "Compare" and not self.tab.buttons("Continue")
        audits = len(self.now.methods) - 1 if is_new_comparison else 0
        self.tab.press_and_hold(label, self.gate, audits)
        assert not self.tab.said("mark"), "A fresh result has a mark"

    def stop_midway(self):
        had_result = self.check() is not None
        self.hold()
        self.tab.stop(self.gate)
        assert self.check() is not None or not had_result, "Stopping lost a result"
        self.reload()

    def leave_midway(self):
        page = self.tab.page
        self.hold()
        self.tab.go("data", wait=False)
        self.gate.open()
        sentence, marks = self.tab.run().go(page).outcome
        assert sentence == wandering.sentence(page, self.now), "Leaving lost the work"
        assert not marks, "A fresh result has a mark"

    def reload(self):
        seen, audits = self.tab.outcome, self.gate.passed
        self.tab = self.tab.reloaded()
        assert (self.tab.outcome, self.gate.passed) == (seen, audits), "A reload changed the result"

    def share(self):
        other = type(self.tab)("data").upload({self.file: FILES[self.file]})
        if self.tab.page != "data" and not {"eraser=", "after="} & {
            *re.findall(r"\w+=", self.tab.query)
        }:
            assert other.go(self.tab.page, self.tab.query).outcome == self.tab.outcome, (
                "A link differs"
            )

    def go_back(self):
        page, query, controls, sentence = self.random.choice(self.history)
        self.tab.go(page, query)
        self.file = controls.file
        own = {"compare": "methods", "audit": "after"}
        kept = {name: getattr(self.now, name) for at, name in own.items() if at != page}
        self.controls[self.file] = replace(controls, **kept)
        if self.tab.said("headline")[0] != sentence:  # unless its controls have been run since
            assert self.check() is False, "Back gave another result"

    def step(self):
        tab = self.tab
        needs = {
            self.concept: "Concept to erase",
            self.task: "Task to keep",
            self.seed: "Seed",
            self.method: "Method",
            self.rank: "Rank",
            self.methods: "Methods",
            self.words: "Get the concept's labels from",
        }
        moves = [move for move, label in needs.items() if tab.widget(label)]
        own = {"export": self.eraser, "audit": self.after, "images": self.view}
        moves += [own[tab.page]] * 2 if tab.page in own else []
        moves += [self.run] * 4 + [self.page] * 3 + [self.other_data]
        moves += [self.go_back] * bool(self.history) + [self.reload, self.share]
        moves += [self.stop_midway, self.leave_midway] * 2 * (tab.page in ("erase", "compare"))
        move = self.random.choice(moves)
        self.steps.append(f"{tab.page}: {move.__name__}")
        move()

    def check(self):
        """Gives whether a result was on screen, and whether it was marked."""
        tab, now = self.tab, self.now
        shown = {"Seed": now.seed, "Task to keep": now.task or "", "Rank": now.rank}
        shown |= {} if now.method == SAVED else {"Method": now.method}
        for label, value in shown.items():
            assert not tab.widget(label) or tab.widget(label).value == value, f"{label} was reset"
        sentence = tab.said("headline")[0]
        if tab.page == "data" or any(words in sentence for words in INVITATIONS):
            return None
        marks = tab.said("mark")
        assert not any(mark.endswith("changed: .") for mark in marks), "A fresh result has a mark"
        if not marks:
            assert sentence == wandering.sentence(tab.page, now), "A stale result has no mark"
        if chart := tab.charts().get("matrix"):
            is_marked = any(button.key == "again-crossed" for button in tab.app.button)
            cells = chart["figures"][0]["data"][0]["text"]
            assert is_marked or cells == wandering.matrix(now), "A stale matrix has no mark"
        return bool(marks)


def wander(tab, seed, gate):
    user, seen = Wanderer(tab, seed, gate), []
    for _ in range(STEPS):
        try:
            user.step()
            seen.append(is_marked := user.check())
        except AssertionError as error:
            error.add_note(f"After {user.steps}")
            raise
        if is_marked is not None:
            user.history.append((user.tab.page, user.tab.query, user.now, user.tab.outcome[0]))
    return seen


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_a_result_is_fresh_or_marked(tab, seed, gate):
    assert False in wander(tab, seed, gate), "No result was ever compared"


@pytest.mark.parametrize(
    ("mark", "fault"),
    [
        (lambda *given: None, "A stale result has no mark"),
        (
            lambda tab, study, asked, *rest: MARK(tab, study, asked.asking(seed=9), *rest),
            "fresh result has a mark",
        ),
    ],
    ids=["never", "always"],
)
def test_the_property_fails_where_results_are_marked(mark, fault, tab, gate, monkeypatch):
    monkeypatch.setattr(results, "_mark", mark)
    with pytest.raises(AssertionError, match=fault):
        wander(tab, 0, gate)


@pytest.mark.parametrize("seed", range(-(-SEQUENCES // 2)))
def test_a_finished_scrub_stays_and_is_fresh_or_marked(opened, seed, gate):
    tab, chance, steps = opened().press("Probe the layers"), random.Random(seed), []
    now, sentences = {"Layers to scrub": [], "Pooling": ""}, {}
    moves = ["layers", "pooling", "probe", "scrub", "scrub", "stop", "leave", "open", "reload"]
    for step in ["scrub", *chance.sample(moves, len(moves)), *chance.sample(moves, len(moves))]:
        steps.append(step)
        if step in ("layers", "pooling"):
            label, values = list(zip(now, ([[1], [2], [1, 3]], ["", "last"]), strict=True))[
                step == "pooling"
            ]
            now[label] = chance.choice(values)
            tab.set(label, now[label])
        elif step == "probe" and tab.buttons("Probe the layers"):
            tab.press("Probe the layers")
        elif step == "stop":
            tab.press_and_hold("Scrub", gate).stop(gate)
        elif step in ("scrub", "leave"):
            tab.press_and_hold("Scrub", gate)
            if step == "leave":
                tab.set("Open a layer", chance.randrange(4), wait=False).go("erase", wait=False)
            gate.open()
            sentence, marks = tab.run().go("model").outcome
            assert (sentences.setdefault(str(now), sentence), marks) == (sentence, []), steps
        elif step == "open":
            tab.set("Open a layer", chance.randrange(4)).go("erase").go("model")
        elif step == "reload":
            tab = tab.reloaded()
        assert "Download the scrubber" in tab.downloads, steps
        (shown,) = (line for line in tab.said("headline") if line.startswith(SCRUBBED))
        assert tab.said("mark") or shown == sentences.get(str(now)), steps
        assert not (tab.said("mark") and str(now) in sentences), steps
