from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from handrail.errors import ErrorKind
from handrail.settings.fields import Amount, Count, Group, Positive, Table

ErrorAction = Literal["retry", "switch", "reduce", "end"]
ErrorPolicy = Mapping[ErrorKind, ErrorAction]


class RetrySettings(Group):
    """Retries and fallback models"""

    error_policy: Annotated[dict[ErrorKind, ErrorAction], Table] = Field(
        {}, description="Changes to the table of what follows each kind of model error."
    )
    max_retries: Count = Field(4, description="Retries of a request when no fallback model is left.")
    breaker_threshold: Positive = Field(3, description="Failures in a row after which the next model takes over.")
    retry_delay: Amount = Field(0.5, description="Seconds before the first retry; doubled for each further one.")
    max_retry_wait: Amount = Field(120, description="The longest `Retry-After` that is waited for, in seconds.")
