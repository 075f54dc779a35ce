"""The `llm` section of a config."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gridarena.options import Amount, Count, Integer, Name, Options, Positive, Real


class LanguageSettings(Options):
    url: Name | None
    key_env: Name | None
    temperature: Annotated[Real, Field(ge=0)] | None
    max_tokens: Positive
    token_budget: Annotated[Integer, Field(ge=1)] | Literal["auto"] | None
    extra: dict[str, Any]
    concurrency: Annotated[Integer, Field(ge=1, le=1024)]
    timeout_seconds: Amount
    outage_retries: Annotated[Integer, Field(ge=0, le=100)]
    backoff_seconds: Annotated[Real, Field(ge=0)]
    move_retries: Count
