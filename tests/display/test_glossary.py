import re

from erasure.display.glossary import glossary_markdown, with_terms
from erasure.utils.files import app_folder


def links(html):
    """Return the address and the text of each link."""
    return re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', html)


def test_the_manuals_glossary_is_the_apps():
    assert (app_folder() / "docs" / "glossary.md").read_text("utf-8") == glossary_markdown()


def test_the_text_around_a_term_is_escaped():
    html = with_terms("<b>A probe & “<i>”", "")
    assert re.sub("</?a[^>]*>", "", html) == "&lt;b&gt;A probe &amp; “&lt;i&gt;”"
    assert links(html) == [("#probe", "probe")]
    assert with_terms("<b>A probe", None) == "&lt;b&gt;A probe"


def test_a_term_is_linked_only_where_it_first_appears():
    html = with_terms("Erasers differ. A linear probe tests an eraser, as linear probes do.", "g")
    assert links(html) == [("g#eraser", "Erasers"), ("g#linear-probe", "linear probe")]
    assert html.endswith(" tests an eraser, as linear probes do.")


def test_the_users_own_words_in_quotes_are_not_linked():
    html = with_terms("The column “probe type” is read by a probe.", "")
    assert html.startswith("The column “probe type” is read by a <a ")
    assert links(html) == [("#probe", "probe")]
