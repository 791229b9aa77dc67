"""Five families of tests, on SDK v2."""

import boto3
import pytest
import sagemaker
from sagemaker import image_uris
from sagemaker.chainer import Chainer
from sagemaker.exceptions import CapacityError, UnexpectedStatusException
from sagemaker.pytorch import PyTorch
from sagemaker.workflow.functions import Join
from sagemaker.workflow.parameters import ParameterInteger, ParameterString
from sagemaker.workflow.pipeline import Pipeline
from sagemaker.workflow.steps import TrainingStep

NEURON_IMAGE = "111122223333.dkr.ecr.{}.amazonaws.com/pytorch-training-neuronx:2.9.0"


@pytest.fixture(scope="module")
def session(boto_session):
    return sagemaker.Session(boto_session)


@pytest.fixture
def common(session):
    return {
        "role": "SageMakerRole",
        "sagemaker_session": session,
        "framework_version": "2.3",
        "py_version": "py311",
        "instance_type": "ml.c5.xlarge",
    }


def test_neuron(scripts, archive):
    for region in ("us-west-2", "us-east-2"):
        estimator = PyTorch(
            entry_point="all_reduce.py",
            source_dir=scripts("neuron"),
            role="SageMakerRole",
            image_uri=NEURON_IMAGE.format(region),
            instance_type="ml.trn1.32xlarge",
            instance_count=2,
            distribution={"torch_distributed": {"enabled": True}},
            environment={"FI_EFA_FORK_SAFE": "1"},
            sagemaker_session=sagemaker.Session(boto3.Session(region_name=region)),
        )
        try:
            estimator.fit(job_name="neuron-all-reduce", logs=False)
            break
        except CapacityError:
            continue
    model = archive(estimator.model_data)
    assert estimator.model_data.startswith("s3://sagemaker-us-west-2-")
    assert model["rank-0.json"] == {"sum": sum(range(len(model) + 1)), "fork_safe": "1"}
    assert len(model) > 2


@pytest.mark.parametrize("scale", [1, 0.5])
def test_toolkit(common, session, scripts, numbers, archive, capsys, scale):
    given = {"scale": scale, "layers": [8, 4], "title": "two words", "loss": {"kind": "l2"}}
    estimator = PyTorch(
        entry_point=scripts("toolkit/train.py"),
        instance_count=1,
        hyperparameters=dict(given),
        metric_definitions=[{"Name": "total", "Regex": "total=(.*?);"}],
        tags=[{"Key": "team", "Value": "vision"}],
        **common,
    )
    estimator.fit({"training": session.upload_data(numbers, key_prefix="numbers")}, wait=False)
    estimator.latest_training_job.wait(logs="None")
    attached = PyTorch.attach(estimator.latest_training_job.name, session)
    attached.logs()

    assert archive(attached.model_data)["model.json"] == {"total": 15 * scale, "given": given}
    assert "report.txt" in archive(attached.model_data.replace("model.tar", "output.tar"))
    assert f"total={15.0 * scale};" in capsys.readouterr().out
    description = attached.latest_training_job.describe()
    assert description["ResourceConfig"]["InstanceType"] == "ml.c5.xlarge"
    assert description["FinalMetricDataList"][0]["Value"] == 15 * scale
    assert attached.tags == [{"Key": "team", "Value": "vision"}]


def test_pipeline(common, session, scripts, archive):
    count = ParameterInteger("InstanceCount", default_value=1)
    greeting = ParameterString("Greeting", default_value="hello")
    estimator = PyTorch(
        entry_point="step.py",
        source_dir=scripts("step"),
        instance_count=count,
        hyperparameters={"greeting": greeting},
        output_path=Join("/", ["s3:/", session.default_bucket(), "piped", greeting]),
        **common,
    )
    steps = [TrainingStep("train", estimator=estimator)]
    pipeline = Pipeline("greets", [count, greeting], steps=steps, sagemaker_session=session)
    role = sagemaker.get_execution_role(session)
    try:
        created = pipeline.create(role)["PipelineArn"]
        assert pipeline.upsert(role, tags=[{"Key": "a", "Value": "b"}])["PipelineArn"] == created
        execution = pipeline.start({"Greeting": "ahoy"})
        execution.wait(delay=1, max_attempts=300)
        [step] = execution.list_steps()
    finally:
        pipeline.delete()
    name = step["Metadata"]["TrainingJob"]["Arn"].split("/")[1]
    model = session.describe_training_job(name)["ModelArtifacts"]["S3ModelArtifacts"]
    assert "/piped/ahoy/" in model
    assert archive(model)["greeting.txt"] == "ahoy"


def test_horovod(session, scripts, archive):
    image = image_uris.retrieve(
        "pytorch", "us-west-2", "2.3", "py311", "ml.c5.xlarge", image_scope="training"
    )
    estimator = PyTorch(
        entry_point=scripts("horovod/ranks.py"),
        role="TrainingRole",
        image_uri=image,
        instance_type="ml.c5.xlarge",
        instance_count=2,
        distribution={"mpi": {"enabled": True, "custom_mpi_options": "-x HOROVOD_CYCLE_TIME=1"}},
        sagemaker_session=session,
    )
    estimator.fit()
    model = archive(estimator.model_data)
    for rank in range(2):
        assert model[f"rank-{rank}.json"] == {"size": 2, "sum": 3}


def test_chainer_fails(common, scripts, archive):
    estimator = Chainer(
        entry_point=scripts("failing/fail.py"),
        instance_count=1,
        use_mpi=True,
        num_processes=2,
        process_slots_per_host=2,
        **common | {"framework_version": "5.0.0", "py_version": "py3"},
    )
    with pytest.raises(UnexpectedStatusException, match="AlgorithmError"):
        estimator.fit(logs=False)
    job = estimator.latest_training_job.name
    assert "before_failure" in archive(f"{estimator.output_path}{job}/output/output.tar.gz")
