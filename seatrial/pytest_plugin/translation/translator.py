"""Writes a request as a case of a suite, and checks it as any suite is checked."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML

from seatrial.aws.launchers import CODE_CHANNEL, DRIVERS_CHANNEL, STAND_IN
from seatrial.config.suite import StandInEntry
from seatrial.model.errors import AwsError, TransientError, UsageError
from seatrial.offline.hosts.job import HOST_SUFFIX
from seatrial.planning.packages import Archives
from seatrial.planning.project import LoadedSuite, load_suite
from seatrial.pytest_plugin.call_site import CallSite
from seatrial.pytest_plugin.translation import debugger, scripts, settings
from seatrial.pytest_plugin.translation.inputs import (
    FILE,
    Folders,
    NotCarried,
    TooLarge,
    read_prefix,
)
from seatrial.pytest_plugin.translation.reading_scripts import (
    planned_failure,
    scripts_used,
    stand_in_for,
)
from seatrial.pytest_plugin.translation.scripts import Launch, Script
from seatrial.pytest_plugin.translation.settings import Keys

_SUITE = "pytest"
_SDK_CHANNELS = (CODE_CHANNEL, DRIVERS_CHANNEL)
_ONLY_FOR_PIPES = ("CompressionType", "RecordWrapperType")
_CHANNEL_DEFAULTS = {"distribution": "FullyReplicated", "input_mode": "File"}


@dataclass(frozen=True)
class Translation:
    entry: Keys  # the case, as a suite's file has it
    suite: LoadedSuite  # of that case alone
    folders: tuple[str, ...]  # that the entry names
    notes: tuple[str, ...]  # what differs from the request
    absent_data: tuple[str, ...]  # the URIs of channels at which nothing was found
    large_data: tuple[str, ...]  # and of those that were left in S3 for their size
    model_dir: str | None  # the place in S3 that the test gave, if a folder stands for it
    script: Script
    expects_failure: bool


class Translator:
    def __init__(
        self, folder: Path, timeout: int, stand_in: StandInEntry, *, readable: bool
    ) -> None:
        """Without `readable`, ModelTrainer's jobs keep their own drivers, and need no SDK."""
        self.folders = Folders(folder)
        self.timeout = timeout
        self.stand_in = stand_in
        self.readable = readable

    def translate(
        self,
        request: Mapping[str, Any],
        s3: Any,
        case_id: str,
        site: CallSite,
        region: str | None = None,
    ) -> Translation:
        """Raises `NotCarried`. With `region`, the case runs only there."""
        try:
            return _Job(self, request, s3).translate(case_id, site, region)
        except (AwsError, TransientError) as error:
            raise NotCarried(f"the job's scripts or data could not be read: {error}") from error


def as_yaml(value: object) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 10_000
    yaml.dump(json.loads(json.dumps(value)), text)  # a copy, which needs no anchors
    return text.getvalue()


