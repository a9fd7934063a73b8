"""After any steps, a result on screen is what the controls would give now, or it is marked."""

import os
import random
from dataclasses import replace

import pytest

from pages._ui.widgets import results
from tests.pages import wandering
from tests.pages.wandering import AFTER, COLUMNS, FILES, SAVED, Controls

SEQUENCES, STEPS = int(os.environ.get("ERASURE_SEQUENCES", "4")), 50
PAGES = ("erase", "compare", "audit", "words", "fairness", "images", "export", "data")
RUNS = ("Erase", "Compare", "Audit", "Measure", "Erase each", "Run it again")
INVITATIONS = ("Press Erase", "Nothing is erased", "?", "Audit vectors", "This page", "press Erase")


class Wanderer:
    def __init__(self, tab, seed):
        self.tab, self.random, self.steps = tab, random.Random(seed), []
        self.controls, self.history, self.has_eraser = {}, [], False
        for self.file, contents in FILES.items():
            tab.go("data").upload({self.file: contents})
            self.controls[self.file] = Controls(self.file)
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
        if self.set("Define the concept by", ["Pairs", "Pairs", "Column"]) == "Column":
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

    def go_back(self):
        page, query, controls, sentence = self.random.choice(self.history)
        self.tab.go(page, query)
        self.file = controls.file
        own = {"compare": "methods", "audit": "after"}
        kept = {name: getattr(self.now, name) for at, name in own.items() if at != page}
        self.controls[self.file] = replace(controls, **kept)
        assert self.tab.said("headline")[0] == sentence, "Back gave another result"

    def step(self):
        tab = self.tab
        needs = {
            self.concept: "Concept to erase",
            self.task: "Task to keep",
            self.seed: "Seed",
            self.method: "Method",
            self.rank: "Rank",
            self.methods: "Methods",
            self.words: "Define the concept by",
        }
        moves = [move for move, label in needs.items() if tab.widget(label)]
        own = {"export": self.eraser, "audit": self.after, "images": self.view}
        moves += [own[tab.page]] * 2 if tab.page in own else []
        moves += [self.run] * 4 + [self.page] * 3 + [self.other_data]
        moves += [self.go_back] * bool(self.history)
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
        marks = tab.text.count("This is out of date")
        if not marks:
            assert sentence == wandering.sentence(tab.page, now), "A stale result has no mark"
        if chart := tab.charts().get("matrix"):
            is_marked = any(button.key == "again-crossed" for button in tab.app.button)
            cells = chart["figures"][0]["data"][0]["text"]
            assert is_marked or cells == wandering.matrix(now), "A stale matrix has no mark"
        return bool(marks)


def wander(tab, seed):
    user, seen = Wanderer(tab, seed), []
    for _ in range(STEPS):
        user.step()
        try:
            seen.append(is_marked := user.check())
        except AssertionError as error:
            error.add_note(f"After {user.steps}")
            raise
        if is_marked is not None:
            user.history.append((tab.page, tab.query, user.now, tab.said("headline")[0]))
    return seen


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_a_result_is_fresh_or_marked(tab, seed):
    assert False in wander(tab, seed), "No result was ever compared"


def test_the_property_fails_where_a_changed_control_goes_unmarked(tab, monkeypatch):
    monkeypatch.setattr(results, "_mark", lambda *given: None)
    with pytest.raises(AssertionError, match="has no mark"):
        wander(tab, 0)
