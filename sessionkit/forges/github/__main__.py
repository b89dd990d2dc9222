"""What action.yml runs. It is not part of the command line."""

import sys

from sessionkit.forges.github.action import fetch_step, judge_step, record_step, status_step

_STEPS = {"fetch": fetch_step, "judge": judge_step, "record": record_step, "status": status_step}
raise SystemExit(_STEPS[sys.argv[1]]())
