import pytest

from seatrial.domain.timings import Timings
from seatrial.testing.template import read_template, synthesized


@pytest.fixture(scope="module")
def home(assembly):
    return assembly["seatrial-home"]


@pytest.fixture(scope="module")
def case(home):
    return home.definition("seatrial-case")["States"]


@pytest.fixture(scope="module")
def run(home):
    return home.definition("seatrial-run")["States"]


def catches(state):
    return [(*catch["ErrorEquals"], catch["Next"]) for catch in state["Catch"]]


@pytest.mark.parametrize("task", ["Launch", "Watch"])
def test_a_shortage_is_caught_and_leads_to_the_next_region(task, case):
    assert catches(case[task]) == [("CapacityError", "NextRegion"), ("States.ALL", "Record")]
    assert case["NextRegion"]["Next"] == "Launch"
    retried = {error for retry in case[task]["Retry"] for error in retry["ErrorEquals"]}
    assert {"Unavailable", "Conflict", "Lambda.TooManyRequestsException"} <= retried
    assert not retried & {"CapacityError", "States.ALL", "States.TaskFailed"}


def test_a_case_can_end_only_by_being_recorded(case):
    ends = [name for name, state in case.items() if state.get("End")]
    assert ends == ["Record"]
    assert not {state["Type"] for state in case.values()} & {"Succeed", "Fail"}
    assert catches(case["Judge"]) == [("States.ALL", "Record")]


def test_a_case_that_breaks_is_recorded_and_does_not_abort_the_map(run):
    branch = run["Cases"]["ItemProcessor"]["States"]
    assert catches(branch["RunCase"]) == [("States.ALL", "Record")]
    assert catches(branch["Record"]) == [("States.ALL", "LeftToConclude")]
    assert branch["LeftToConclude"]["End"]


def test_a_run_is_always_concluded_and_succeeds_only_if_it_passed(run):
    assert catches(run["Plan"]) == catches(run["Cases"]) == [("States.ALL", "Conclude")]
    [choice] = run["Verdict"]["Choices"]
    assert choice["Condition"] == "{% $states.input.verdict = 'passed' %}"
    assert run[choice["Next"]]["Type"] == "Succeed"
    assert run[run["Verdict"]["Default"]]["Type"] == "Fail"


def test_every_task_has_a_literal_timeout_longer_than_its_functions(home, case, run):
    functions = home.resources("AWS::Lambda::Function")
    states = [*case.values(), *run.values(), *run["Cases"]["ItemProcessor"]["States"].values()]
    tasks = [
        state for state in states if state["Type"] == "Task" and state is not case["AwaitNews"]
    ]
    assert len(tasks) == 8
    for task in tasks:
        assert isinstance(task["TimeoutSeconds"], int)
        if function := task["Arguments"].get("FunctionName"):
            assert task["TimeoutSeconds"] > functions[function[1:-1]]["Properties"]["Timeout"]


def test_a_wait_for_news_always_leads_to_a_look_and_is_never_retried(case):
    assert catches(case["AwaitNews"]) == [
        ("States.Timeout", "DynamoDb.ConditionalCheckFailedException", "Watch"),
        ("States.ALL", "Wait"),
    ]
    assert case["AwaitNews"]["Next"] == case["Wait"]["Next"] == "Watch"
    assert "Retry" not in case["AwaitNews"]


def test_a_create_call_cannot_outlive_its_lease(home):
    launch = home.only("AWS::Lambda::Function", FunctionName="seatrial-launch")
    assert launch["Timeout"] < Timings().lease


@pytest.mark.parametrize("machine", ["seatrial-run", "seatrial-case"])
def test_the_machines_are_standard_ones_in_jsonata(machine, home):
    assert home.definition(machine)["QueryLanguage"] == "JSONata"
    deployed = home.only("AWS::StepFunctions::StateMachine", StateMachineName=machine)
    assert deployed.get("StateMachineType", "STANDARD") == "STANDARD"


def test_the_simulators_cached_template_is_what_a_fresh_synth_for_aws_gives(home):
    assert read_template(home.raw) == synthesized()
