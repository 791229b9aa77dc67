"""The instance types that a case or a rule names."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)

from seatrial.model.fields import (
    one_or_many,
)
from seatrial.model.image import Accelerator
from seatrial.model.instances import InstanceType, accelerator_of, known_type, platform_of

_MAX_INSTANCE_TYPES = 5  # in one list, as SageMaker takes


def _one_choice_for_all(value: Any) -> Any:
    if isinstance(value, str):
        known_type(value)  # Here, so that the error names the key as the user wrote it.
    return {"any": value} if isinstance(value, str | list | tuple) else value


def _alike(types: tuple[str, ...]) -> tuple[str, ...]:
    for index, each in enumerate(types):
        if each in types[:index]:
            raise ValueError(f"{each} is listed twice.")
        if (accelerator_of(each), platform_of(each)) != (
            accelerator_of(types[0]),
            platform_of(types[0]),
        ):
            raise ValueError(
                f"{each} cannot stand in for {types[0]}: they need the same kind of accelerator "
                "and processor. For a type that depends on the image, write {gpu: …, cpu: …}."
            )
    return types


InstanceTypes = Annotated[
    tuple[InstanceType, ...],
    Field(min_length=1, max_length=_MAX_INSTANCE_TYPES),
    AfterValidator(_alike),
    one_or_many(InstanceType),
]
InstanceChoice = Annotated[
    dict[Accelerator | Literal["any"], InstanceTypes],
    Field(min_length=1),
    BeforeValidator(
        _one_choice_for_all,
        json_schema_input_type=InstanceTypes | dict[Accelerator | Literal["any"], InstanceTypes],
    ),
]
"""Instance types, best first: for each accelerator that an image may have, or for any."""


def choose_type(
    choice: Mapping[Any, tuple[str, ...]], accelerator: Accelerator | None
) -> tuple[str, ...] | None:
    return choice.get(accelerator) or choice.get("any")
