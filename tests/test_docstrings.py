import doctest
import inspect
import re
import sys

import pytest

import erasure

MEMBERS = ("fit", "partial_fit", "fit_moments", "steps", "transform", "of", "save", "load")


def unexplained(function, pattern):
    names = set(inspect.signature(function).parameters) - {"self"}
    text = (inspect.getdoc(function) or "").partition(">>>")[0]
    return [n for n in names if not n.startswith("_") and not re.search(pattern.format(n), text)]


@pytest.mark.parametrize("name", sorted(set(erasure.__all__) - {"InputError"}))
def test_help_explains_every_parameter(name):
    public = getattr(erasure, name)
    assert unexplained(public, r"\b{}(, \w+)*: ") == []
    for member in filter(None, (getattr(public, member, None) for member in MEMBERS)):
        assert unexplained(member, r"`[^`]*\b{}\b") == [], member


@pytest.mark.slow
@pytest.mark.parametrize("name", erasure.__all__)
def test_help_has_an_example_that_is_true(name):
    public = getattr(erasure, name)
    names = {**vars(sys.modules[public.__module__]), "erasure": erasure}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, tried > 0) == (0, True)
