"""Checks the options, and puts the plugin's parts together."""

import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from pydantic import ValidationError

from seatrial.aws.account import Account
from seatrial.cli.gate import connect
from seatrial.cli.images import parse_image
from seatrial.cli.options import CONFIG_VARIABLE, DEFAULT_CONFIG
from seatrial.config.gate import MAX_CAPACITY_WAIT
from seatrial.config.rule import require_session
from seatrial.config.suite import MAX_TIMEOUT, StandInEntry
from seatrial.model.errors import UsageError
from seatrial.model.fields import parse_duration
from seatrial.offline.variables import ACCOUNT
from seatrial.pytest_plugin.export.session import ExportSession, require_free
from seatrial.pytest_plugin.gated.run import Target
from seatrial.pytest_plugin.gated.session import GatedSession
from seatrial.pytest_plugin.images import ImageChoice
from seatrial.pytest_plugin.interception import Answerer, intercepting
from seatrial.pytest_plugin.local_mode.patching import without_docker
from seatrial.pytest_plugin.offline.account import OfflineAccount
from seatrial.pytest_plugin.offline.answers import Answers, load_answers
from seatrial.pytest_plugin.offline.parent import GATE_VARIABLE, OfflineSettings, offline_process
from seatrial.pytest_plugin.service import Service
from seatrial.pytest_plugin.translation.translator import Translator

_DEFAULT_TIMEOUT = "1h"
_ONLY_OFFLINE = ("scenario", "container")
_ONLY_GATED = ("offline", "config", "gate", "capacity_wait", "record", *_ONLY_OFFLINE)


def start(config: pytest.Config) -> None:
    options = config.known_args_namespace
    capture = config.pluginmanager.getplugin("capturemanager")
    try:
        with ExitStack() as resources:
            if capture:  # so that the offline gate's progress reaches the terminal
                capture.suspend_global_capture()
            _check(options)
            file = options.seatrial_answers
            answers = Answers(load_answers(Path(file).expanduser()) if file else ())
            resources.callback(_say_why_it_did_not_start, answers)
            config.pluginmanager.register(answers, "seatrial-answers")
            mode = _export if options.seatrial_export else _gated
            config.pluginmanager.register(mode(config, answers, resources), "seatrial-session")
            config.add_cleanup(resources.pop_all().close)
    except UsageError as error:
        raise pytest.UsageError(f"seatrial: {error}") from None
    finally:
        if capture:
            capture.resume_global_capture()


def _say_why_it_did_not_start(answers: Answers) -> None:
    if note := answers.note_on_start():
        print(f"seatrial: a conftest.py could not be imported.\n{note}", file=sys.stderr)


def _check(options: Namespace) -> None:
    def refuse(names: tuple[str, ...], why: str) -> None:
        for name in names:
            if getattr(options, f"seatrial_{name}"):
                raise UsageError(f"--seatrial-{name.replace('_', '-')} {why}.")

    _data(options)
    if bool(options.seatrial) == bool(options.seatrial_export):
        raise UsageError("give either --seatrial IMAGE or --seatrial-export FOLDER.")
    if options.seatrial_export:
        refuse(_ONLY_GATED, "cannot go with --seatrial-export, which starts no job")
        if getattr(options, "numprocesses", None):
            raise UsageError("--seatrial-export writes one suite from one process. Add -n 0.")
    elif options.seatrial_offline:
        refuse(("gate",), "cannot go with --seatrial-offline")
    else:
        refuse(_ONLY_OFFLINE, "needs --seatrial-offline")


def _export(config: pytest.Config, answers: Answers, resources: ExitStack) -> ExportSession:
    options = config.known_args_namespace
    folder = Path(options.seatrial_export).expanduser().absolute()
    require_free(folder)
    translator = _translator(options, resources)
    resources.enter_context(offline_process(OfflineSettings()))
    account = Account()
    images = ImageChoice(tuple(options.seatrial_replace or ()))
    session = ExportSession(folder, translator, account, images)
    _take_calls(options, account, answers, resources, session.service)
    return session


