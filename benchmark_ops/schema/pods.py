"""What a suite may say about its pods."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from benchmark_ops.schema.fields import Duration, Invalid, Section, Text, VariableName


class Resources(Section):
    gpus: Annotated[int, Field(ge=0)] = 0
    """How many GPUs a case needs."""
    gpu_type: str | None = None
    """For pods: the nodes' accelerator label, such as nvidia-h100-80gb."""
    cpu: (
        Annotated[float, Field(gt=0)] | Annotated[str, Field(pattern=r"^\d+(\.\d+)?m?$")] | None
    ) = None
    """For pods: cores. By default 6 for each GPU, or else 2."""
    memory: Annotated[str, Field(pattern=r"^\d+(\.\d+)?[MGT]i?$")] | None = None
    """For pods, such as 64Gi. By default 24Gi for each GPU, or else 8Gi."""

    @model_validator(mode="after")
    def _type_needs_gpus(self) -> Self:
        if self.gpu_type and not self.gpus:
            raise Invalid(["gpu_type"], "`gpu_type` needs `gpus`")
        return self


class Volume(Section):
    """Beside these keys goes one Kubernetes volume source, such as `persistentVolumeClaim`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, JsonValue]]

    mount_path: Annotated[str, Field(pattern="^/")]
    read_only: bool = False

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(self.__pydantic_extra__) != 1:
            raise Invalid([], "a volume needs one source, such as `persistentVolumeClaim` or `nfs`")
        return self


class Pod(Section):
    node_selector: dict[str, Text] = {}
    tolerations: list[dict[str, JsonValue]] = []
    """As in a pod's spec."""
    service_account: str | None = None
    volumes: dict[Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$")], Volume] = {}
    """By name."""
    secrets: dict[VariableName, Annotated[str, Field(pattern=r"^[a-z0-9.-]+/[\w.-]+$")]] = {}
    """Variables from Kubernetes secrets, each as SECRET/KEY."""
    deadline: Duration = 6 * 3600
    """The longest that a pod may run."""
    override: dict[str, JsonValue] = {}
    """Part of a pod manifest, merged over ours. The container's name is `base`."""
