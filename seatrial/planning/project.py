"""Loads a configuration file and the suites that its rules name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.resources import files
from itertools import chain
from pathlib import Path

from seatrial.config.catalog import Candidate, Catalog, Suite
from seatrial.config.gate import Config
from seatrial.config.loading import parse_config, read_config
from seatrial.config.prices import hourly_price
from seatrial.config.rule import DEFAULT_SUITE, Rule
from seatrial.config.yaml_file import Document, Location, shown
from seatrial.model.fields import did_you_mean
from seatrial.planning.applicability import named_by, stated_waits
from seatrial.planning.compile import SuiteCompiler, existing
from seatrial.planning.packages import Archives
from seatrial.planning.resolve import PACKAGES_CASE, no_price
from seatrial.planning.sdk import with_sdk_parts
from seatrial.planning.select import DEFAULT_SUITES

_OFFLINE_CAPACITY_WAIT = 60


@dataclass(frozen=True)
class Project:
    config: Config
    catalog: Catalog
    archives: Mapping[str, bytes]  # each package's .tar.gz, by hash


@dataclass(frozen=True)
class LoadedSuite:
    suite: Suite
    archives: Mapping[str, bytes]


def load_project(source: Path | Document, *, sdk: bool = False, offline: bool = False) -> Project:
    """The configuration with its suites compiled. `sdk` adds the parts that the SDK makes."""
    document = read_config(source) if isinstance(source, Path) else source
    config = for_offline(parse_config(document)) if offline else parse_config(document)
    archives = Archives()
    catalog = _RuleResolver(document, config, archives).catalog()
    if sdk:
        suites = {name: with_sdk_parts(suite, archives) for name, suite in catalog.suites.items()}
        catalog = Catalog(config=catalog.config, suites=suites)
    return Project(config, catalog, archives)


def for_offline(config: Config) -> Config:
    if "capacity_wait" in config.model_fields_set:
        return config
    return config.model_copy(update={"capacity_wait": _OFFLINE_CAPACITY_WAIT})


def load_suite(path: Path, *, sdk: bool = False) -> LoadedSuite:
    """One suite file, apart from any configuration. A built-in suite's file keeps its name."""
    names = {file.resolve(): name for name, file in built_in_suites().items()}
    archives = Archives()
    suite = SuiteCompiler(path, names.get(path.resolve(), path.stem), archives).suite()
    return LoadedSuite(with_sdk_parts(suite, archives) if sdk else suite, archives)


def built_in_suites() -> dict[str, Path]:
    folder = Path(str(files("seatrial.training_scripts")))
    return {path.parent.name: path for path in sorted(folder.glob("*/suite.yaml"))}


def _is_file(entry: str) -> bool:
    return entry.lower().endswith((".yaml", ".yml")) or entry.startswith((".", "/", "~"))


