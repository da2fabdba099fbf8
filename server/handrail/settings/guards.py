from typing import Annotated

from pydantic import Field

from handrail.settings.fields import Amount, Count, Group, Positive, Share, Untrusted


class GuardSettings(Group):
    """Guard rails"""

    max_agent_iterations: Annotated[Positive, Untrusted.LOWER] = Field(
        40, description="Model-and-tool rounds for one user message."
    )
    max_queue_drains: Annotated[Count, Untrusted.LOWER] = Field(
        10, description="Times that a finished answer is followed by a queued message, in one turn."
    )
    loop_detector_enabled: Annotated[bool, Untrusted.TURN_ON] = Field(
        True, description="`false` turns off the failure streak, loop detection and escalation."
    )
    failure_streak: Count = Field(3, description="Failures of one tool in a row that stop the turn; 0 is off.")
    loop_repeats: Count = Field(3, description="Equal calls with equal results that make a loop; 0 is off.")
    loop_polls: Count = Field(20, description="The same for a call that waits or keeps changing files; 0 is off.")
    loop_cycle_length: Count = Field(5, description="The longest cycle of calls to look for; 0 is off.")
    loop_flips: Count = Field(2, description="Returns of a file to earlier contents that make a loop; 0 is off.")
    loop_stale_window: Count = Field(10, description="Calls in which to look for anything new; 0 is off.")
    loop_stale_share: Share = Field(0.8, description="Share of those calls with known results that makes a loop.")
    loop_reply_window: Count = Field(5, description="Replies to compare with each other; 0 is off.")
    loop_reply_similarity: Share = Field(0.9, description="Similarity from which two replies are the same.")
    loop_chant_length: Count = Field(2_000, description="Characters of sheer repetition that cut a reply; 0 is off.")
    loop_vacuous: bool = Field(True, description="Send an empty or meaningless answer back.")
    loop_nudge: bool = Field(True, description="Escalation: tell the model what it repeats.")
    loop_switch_model: bool = Field(True, description="Escalation: move to a fallback model.")
    loop_temperature_step: Amount = Field(0.3, description="Escalation: raise the temperature by this; 0 is off.")
    loop_stop: bool = Field(True, description="Escalation: stop the turn.")
    loop_max_redirects: Count = Field(3, description="Escalation steps short of a stop, for one user message.")
