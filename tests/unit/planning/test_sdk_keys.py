"""The keys of a case that take what tests give the SageMaker SDK."""

import io
import tarfile

import pytest

from seatrial.aws.job_request import job_arguments
from seatrial.planning.project import load_project
from tests.unit.planning.builders import case_of, refusal, request_of, suite_text, write_project

ON = {"enabled": True}


@pytest.mark.parametrize(
    ("distribution", "keys"),
    [
        ({"torch_distributed": ON}, {"launcher": "torch_distributed"}),
        ({"pytorchddp": True}, {"launcher": "pytorch_ddp"}),
        ({"pytorchxla": ON, "mpi": {"enabled": False}}, {"launcher": "pytorch_xla"}),
        ({"smdistributed": {"dataparallel": ON}}, {"launcher": "smdataparallel"}),
        (
            {"parameter_server": ON},
            {"hyperparameters": {"sagemaker_parameter_server_enabled": True}},
        ),
        (
            {"mpi": ON | {"processes_per_host": 3, "custom_mpi_options": "-x A=1"}},
            {
                "launcher": "mpi",
                "processes_per_host": 3,
                "hyperparameters": {"sagemaker_mpi_custom_mpi_options": "-x A=1"},
            },
        ),
    ],
)
def test_a_distribution_is_the_same_case_as_its_launcher(tmp_path, distribution, keys):
    assert case_of(tmp_path, distribution=distribution) == case_of(tmp_path, **keys)


@pytest.mark.parametrize(
    "written", [{"loss": "loss=(.*)"}, [{"Name": "loss", "Regex": "loss=(.*)"}]]
)
def test_metric_definitions_reach_the_request(tmp_path, written):
    algorithm = job_arguments(request_of(tmp_path, metric_definitions=written))
    sent = algorithm["AlgorithmSpecification"]["MetricDefinitions"]
    assert sent == [{"Name": "loss", "Regex": "loss=(.*)"}]


def test_requirements_join_the_source_and_bring_a_network(tmp_path):
    suite = suite_text({"requirements": "./needs.txt"})
    project = load_project(write_project(tmp_path, suite, files={"needs.txt": "timm\n"}))
    [candidate] = project.catalog.candidates()
    with tarfile.open(fileobj=io.BytesIO(project.archives[candidate.case.source.sha256])) as tar:
        assert tar.extractfile("requirements.txt").read() == b"timm\n"
    assert candidate.case.network


def test_data_in_one_place_is_read_from_the_regions_own_bucket(tmp_path):
    request = request_of(tmp_path, channels={"train": "s3://data/sets/train"})
    uri = job_arguments(request)["InputDataConfig"][0]["DataSource"]["S3DataSource"]["S3Uri"]
    assert uri.startswith("s3://gate-bucket/packages/copies/")
    assert uri.endswith("/sets/train")
    assert request.case.unfit("eu-west-1") is None


def test_a_stand_in_is_named_only_offline_and_is_no_part_of_the_definition(tmp_path):
    def variables(**options):
        stand_in = {"name": "horovod", "packages": ["timm >= 1", "pandas"]}
        sent = job_arguments(request_of(tmp_path, stand_in=stand_in, **options))["Environment"]
        return [value for name, value in sent.items() if "STAND_IN" in name]

    assert variables(cpu_stands_in=True) == ["horovod", "timm>=1 pandas"]
    assert variables() == []
    assert case_of(tmp_path, stand_in="horovod").fingerprint == case_of(tmp_path).fingerprint


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"distribution": {"mpi": ON}, "launcher": "mpi"}, "Remove one of the two"),
        ({"distribution": {"mpi": ON, "torch_distributed": ON}}, "Enable only one"),
        ({"distribution": {"mpi": {"processes_per_host": 2}}}, "Add `enabled: true`"),
        ({"distribution": {"torch_distribute": ON}}, 'Did you mean "torch_distributed"'),
        ({"metric_definitions": [{"Name": "loss"}]}, "needs a Name and a Regex"),
        ({"requirements": "./code"}, "is a folder"),
        ({"requirements": "./needs.txt"}, "does not exist"),
        ({"stand_in": "horovd"}, 'Did you mean "horovod"'),
        ({"stand_in": {"packages": "--index-url=x"}}, "is not a package on PyPI"),
    ],
)
def test_mistakes_are_explained(tmp_path, keys, message):
    assert message in refusal(tmp_path, suite_text(keys))
