"""Copies what a job left in the gate's bucket to where its test expects it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from seatrial.aws.account import Account
from seatrial.model.text import bucket_and_key
from seatrial.offline.sagemaker.job import TrainingJob
from seatrial.offline.variables import ACCOUNT
from seatrial.pytest_plugin.offline.account import create_bucket
from seatrial.pytest_plugin.translation import debugger
from seatrial.pytest_plugin.translation.inputs import FILE
from seatrial.pytest_plugin.translation.settings import MODEL_DIR

_DEBUGGER_FOLDERS = {"DebugHookConfig": "debug-output", "ProfilerConfig": "profiler-output"}


def copy_outputs(
    account: Account,
    region: str,
    description: Mapping[str, Any],
    asked: TrainingJob,
    model_dir: str | None,
) -> None:
    """`description` is that of the job that ran in `region`, and `asked` is the test's own."""
    there, here = account.client("s3", region), account.client("s3", asked.region)
    key = asked.request["OutputDataConfig"].get("KmsKeyId")
    encryption = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": key} if key else {}
    pairs = list(zip(_folders(description), _folders(asked.request), strict=False))
    if model_dir:
        pairs.append((f"{[*_folders(description)][-1]}{MODEL_DIR}/", f"{model_dir}/"))
    for field, written in _DEBUGGER_FOLDERS.items():
        if field in debugger.carried(asked.request):
            pairs.append(
                (_under(description, field, written), _under(asked.request, field, written))
            )
    for origin, target in pairs:
        (source, prefix), (bucket, folder) = bucket_and_key(origin), bucket_and_key(target)
        if target.startswith(FILE):
            _download(there, source, prefix, Path(target.removeprefix(FILE)))
            continue
        if account.caller.account == ACCOUNT:
            create_bucket(here, bucket)
        pages = there.get_paginator("list_objects_v2").paginate(Bucket=source, Prefix=prefix)
        for name in (each["Key"] for page in pages for each in page.get("Contents", ())):
            original = {"Bucket": source, "Key": name}
            copy = folder + name.removeprefix(prefix)
            here.copy(original, bucket, copy, dict(encryption), SourceClient=there)


def _download(s3: Any, bucket: str, prefix: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    listed = {
        each["Key"] for each in s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", ())
    }
    for name in ("model.tar.gz", "output.tar.gz"):
        if prefix + name in listed:
            s3.download_file(bucket, prefix + name, str(folder / name))


def _folders(job: Mapping[str, Any]) -> Iterator[str]:
    yield _under(job, "OutputDataConfig", "output")
    if checkpoints := job.get("CheckpointConfig"):
        yield f"{checkpoints['S3Uri'].rstrip('/')}/"


def _under(job: Mapping[str, Any], field: str, folder: str) -> str:
    return f"{job[field]['S3OutputPath'].rstrip('/')}/{job['TrainingJobName']}/{folder}/"
