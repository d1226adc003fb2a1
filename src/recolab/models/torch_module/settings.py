"""The keys of `model=torch`."""

from typing import Any, ClassVar, Literal

from pydantic import field_validator

from recolab.models.lightning.settings import Trained


class TorchModule(Trained):
    """`module` has the class in `_target_`, and its further arguments."""

    option: ClassVar[str] = "torch"

    kind: Literal["torch"] = "torch"
    module: dict[str, Any]

    @field_validator("module")
    @classmethod
    def _names_a_class(cls, module: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(module.get("_target_"), str):
            raise ValueError("name your class in model.module._target_")
        return module

    def imports(self) -> list[str]:
        return [self.module["_target_"]]
