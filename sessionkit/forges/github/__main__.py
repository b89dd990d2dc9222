"""What action.yml runs. It is not part of the command line."""

import os
import sys

from sessionkit.forges.github.action import STEPS
from sessionkit.git.environment import settings_added

# In a `container:` job the checkout is another user's. It is the workflow's own, and its commands are run.
os.environ.update(settings_added(("safe.directory", "*")))
raise SystemExit(STEPS[sys.argv[1]]())