class _Job:
    def __init__(self, translator: Translator, request: Mapping[str, Any], s3: Any) -> None:
        self._translator = translator
        self._request = request
        self._s3 = s3
        self._debugs = not translator.readable and bool(debugger.carried(request))
        self._notes = list(
            settings.left_out(debugger.uncarried(request) if self._debugs else request)
        )
        self._folders: list[str] = []
        self._absent: list[str] = []
        self._large: list[str] = []

    def translate(self, case_id: str, site: CallSite, region: str | None) -> Translation:
        instances = settings.instance_keys(self._request)
        script = self._script()
        data = {
            channel["ChannelName"]: self._channel(channel)
            for channel in self._request.get("InputDataConfig", ())
            if channel["ChannelName"] not in script.channels
        }
        last = {"regions": region and [region]} | self._from_reading(script, site)
        if settings.is_local(self._request):
            self._notes.append(f"it is a job of local mode, on {instances['instance_type']}")
        data_folders, refusal = list(self._folders), ""
        for launch in self._launches(script):
            self._folders = list(data_folders)
            entry = self._entry(case_id, launch, script, instances, data) | last
            entry = {key: value for key, value in entry.items() if value not in (None, {}, "")}
            try:
                suite = self._compiled(entry)
            except UsageError as error:
                refusal = re.sub(r"^.*?\.yaml:\d+: ", "", str(error), flags=re.MULTILINE)
                continue
            if self._debugs:
                assert region
                suite = debugger.with_debugger(suite, self._request, region)
            warnings = suite.suite.candidates[0].warnings
            notes = [each.removeprefix(f"{_SUITE}/{case_id}").lstrip(": ") for each in warnings]
            return Translation(
                entry,
                suite,
                tuple(self._folders),
                (*self._notes, *notes),
                tuple(self._absent),
                tuple(self._large),
                settings.model_dir_in_s3(self._request),
                script,
                site.expects_failure,
            )
        raise NotCarried(f"the gate cannot run this job: {refusal}")

    def _launches(self, script: Script) -> Iterator[Launch]:
        """The ways to write the job, the most readable first."""
        if launch := scripts.by_toolkit(script):
            yield launch
        if self._translator.readable and (launch := scripts.by_drivers(script)):
            yield launch
        yield scripts.as_it_is(script)

    def _script(self) -> Script:
        channels = {
            each["ChannelName"]: self._required(_uri(each))
            for each in self._request.get("InputDataConfig", ())
            if each["ChannelName"] in _SDK_CHANNELS
        }
        script = Script(self._request["AlgorithmSpecification"], self._hyperparameters(), channels)
        uri = str(scripts.decoded(script.hyperparameters.get(scripts.SOURCE, "")))
        is_folder = uri.startswith(FILE) and settings.is_local(self._request)
        if not (is_folder or uri.startswith("s3://")):
            return script
        if CODE_CHANNEL in channels:
            raise NotCarried(f'the gate needs the channel "{CODE_CHANNEL}" for the scripts')
        if is_folder:
            archives = Archives()
            package = archives.add(self._required(uri))
            return scripts.with_source_in_channel(script, archives[package.sha256])
        if (archive := self._required(uri).get(uri.rpartition("/")[2])) is None:
            raise NotCarried(f"the source {uri} is not an archive")
        return scripts.with_source_in_channel(script, archive)

    def _required(self, uri: str) -> dict[str, bytes]:
        if files := read_prefix(self._s3, uri):
            return files
        raise NotCarried(f"the job's scripts are not at {uri}")

    def _hyperparameters(self) -> dict[str, str]:
        values = dict(self._request.get("HyperParameters", {}))
        if settings.model_dir_in_s3(self._request):
            folder = f"{settings.checkpoint_folder(self._request)}/{settings.MODEL_DIR}"
            values[settings.MODEL_DIR] = json.dumps(folder)
            self._notes.append(f"model_dir is {folder}, among the checkpoints, and not in S3")
        given = values | self._request.get("Environment", {})
        self._notes += [
            f'"{name}" names a place in S3, which the job\'s role may not be allowed to use'
            for name, value in given.items()
            if "s3://" in value and name != scripts.SOURCE
        ]
        return values

    def _channel(self, channel: Mapping[str, Any]) -> Keys | str:
        name, uri, source = channel["ChannelName"], _uri(channel), channel["DataSource"]
        if any(channel.get(field, "None") != "None" for field in _ONLY_FOR_PIPES):
            raise NotCarried(f'the channel "{name}" is compressed or wrapped in RecordIO')
        if source["S3DataSource"].get("InstanceGroupNames"):
            self._notes.append(f'the channel "{name}" goes to every instance group')
        place = self._place(name, uri)
        mode = self._request["AlgorithmSpecification"]["TrainingInputMode"]
        options = {
            "content_type": channel.get("ContentType"),
            "distribution": source["S3DataSource"].get("S3DataDistributionType"),
            "input_mode": channel.get("InputMode", mode),
        }
        stated = {k: v for k, v in options.items() if v not in (None, _CHANNEL_DEFAULTS.get(k))}
        return {"s3" if place == uri else "path": place, **stated} if stated else place

    def _place(self, name: str, uri: str) -> str:
        """A folder with the channel's data, or else its URI."""
        try:
            if files := read_prefix(self._s3, uri):
                return self._folder("data", name, files)
            self._absent.append(uri)
        except TooLarge:
            self._large.append(uri)
        return uri

    def _folder(self, kind: str, hint: str, files: dict[str, bytes]) -> str:
        self._folders.append(self._translator.folders.add(kind, hint, files))
        return self._folders[-1]

    def _entry(
        self, case_id: str, launch: Launch, script: Script, instances: Keys, data: Keys
    ) -> Keys:
        hint = PurePosixPath(script.entry_point).stem or CODE_CHANNEL
        source = self._folder("scripts", hint, launch.source) if launch.source else None
        own = {
            name: self._folder("scripts", hint if name == CODE_CHANNEL else name, files)
            for name, files in launch.channels.items()
        }
        request = settings.request_fields(self._request)
        if launch.algorithm:
            request["AlgorithmSpecification"] = launch.algorithm
        others = settings.other_keys(self._request, self._translator.timeout)
        if self._translator.readable and others["environment"]:
            others["environment"] = {
                k: v for k, v in others["environment"].items() if k != HOST_SUFFIX
            }
        return {
            "id": case_id,
            "source": source,
            **launch.keys,
            "requirements": launch.requirements and f"{source}/{launch.requirements}",
            **instances,
            "hyperparameters": dict(launch.hyperparameters),
            "channels": data | own,
            **others,
            "request": request,
        }

    def _from_reading(self, script: Script, site: CallSite) -> Keys:
        texts = scripts_used(script.source, script.entry_point)
        asked = self._translator.stand_in
        by_variable = STAND_IN in self._request.get("Environment", {})
        name = asked.name or (None if by_variable else stand_in_for(texts))
        with_packages = {"name": name} if name else {}
        keys: Keys = {
            "stand_in": with_packages | {"packages": asked.packages} if asked.packages else name
        }
        if site.expects_failure:
            keys["expect"], is_specific = planned_failure(texts, site.match)
            if self._translator.readable and not is_specific:
                self._notes.append("almost any failure passes: put the script's words in `logs`")
        return keys

    def _compiled(self, entry: Keys) -> LoadedSuite:
        file = self._translator.folders.root / f"{_SUITE}.yaml"
        file.write_text(as_yaml({"cases": [entry]}), encoding="utf-8")
        return load_suite(file)


def _uri(channel: Mapping[str, Any]) -> str:
    source = channel["DataSource"].get("S3DataSource", {})
    if source.get("S3DataType") != "S3Prefix":
        raise NotCarried(f'the channel "{channel["ChannelName"]}" is not a prefix in S3')
    return str(source["S3Uri"])
