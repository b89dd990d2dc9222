"""What action.yml runs. It is not part of the command line."""

import os
import sys

from sessionkit.forges.github.action import fetch_step, judge_step, record_step, status_step
from sessionkit.git.environment import settings_added

_STEPS = {"fetch": fetch_step, "judge": judge_step, "record": record_step, "status": status_step}
# In a `container:` job the checkout is another user's. It is the workflow's own, and its commands are run.
os.environ.update(settings_added(("safe.directory", "*")))
raise SystemExit(_STEPS[sys.argv[1]]())
