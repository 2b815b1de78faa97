"""`make mutants` is too slow for every run, so this only keeps its table fit to be used."""

import pytest

from tests.tools.mutants import ROOT, Edit, Mutant, MutantError, load_mutants


@pytest.mark.parametrize("mutant", load_mutants(), ids=lambda mutant: mutant.name)
def test_the_mutant_still_applies(mutant):
    for path, text in mutant.texts(ROOT).items():
        assert text != path.read_text(encoding="utf-8")
        if path.suffix == ".py":
            compile(text, path, "exec")


def test_a_mutant_whose_text_is_gone_is_an_error():
    with pytest.raises(MutantError, match="occurs 0 times"):
        Mutant("stale", [Edit("resolvers/engine/hooks.py", "no such text", "")]).texts(ROOT)