class _RuleResolver:
    """Resolves each rule's `suites` to case ids. It loads only the suites that are named."""

    def __init__(self, document: Document, config: Config, archives: Archives) -> None:
        self._document = document
        self._config = config
        self._archives = archives
        self._paths = built_in_suites()
        self._own: dict[str, str] = {}  # the name of the suite in each file that a rule lists
        self._suites: dict[str, Suite] = {}
        self._places: dict[str, tuple[Candidate, Document, Location]] = {}  # by case id

    def catalog(self) -> Catalog:
        for rule, at in self._rules():
            for index, entry in enumerate(rule.suites or ()):
                if _is_file(entry):
                    self._add_file(entry, (*at, "suites", index))
        resolved: dict[str, tuple[Rule, ...]] = dict.fromkeys(self._config.repositories, ())
        for rule, at in self._rules():
            resolved[str(at[1])] += (self._resolve(rule, at),)
        rules = [rule for rules in resolved.values() for rule in rules]
        named = {case_id for rule in rules for case_id in self._case_ids(rule)}
        suites = {
            name: Suite(name=name, candidates=candidates)
            for name, suite in sorted(self._suites.items())
            if (candidates := tuple(c for c in suite.candidates if c.case.id in named))
        }
        return Catalog(
            config=self._config.model_copy(update={"repositories": resolved}), suites=suites
        )

    def _rules(self) -> Iterator[tuple[Rule, Location]]:
        for name, rules in self._config.repositories.items():
            for index, rule in enumerate(rules):
                yield rule, ("repositories", name, index)

    def _add_file(self, entry: str, at: Location) -> None:
        try:
            path = existing(entry, self._document.path)
        except ValueError as error:
            raise self._document.error(at, f"the suite {error}") from None
        if path.is_dir():
            raise self._document.error(at, f'"{entry}" is a folder. Name the suite\'s file.')
        other = self._paths.setdefault(path.stem, path)
        if not other.samefile(path):
            what = shown(other) if path.stem in self._own.values() else "a built-in suite"
            cause = f'a suite is named by its file, and "{path.stem}" is {what}. Rename the file.'
            raise self._document.error(at, cause)
        self._own[entry] = path.stem

    def _resolve(self, rule: Rule, at: Location) -> Rule:
        if rule.suites is not None:
            entries = rule.suites
            if rule.runs_on and not rule.has_default_suites:
                entries += (PACKAGES_CASE,)  # which checks it
            rule = rule.model_copy(update={"suites": self._resolved_suites(entries, at)})
        case_ids = self._case_ids(rule)
        for glob, choice in rule.instance_types.items():
            here = (*at, "instance_types", glob)
            if not any(fnmatchcase(case_id, glob) for case_id in case_ids):
                hint = did_you_mean(glob, [*case_ids, *(i.split("/")[0] + "/*" for i in case_ids)])
                raise self._document.error(here, f'"{glob}" matches no case of this rule.{hint}')
            for instance_type in chain(*choice.values()):
                self._check_price(instance_type, self._document, here)
        return rule

    def _resolved_suites(self, entries: Sequence[str], at: Location) -> tuple[str, ...]:
        named = [
            case_id
            for index, entry in enumerate(entries)
            if entry.lower() != DEFAULT_SUITE
            for case_id in self._expand(entry, self._document, (*at, "suites", index))
        ]
        defaults = self._default_ids() if DEFAULT_SUITE in map(str.lower, entries) else []
        case_ids = self._with_prerequisites(list(dict.fromkeys([*defaults, *named])))
        only_by_default = set(defaults) - set(named)
        kept = [each for each in case_ids if each not in only_by_default]
        return (DEFAULT_SUITE, *kept) if defaults else tuple(kept)

    def _with_prerequisites(self, case_ids: list[str]) -> tuple[str, ...]:
        """Adds what a case waits for, unless the rule has chosen among those cases itself."""
        for case_id in case_ids:
            candidate, document, at = self._places[case_id]
            for index, glob in enumerate(candidate.waits_for):
                if not any(named_by(each, [glob]) for each in case_ids if each != case_id):
                    named = self._expand(glob, document, (*at, "waits_for", index))
                    case_ids += [each for each in named if each not in case_ids]
        stated_waits([self._places[case_id][0] for case_id in case_ids])
        return tuple(case_ids)

    def _case_ids(self, rule: Rule) -> list[str]:
        named = [each for each in rule.suites or () if each != DEFAULT_SUITE]
        return [*(self._default_ids() if rule.has_default_suites else ()), *named]

    def _default_ids(self) -> list[str]:
        return [i for name in DEFAULT_SUITES if name in self._paths for i in self._ids_in(name)]

    def _expand(self, entry: str, document: Document, at: Location) -> list[str]:
        if entry in self._own:
            return self._ids_in(self._own[entry])
        suite_glob, _, case_glob = entry.partition("/")
        if suite_glob not in self._paths and suite_glob.lower() in built_in_suites():
            suite_glob, case_glob = suite_glob.lower(), case_glob.lower()
        names = [name for name in self._paths if fnmatchcase(name, suite_glob)]
        if not names:
            hint = did_you_mean(suite_glob, [*self._paths, DEFAULT_SUITE]) or (
                f" The suites are {', '.join(self._paths)}; a file's name ends in .yaml."
            )
            raise document.error(at, f'unknown suite "{suite_glob}".{hint}')
        ids = [case_id for name in names for case_id in self._ids_in(name)]
        if matching := [i for i in ids if fnmatchcase(i, f"{suite_glob}/{case_glob or '*'}")]:
            return matching
        raise document.error(at, f'"{entry}" matches no case.{did_you_mean(entry, ids)}')

    def _ids_in(self, name: str) -> list[str]:
        if name not in self._suites:
            path = self._paths[name]
            built_in = path == built_in_suites().get(name)
            compiler = SuiteCompiler(path, name, self._archives, built_in=built_in)
            self._suites[name] = compiler.suite()
            for index, candidate in enumerate(self._suites[name].candidates):
                self._places[candidate.case.id] = candidate, compiler.document, ("cases", index)
                for instance_type in chain(*candidate.instance_type.values()):
                    at = ("cases", index, "instance_type")
                    self._check_price(instance_type, compiler.document, at)
        return [candidate.case.id for candidate in self._suites[name].candidates]

    def _check_price(self, instance_type: str, document: Document, at: Location) -> None:
        if hourly_price(instance_type, self._config.prices) is None:
            raise document.error(at, no_price(instance_type))