def _gated(pytest_config: pytest.Config, answers: Answers, resources: ExitStack) -> GatedSession:
    options = pytest_config.known_args_namespace
    image = parse_image(options.seatrial)
    translator = _translator(options, resources)
    wait = options.seatrial_capacity_wait
    capacity_wait = _seconds("capacity-wait", wait, MAX_CAPACITY_WAIT) if wait else None
    named = options.seatrial_config or os.environ.get(CONFIG_VARIABLE)
    config, name = Path(named or DEFAULT_CONFIG), options.seatrial_gate
    if options.seatrial_offline:
        settings = OfflineSettings(
            image=image.ref,
            config=config if named or config.exists() else None,
            scenario=options.seatrial_scenario,
            container=options.seatrial_container,
        )
        resources.enter_context(offline_process(settings))
        name = os.environ[GATE_VARIABLE]
    gate = resources.enter_context(connect(config, name))
    # This also finds out now, and not in every test, whether the gate has the image.
    target = Target.checked(
        gate, image, capacity_wait, pytest_config.rootpath, offline=options.seatrial_offline
    )
    if options.seatrial_record:
        require_session(options.seatrial_record, target.sessions, image.ref.repository)
    account = gate.account.caller.account
    globs = tuple(options.seatrial_replace or ())
    images = ImageChoice(globs, target.image, None if account == ACCOUNT else account)
    session = GatedSession(target, translator, images, answers, options.seatrial_record)
    _take_calls(options, gate.account, answers, resources, session.service, session.logs.answer)
    resources.enter_context(session.stopping_on_signals())
    return session


def _take_calls(
    options: Namespace,
    account: Account,
    answers: Answers,
    resources: ExitStack,
    service: Service,
    *others: Answerer,
) -> None:
    if account.caller.account == ACCOUNT:
        offline = OfflineAccount(account)
        for uri, path in _data(options):
            offline.put_data(uri, path)
        answerers = answers.answer, offline.prepare, service.answer, *others
        resources.enter_context(intercepting(*answerers, observer=answers.observe))
    elif options.seatrial_data or options.seatrial_answers:
        raise UsageError("--seatrial-data and --seatrial-answers are not for a gate on AWS.")
    else:
        resources.enter_context(intercepting(service.answer, *others))
    resources.enter_context(without_docker(service, account.home))


def _data(options: Namespace) -> list[tuple[str, Path]]:
    pairs = []
    for text in options.seatrial_data or ():
        # Either side may hold an equals sign, as in year=2026.
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not (text.startswith("s3://") and splits and splits[0][1]):
            raise UsageError(f'--seatrial-data: write "{text}" as s3://bucket/prefix=FOLDER.')
        paths = [(uri, Path(rest).expanduser()) for uri, rest in splits if rest]
        if not (found := [(uri, path) for uri, path in paths if path.exists()]):
            raise UsageError(f"--seatrial-data: {paths[-1][1]} does not exist.")
        pairs.append(found[0])
    return pairs


def _translator(options: Namespace, resources: ExitStack) -> Translator:
    timeout = _seconds("timeout", options.seatrial_timeout or _DEFAULT_TIMEOUT, MAX_TIMEOUT)
    try:
        stand_in = StandInEntry(name=options.seatrial_stand_in, packages=options.seatrial_package)
    except ValidationError as error:
        fault = error.errors()[0]
        flag = "stand-in" if fault["loc"][0] == "name" else "package"
        cause = fault["msg"].removeprefix("Value error, ")
        raise UsageError(f"--seatrial-{flag}: {cause}") from None
    folder = Path(resources.enter_context(TemporaryDirectory(prefix="seatrial-")))
    return Translator(folder, round(timeout), stand_in, readable=bool(options.seatrial_export))


def _seconds(flag: str, text: str, most: int) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise UsageError(f"--seatrial-{flag}: {error}") from None
    if not 1 <= seconds <= most:
        raise UsageError(f"--seatrial-{flag}: must be at least 1s and at most {most // 3600}h.")
    return seconds
