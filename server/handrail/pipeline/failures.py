"""Stage: whatever goes wrong in a call becomes a result that the model can act on."""

from pydantic import ValidationError

from handrail.core.ports import Handler, Invocation, Outcome
from handrail.errors import StoreError, ToolError


async def failures_become_results(invocation: Invocation, inner: Handler) -> Outcome:
    try:
        return await inner(invocation)
    except StoreError:
        raise  # not the model's to mend
    except ToolError as error:
        reason = str(error)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        reason = f"Invalid arguments for {invocation.name}. {'; '.join(problems)}."
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    return Outcome(f"Error: {reason}", "error")
