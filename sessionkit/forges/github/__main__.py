"""This is the program that action.yml runs, with the name of one step. It is not part of the command line."""

import os
import sys

from sessionkit.forges.github.action import STEPS
from sessionkit.git.environment import settings_added

# In a `container:` job another user owns the checkout, and git would refuse to read it. It can be trusted,
# since the workflow made it and runs its commands anyway.
os.environ.update(settings_added(("safe.directory", "*")))
raise SystemExit(STEPS[sys.argv[1]]())
