"""Builds one session's parts, and connects them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import get_args

from handrail.app.features import FEATURES
from handrail.app.folder import require_existing
from handrail.app.guards import guards_with
from handrail.app.host import Host
from handrail.app.settings import OwnSettings
from handrail.approval.grants import GrantFile
from handrail.approval.paths import PathPolicy
from handrail.context.builder import RequestBuilder
from handrail.context.compaction import Compactor
from handrail.context.prompt import system_prompt
from handrail.context.reminders import Reminders
from handrail.context.window import Window
from handrail.core.log import Log
from handrail.core.loop import Parts
from handrail.core.messages import Purpose
from handrail.core.ports import Model, Slot, Stage, Verdict
from handrail.core.situation import Guard, Situation
from handrail.core.toolbox import Toolbox
from handrail.core.turns import Turns
from handrail.events import Cause, TurnStarted
from handrail.features.base import SessionContext
from handrail.features.undo import Undo
from handrail.features.until import Until
from handrail.features.workspace import WorkspaceFiles
from handrail.guards.chant import ChantWatcher
from handrail.models import budget
from handrail.models.failover import Failover
from handrail.models.meter import Metered
from handrail.models.pool import ModelPool
from handrail.models.providers.context import ModelContext
from handrail.pipeline.announce import Announce
from handrail.pipeline.approve import Gate
from handrail.pipeline.failures import failures_become_results
from handrail.pipeline.output_limit import OutputLimit
from handrail.pipeline.prepare import Prepare
from handrail.pipeline.redact import Redact
from handrail.pipeline.retry import Retry
from handrail.pipeline.runner import CallRunner
from handrail.pipeline.timeout import Timeout
from handrail.settings.config import Config
from handrail.settings.profiles import pick_profile
from handrail.settings.schema import Settings
from handrail.system.files import Disk
from handrail.system.scratch import Scratch


def model_context(config: Config, on_notice: Callable[[Cause], None] = lambda _: None) -> ModelContext:
    def has_budget() -> bool:
        return bool(config.settings.budget_tokens or config.settings.budget_usd)

    return ModelContext(config.root, lambda: config.settings, config.secrets, has_budget, on_notice)


def settings_warnings(config: Config) -> list[Cause]:
    allow, deny = config.settings.allow, config.settings.deny
    if not (allow or deny):
        return config.warnings
    from handrail.approval.shell.rules import useless_rules

    return [*config.warnings, *useless_rules(allow, deny)]


class Wiring:
    """One session's parts. Making them is cheap: the log is read, and servers are reached, only when needed."""

    def __init__(self, config: Config, log: Log, own_settings: OwnSettings, host: Host) -> None:
        self._config = config
        self._log = log
        self._own_settings = own_settings
        self._announced_model = ""
        settings = self._settings

        self.toolbox = Toolbox(lambda: (tool for feature in self.context.features for tool in feature.tools()))
        workspace = host.workspace or Disk()
        scratch = Scratch(config.home.scratch_folder(log.session_id))
        paths = PathPolicy(config.root, config.home.path, scratch.outputs)
        gate = Gate(settings, log, paths, GrantFile(config.home, config.root), host.approver, config.secrets.redact)
        self.context: SessionContext = SessionContext(
            root=config.root,
            home=config.home,
            log=log,
            workspace=workspace,
            files=WorkspaceFiles(config.root, workspace),
            scratch=scratch,
            secrets=config.secrets,
            paths=paths,
            toolbox=self.toolbox,
            approvals=gate,
            wants_sandbox=lambda: config.wants_sandbox,
            window=self._window_tokens,
            verifier=host.verifier,
            mcp_servers=host.mcp_servers,
            features=[],
        )
        self.context.features.extend(feature(self.context, settings) for feature in FEATURES)

        self.window = Window(settings, log, self.toolbox, self._system_prompt)
        self.compactor = Compactor(settings, settings, log, self.window, self._memory_model)
        self.pool = ModelPool(
            model_context(config, log.notify), lambda model: Metered(model, settings, settings, log, host.may_spend)
        )
        reminders = Reminders(settings, settings, settings)
        requests = RequestBuilder(settings, settings, log, self.window, self.compactor, reminders)
        self.models = Failover(settings, log, lambda: self.pool.models, requests, host.error_policy)

        parts = Parts(
            responder=self.models,
            guards=[partial(self._ask, guard) for guard in guards_with(host.guards)],
            reviews=[feature.review for feature in self.context.features],
            watch=lambda: ChantWatcher(settings()),
            run_calls=self._pipeline(gate, host),
            scopes=[self._connected, *(feature.turn for feature in self.context.features)],
            opening=self._opening,
            changes=self.context.feature(Undo),
        )
        self.turns = Turns(log, parts, settings)

    async def connect(self) -> None:
        """Checks and starts the models, and picks the profile that suits the first."""
        config = self._config
        for warning in settings_warnings(config):
            self._log.warn_once(warning)
        self.context.feature(Until).require_program()
        await self.pool.connect()
        if config.settings.budget_usd is not None:
            self.pool.require_prices()
        info = self.pool.models[0].info
        config.pick_profile(pick_profile(info, config.settings.context_window))
        text = f"Model {info.name}, profile {config.profile}{' (auto)' if config.settings.profile == 'auto' else ''}."
        if text != self._announced_model:
            self._announced_model = text
            self._log.notify(Cause(kind="model", text=text))

    def _settings(self) -> Settings:
        """Returns the settings in force. A part that is given this sees only the group that its signature names."""
        return self._config.settings

    def _pipeline(self, gate: Gate, host: Host) -> CallRunner:
        log, settings, redact = self._log, self._settings, self._config.secrets.redact
        limit = OutputLimit(settings, self.context.scratch, self._window_tokens, self._config.may_only_tighten)
        by_feature = [feature.stages() for feature in self.context.features]
        stages: list[Stage] = [
            limit,
            Redact(redact),
            failures_become_results,
            Prepare(self.toolbox),
            gate,
            Announce(log, redact),
            *host.stages,
            *(stages[slot] for slot in get_args(Slot) for stages in by_feature if slot in stages),
            Retry(settings, settings, log),
            Timeout(settings),
        ]
        return CallRunner(log, self.toolbox, stages, limit.limit_of, redact)

    def _opening(self) -> TurnStarted:
        self._own_settings.apply()  # another process may have changed them
        if warning := budget.lapsed(self._log.state.budget, self._config.settings):
            self._log.warn_once(warning, in_turn=True)
        return TurnStarted(budget=budget.in_force(self._config.settings))

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        require_existing(self._log.session_id, self._config.root)  # or a write would create the old folder again
        await self.connect()
        self.models.reset()
        yield

    def _system_prompt(self) -> str:
        return system_prompt(self._config.root, *(feature.instructions() for feature in self.context.features))

    def _memory_model(self, purpose: Purpose) -> Model:
        return self.pool.for_memory(purpose) or self.models.current

    def _window_tokens(self) -> int:
        return self.window.tokens(self.models.current.info)

    def _ask(self, guard: Guard) -> Verdict:
        state, models = self._log.state, self.models
        model = models.current.info
        return guard(
            Situation(state.progress, state.answered, state.usage, self._settings(), model, models.has_fallback)
        )
