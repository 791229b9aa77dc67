"""The same families, on SDK v3. It has no Chainer estimator, so that job is a plain one."""

import pytest
from sagemaker.core import image_uris
from sagemaker.core.helper.session_helper import Session, get_execution_role
from sagemaker.core.resources import TrainingJob
from sagemaker.core.training.configs import Compute, InputData, MetricDefinition, SourceCode
from sagemaker.core.utils.exceptions import FailedStatusError
from sagemaker.core.workflow.parameters import ParameterString
from sagemaker.core.workflow.pipeline_context import PipelineSession
from sagemaker.mlops.workflow.pipeline import Pipeline
from sagemaker.mlops.workflow.steps import TrainingStep
from sagemaker.train import ModelTrainer
from sagemaker.train.distributed import MPI, Torchrun


@pytest.fixture(scope="module")
def session(boto_session):
    return Session(boto_session)


@pytest.fixture
def trainer(session, scripts):
    image = image_uris.retrieve(
        "pytorch", "us-west-2", "2.3", "py311", "ml.c5.xlarge", image_scope="training"
    )

    def make(folder, script, instance_type="ml.c5.xlarge", count=1, **options):
        return ModelTrainer(
            training_image=image,
            source_code=SourceCode(source_dir=scripts(folder), entry_script=script),
            compute=Compute(instance_type=instance_type, instance_count=count),
            base_job_name=folder,
            **{"sagemaker_session": session} | options,
        )

    return make


def model_of(trainer):
    return trainer._latest_training_job.model_artifacts.s3_model_artifacts


def test_neuron(trainer, archive):
    job = trainer(
        "neuron",
        "all_reduce.py",
        "ml.trn1.32xlarge",
        count=2,
        role="TrainingRole",
        distributed=Torchrun(process_count_per_node=1),
        environment={"FI_EFA_FORK_SAFE": "1"},
    )
    job.train()
    assert archive(model_of(job))["rank-1.json"] == {"sum": 3, "fork_safe": "1"}


@pytest.mark.parametrize("scale", [2])
def test_toolkit(trainer, session, numbers, archive, caplog, scale):
    caplog.set_level("INFO", "sagemaker.core.resources")
    given = {"scale": scale, "layers": [8, 4], "title": "two words"}
    job = trainer("toolkit", "train.py", hyperparameters=given)
    job.with_metric_definitions([MetricDefinition(name="total", regex="total=(.*?);")])
    data = session.upload_data(numbers, key_prefix="numbers")
    job.train([InputData(channel_name="training", data_source=data)])

    assert archive(model_of(job))["model.json"] == {"total": 30, "given": given}
    assert "total=30.0;" in caplog.text
    found = TrainingJob.get(job._latest_training_job.training_job_name)
    assert found.final_metric_data_list[0].value == 30


def test_pipeline(trainer, session, boto_session, archive):
    piped, greeting = PipelineSession(boto_session), ParameterString("Greeting", "hello")
    job = trainer(
        "step", "step.py", sagemaker_session=piped, hyperparameters={"greeting": greeting}
    )
    steps = [TrainingStep("train", step_args=job.train())]
    pipeline = Pipeline("greets-again", [greeting], steps=steps, sagemaker_session=piped)
    pipeline.upsert(get_execution_role(session))
    pipeline.upsert(get_execution_role(session), tags=[{"Key": "a", "Value": "b"}])
    execution = pipeline.start({"Greeting": "ahoy"})
    execution.wait(delay=1, max_attempts=300)

    name = execution.list_steps()[0]["Metadata"]["TrainingJob"]["Arn"].split("/")[1]
    model = TrainingJob.get(name).model_artifacts.s3_model_artifacts
    assert archive(model)["greeting.txt"] == "ahoy"


def test_horovod(trainer, archive):
    job = trainer("horovod", "ranks.py", distributed=MPI(process_count_per_node=2))
    job.train()
    assert archive(model_of(job))["rank-1.json"] == {"size": 2, "sum": 3}


def test_chainer_fails(trainer, archive):
    job = trainer("failing", "fail.py")
    with pytest.raises(FailedStatusError):
        job.train()
    assert "before_failure" in archive(model_of(job).replace("model.tar", "output.tar"))
