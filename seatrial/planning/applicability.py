"""Which cases apply to an image, and which of them wait for which."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from seatrial.config.catalog import Candidate
from seatrial.config.instance_choice import choose_type
from seatrial.config.rule import FRAMEWORKS
from seatrial.config.suite import When, version_range
from seatrial.model.case import Case
from seatrial.model.errors import UsageError
from seatrial.planning.traits import LABEL_PREFIX, ImageTraits

_SIMILAR_SPELLING = 0.8
HEALTH_SUITE = "health"


class Mismatch(NamedTuple):
    """Why a case is not selected. With a `doubt`, it might apply all the same."""

    trait: str
    reason: str
    doubt: str = ""


def mismatches(candidate: Candidate, traits: ImageTraits, tag: str | None) -> list[Mismatch]:
    """Why the case does not apply; empty if it does. A sure mismatch overrules any doubt."""
    if candidate.built_in:
        # A version only chooses between two of them, and either fails an image of the other kind.
        traits = replace(traits, version_inferred=False)
    found = [each for when in candidate.when for each in _unmet(when, traits, tag)]
    if not choose_type(candidate.instance_type, traits.image.accelerator):
        found.append(_mismatch("accelerator", list(candidate.instance_type), traits))
    choices = ([*found, *_unmet(when, traits, tag)] for when in candidate.when_any)
    found = min(choices, key=_distance, default=found)
    return [each for each in found if not each.doubt][:1] or found


def _distance(found: Sequence[Mismatch]) -> tuple[int, int, int]:
    """How far an image is from a `when`. The nearest of a list gives the reason."""
    sure = [each.trait for each in found if not each.doubt]
    return sure.count("framework"), len(sure), len(found)


def how_to_set(doubts: Iterable[Mismatch]) -> str:
    """Names the traits in doubt, and says how to set them."""
    in_order = sorted(doubts, key=lambda each: each.trait != "framework")
    by_trait = {each.trait: each.doubt for each in in_order}
    causes = "; ".join(f"the image's {trait} {doubt}" for trait, doubt in by_trait.items())
    keys = ", ".join(f"{trait}: ..." for trait in by_trait)
    labels = " and ".join(LABEL_PREFIX + trait for trait in by_trait)
    return (
        f"{causes}. Set `traits: {{{keys}}}` in the repository's rule, "
        f"or label the image with {labels}."
    )


def doubt_about(trait: str, traits: ImageTraits) -> str:
    """Why a trait is None, as words to follow its name."""
    return "cannot be told" + (f" ({traits.doubts[trait]})" if trait in traits.doubts else "")


def _unmet(when: When, traits: ImageTraits, tag: str | None) -> Iterator[Mismatch]:
    image = traits.image
    if when.framework and not {image.framework, traits.base_framework} & set(when.framework):
        yield _mismatch("framework", when.framework, traits)
    if when.accelerator and image.accelerator not in when.accelerator:
        yield _mismatch("accelerator", when.accelerator, traits)
    version = image.version
    if when.version and not any(version and version in version_range(v) for v in when.version):
        yield _mismatch("version", when.version, traits)
    if when.tag and not (tag and any(fnmatchcase(tag, glob) for glob in when.tag)):
        wanted = " or ".join(when.tag)
        yield Mismatch("tag", f"needs tag {wanted}, and the image's tag is {tag or 'missing'}")


def _mismatch(trait: str, wanted: Sequence[str], traits: ImageTraits) -> Mismatch:
    found = getattr(traits.image, trait)
    reason = f"needs {trait} {' or '.join(wanted)}, and the image's {trait} is {found or 'unknown'}"
    if found is None:
        return Mismatch(trait, reason, doubt_about(trait, traits))
    if trait == "version" and traits.version_inferred:
        return Mismatch(trait, reason, f"may not be {found}, which could be a release number")
    if trait == "framework" and (similar := _misspelt(found, wanted)):
        return Mismatch(trait, reason, f'is "{found}" and a case needs "{similar}": a misspelling?')
    return Mismatch(trait, reason)


def _misspelt(found: str, wanted: Sequence[str]) -> str | None:
    """A wanted framework that is spelt nearly like the image's, where one of the two is unknown."""
    similar = get_close_matches(found, wanted, cutoff=_SIMILAR_SPELLING)
    return next((each for each in similar if not {found, each} <= FRAMEWORKS.keys()), None)


def named_by(case_id: str, globs: Iterable[str]) -> bool:
    """A glob names cases by their whole id, or a suite by its name."""
    return any(fnmatchcase(case_id, glob) or case_id.startswith(f"{glob}/") for glob in globs)


def with_prerequisites(case_ids: Iterable[str], candidates: Sequence[Candidate]) -> set[str]:
    """The cases, and all that they say they wait for, directly or not."""
    waits = stated_waits(candidates)
    found = list(case_ids)
    for case_id in found:
        found += [each for each in waits[case_id] if each not in found]
    return set(found)


def stated_waits(candidates: Sequence[Candidate]) -> dict[str, list[str]]:
    """For each case, those of the others that its `waits_for` names. Refuses a circle."""
    ids = [candidate.case.id for candidate in candidates]
    waits = {
        each.case.id: [i for i in ids if i != each.case.id and named_by(i, each.waits_for)]
        if each.waits_for
        else []
        for each in candidates
    }
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        circle = " waits for ".join(reversed(error.args[1]))
        raise UsageError(f"waits_for goes round in a circle: {circle}.") from None
    return waits


def waiting(
    cases: Sequence[Case], candidates: Sequence[Candidate], *, health_first: bool | None
) -> tuple[Case, ...]:
    """The cases with their `waits_for`. `candidates` are those that they were made from."""
    waits = stated_waits(candidates)
    # By the suite's own instance types, so that a rule which moves them to a GPU keeps them first.
    health = [
        each.case.id
        for each in candidates
        if health_first is not False
        and named_by(each.case.id, [HEALTH_SUITE])
        and each.case.accelerator == "cpu"
    ]

    def held_back(case: Case) -> Case:
        is_expensive = case.accelerators and case.id not in health
        added = tuple(each for each in health if is_expensive and each not in waits[case.id])
        return case.replace(
            waits_for=(*waits[case.id], *added), may_overlap=() if health_first else added
        )

    return tuple(map(held_back, cases))
