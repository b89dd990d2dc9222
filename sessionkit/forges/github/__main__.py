"""What action.yml runs. It is not part of the command line."""

import sys

from sessionkit.forges.github.action import fetch_step, judge_step

raise SystemExit({"fetch": fetch_step, "judge": judge_step}[sys.argv[1]]())
