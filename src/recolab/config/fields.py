"""Types that many settings share."""

from typing import Annotated

from pydantic import Field

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
FolderName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]
Title = Annotated[str, Field(max_length=200)]
Share = Annotated[float, Field(gt=0, le=1)]
