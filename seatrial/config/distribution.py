"""The SageMaker SDK's `distribution` options, as a launcher and the toolkit's hyperparameters."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from seatrial.domain.case import Launcher
from seatrial.domain.fields import NOT_BOOLEAN, Entry


def _switch(value: Any) -> Any:
    return {"enabled": value} if isinstance(value, bool) else value


class Strategy(Entry):
    enabled: bool = False  # as in the SDK


class WithMpiOptions(Strategy):
    custom_mpi_options: str = ""


class Mpi(WithMpiOptions):
    processes_per_host: Annotated[int, Field(ge=1, le=512), NOT_BOOLEAN] | None = None


class ModelParallel(Strategy):
    parameters: dict[str, JsonValue] = {}


_Strategy = Annotated[Strategy, BeforeValidator(_switch, json_schema_input_type=bool | Strategy)]


class SmDistributed(Entry):
    dataparallel: WithMpiOptions = WithMpiOptions()
    modelparallel: ModelParallel = ModelParallel()


class DistributionEntry(Entry):
    torch_distributed: _Strategy = Strategy()
    mpi: Annotated[Mpi, BeforeValidator(_switch, json_schema_input_type=bool | Mpi)] = Mpi()
    pytorchddp: _Strategy = Strategy()
    pytorchxla: _Strategy = Strategy()
    smdistributed: SmDistributed = SmDistributed()
    parameter_server: _Strategy = Strategy()
    multi_worker_mirrored_strategy: _Strategy = Strategy()

    @model_validator(mode="after")
    def _one_launcher(self) -> Self:
        if len(self._launchers) > 1:
            raise ValueError(f"it enables {' and '.join(self._launchers)}. Enable only one.")
        if self.model_dump(exclude_defaults=True) and not (self._launchers or self.hyperparameters):
            raise ValueError("it has options, and enables nothing. Add `enabled: true`.")
        return self

    @property
    def _launchers(self) -> list[Launcher]:
        with_torchrun = self.torch_distributed.enabled
        enabled: dict[Launcher, bool] = {
            "torch_distributed": with_torchrun,
            "mpi": self.mpi.enabled,
            "pytorch_ddp": self.pytorchddp.enabled,
            "pytorch_xla": self.pytorchxla.enabled,
            "smdataparallel": self.smdistributed.dataparallel.enabled and not with_torchrun,
        }
        return [name for name, is_enabled in enabled.items() if is_enabled]

    @property
    def launcher(self) -> Launcher:
        return next(iter(self._launchers), "process")

    @property
    def hyperparameters(self) -> dict[str, JsonValue]:
        """What the SDK sends for these options, beyond what the launcher itself does."""
        data, model = self.smdistributed.dataparallel, self.smdistributed.modelparallel
        sent: dict[str, JsonValue] = {
            "sagemaker_mpi_custom_mpi_options": self.mpi.enabled and self.mpi.custom_mpi_options,
            "sagemaker_distributed_dataparallel_enabled": data.enabled
            and self.torch_distributed.enabled,
            "sagemaker_distributed_dataparallel_custom_mpi_options": data.enabled
            and data.custom_mpi_options,
            "mp_parameters": model.enabled and model.parameters,
            "sagemaker_parameter_server_enabled": self.parameter_server.enabled,
            "sagemaker_multi_worker_mirrored_strategy_enabled": (
                self.multi_worker_mirrored_strategy.enabled
            ),
        }
        return {name: value for name, value in sent.items() if value}
