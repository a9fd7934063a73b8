"""The guided tour of the Erase page."""

import re

import pytest

OFFER, DECLINE, AGAIN = "New here? Take a one-minute tour", "No, thanks", "Take the tour"


@pytest.fixture
def tab(new_tab):
    return new_tab("erase", "demo=tense")


def step(tab):
    """Return the number of the step on screen, or None if the tour is not running."""
    found = re.search(r"^Step (\d) of 4\.", tab.text, re.M)
    return int(found[1]) if found else None


def erasures(tab):
    return [job for job in tab.state.store.jobs if job.request.study == "erased"]


def test_a_first_visit_offers_the_tour_and_does_not_start_it(tab):
    assert (len(tab.buttons(OFFER)), len(tab.buttons(DECLINE)), step(tab)) == (1, 1, None)
    assert tab.reloaded().buttons(OFFER)


def test_next_leads_through_four_steps_and_produces_a_result(tab):
    assert (step(tab.press(OFFER)), tab.buttons(OFFER), tab.buttons("Previous")) == (1, [], [])
    assert (step(tab.press("Next")), erasures(tab)) == (2, [])
    assert step(tab.press("Next")) == 3
    assert tab.job().is_complete
    assert "a linear probe" in tab.said("headline")[0]
    assert (step(tab.press("Next")), tab.buttons("Next")) == (4, [])
    assert step(tab.press("Previous")) == 3

    verdict = tab.said("headline")
    assert (step(tab.press("End the tour")), tab.said("headline")) == (None, verdict)
    assert len(erasures(tab)) == 1


def test_pressing_erase_moves_the_tour_on_to_the_result(tab):
    tab.set("Method", "leace").press(OFFER).press("Next").press("Erase")
    assert (step(tab), tab.job().is_complete) == (3, True)


def test_declining_survives_a_reload_and_holds_for_that_browser_only(tab, new_tab):
    for seen in (tab.press(DECLINE), tab.reloaded()):
        assert (seen.buttons(OFFER), seen.buttons(DECLINE), step(seen)) == ([], [], None)
    assert new_tab("erase", tab.query).buttons(OFFER)


def test_the_tour_can_be_taken_again_from_its_first_step(tab):
    tab = tab.press(DECLINE).reloaded()
    assert step(tab.press(AGAIN)) == 1
    assert step(tab.press("Next").press("End the tour")) is None
    assert step(tab.press(AGAIN)) == 1
