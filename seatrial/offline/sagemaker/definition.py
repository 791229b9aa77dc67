"""A pipeline's definition, and the expressions in it."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

_PARAMETER_TYPES: dict[str, Callable[[Any], Any]] = {
    "String": str,
    "Integer": int,
    "Float": float,
    "Boolean": lambda value: str(value).lower() == "true",
}
EXECUTION_VARIABLES = (
    "Execution.PipelineName",
    "Execution.PipelineArn",
    "Execution.PipelineExecutionId",
    "Execution.PipelineExecutionArn",
)


class Definition:
    """A parsed pipeline definition. Raises ValueError, with the cause, if it cannot run."""

    def __init__(self, text: str) -> None:
        try:
            document = json.loads(text)
            if document["Version"] != "2020-12-01":
                raise ValueError(f"Unknown version {document['Version']!r}.")
            self._parameters = {each["Name"]: each for each in document.get("Parameters", ())}
            self.steps = {step["Name"]: _arguments(step) for step in document["Steps"]}
            if not self.steps:
                raise ValueError("It has no steps.")
            for parameter in self._parameters.values():
                if parameter["Type"] not in _PARAMETER_TYPES:
                    raise ValueError(f"Unknown parameter type {parameter['Type']!r}.")
            known = [*EXECUTION_VARIABLES, *(f"Parameters.{name}" for name in self._parameters)]
            for name, arguments in self.steps.items():
                resolve(arguments, dict.fromkeys(known, ""))
                known += step_properties(name)
        except (KeyError, TypeError) as fault:
            raise ValueError(f"A field is missing or has the wrong type: {fault}") from fault

    def bind(self, given: Sequence[Mapping[str, str]]) -> dict[str, Any]:
        """The value of each `Parameters.X` in one execution."""
        values = {each["Name"]: each["Value"] for each in given}
        if unknown := sorted(values.keys() - self._parameters.keys()):
            raise ValueError(f"Parameters {unknown} are not present in the pipeline definition.")
        bound = {}
        for name, parameter in self._parameters.items():
            value = values.get(name, parameter.get("DefaultValue"))
            if value is None:
                raise ValueError(f"Parameter {name} has no default and was given no value.")
            bound[f"Parameters.{name}"] = _PARAMETER_TYPES[parameter["Type"]](value)
        return bound


def step_properties(step: str) -> tuple[str, str]:
    """What later steps can refer to: the name of the step's job, and its model."""
    return f"Steps.{step}.TrainingJobName", f"Steps.{step}.ModelArtifacts.S3ModelArtifacts"


def resolve(node: Any, variables: Mapping[str, Any]) -> Any:
    if isinstance(node, list):
        return [resolve(item, variables) for item in node]
    if not isinstance(node, dict):
        return node
    if node.keys() == {"Get"}:
        if node["Get"] not in variables:
            raise ValueError(f"Unknown property reference [{node['Get']}].")
        return variables[node["Get"]]
    if node.keys() == {"Std:Join"}:
        join = node["Std:Join"]
        return join["On"].join(str(value) for value in resolve(join["Values"], variables))
    return {key: resolve(value, variables) for key, value in node.items()}


def _arguments(step: Mapping[str, Any]) -> dict[str, Any]:
    if step["Type"] != "Training":
        raise ValueError(f"Step {step['Name']} is of type {step['Type']}; only Training runs here.")
    return {**step["Arguments"]}
