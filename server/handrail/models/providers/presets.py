"""The providers for which `provider/name` and the usual key variable are enough."""

from dataclasses import dataclass
from typing import Literal

Api = Literal["chat", "responses", "anthropic", "ollama"]


@dataclass(frozen=True)
class Preset:
    """A known provider. `example` is the model to offer; one without it is a server that the user runs."""

    name: str
    label: str
    url: str
    example: str = ""
    api: Api = "chat"

    @property
    def local(self) -> bool:
        return not self.example

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("anthropic", "Anthropic", "https://api.anthropic.com/v1", "claude-sonnet-4-6", "anthropic"),
        Preset("openai", "OpenAI", "https://api.openai.com/v1", "gpt-5.4", "responses"),
        Preset("gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.5-flash"),
        Preset("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "anthropic/claude-sonnet-4.6"),
        Preset("deepseek", "DeepSeek", "https://api.deepseek.com/v1", "deepseek-v4-pro"),
        Preset("groq", "Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
        Preset("mistral", "Mistral", "https://api.mistral.ai/v1", "mistral-large-latest"),
        Preset("ollama", "Ollama", "http://127.0.0.1:11434", api="ollama"),
        Preset("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1"),
        Preset("llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
        Preset("vllm", "vLLM", "http://127.0.0.1:8000/v1"),
    )
}
