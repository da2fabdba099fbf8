from typing import Annotated, Literal

from pydantic import Field

from handrail.settings.fields import Amount, AnyCase, Group, Names, Positive, Seconds, Share, Table, Untrusted


class Price(Group):
    """Dollars for a million tokens."""

    input: Amount
    cached: Amount | None = None
    output: Amount


class ModelSettings(Group):
    """Models"""

    model: str | None = Field(None, description="The model: `provider/name`, a name at `base_url`, or a `.gguf`.")
    base_url: str | None = Field(None, description="Where the model is served.")
    api: Annotated[Literal["chat", "responses", "anthropic", "ollama"] | None, AnyCase] = Field(
        None, description="The wire format; `chat` for a base URL that is not a known provider's."
    )
    fallback_model: Names = Field((), description="Models to move to, in order. A bare name uses the same endpoint.")
    detect_local: bool = Field(True, description="With no model named, look for a local model server.")
    headers: Annotated[dict[str, str], Table] = Field({}, description="Extra HTTP headers for the model's endpoint.")
    ca_file: str | None = Field(None, description="A PEM file of further certificate authorities to trust.")
    price_input: Amount | None = Field(None, description="Dollars for a million input tokens of `model`.")
    price_cached: Amount | None = Field(None, description="The same for cached input; by default `price_input`.")
    price_output: Amount | None = Field(None, description="The same for output.")
    prices: Annotated[dict[str, Price], Table] = Field(
        {}, description="The `input`, `cached` and `output` prices of further models, by name."
    )
    use_tiktoken: bool = Field(
        True, description="Count with tiktoken under a budget, or if the server reports nothing."
    )
    llama_server: str = Field("llama-server", description="The program that serves a `.gguf` file.")
    llama_server_args: Names = Field((), description="Further arguments for it.")
    stream_timeout: Seconds = Field(300, description="Seconds of silence after which a request fails.")
    repair_calls: bool = Field(False, description="Repair calls that are nearly right.")
    profile: Annotated[Literal["auto", "default", "constrained", "frontier"], AnyCase] = Field(
        "auto", description="A set of defaults for a kind of model."
    )
    context_window: Positive | None = Field(None, description="Tokens in the model's window; overrides discovery.")
    max_context_window: Annotated[Positive | None, Untrusted.LOWER] = Field(
        None, description="Use at most this much of a discovered window."
    )
    observation_model: str | None = Field(None, description="A cheaper model for observations.")
    reflection_model: str | None = Field(None, description="A cheaper model for reflections.")


class SamplingSettings(Group):
    """Sampling"""

    temperature: Amount | None = Field(None, description="Sent only when set.")
    top_p: Share | None = Field(None, description="Sent only when set.")
    max_tokens: Positive | None = Field(None, description="The most tokens in one reply.")
    stop: Names = Field((), description="Stop sequences.")
    reasoning_effort: Annotated[str | None, AnyCase] = Field(None, description="Such as `low` or `high`.")
    strict_decoding: bool = Field(False, description="Make the server hold calls to their schemas.")
