"""An editor for `review`. It copies out the page that it is shown, and types into it."""

import json
import sys
from pathlib import Path

above, under, copy = json.loads(sys.argv[1])
file = Path(sys.argv[2])
page = file.read_text()
Path(copy).write_text(page)
for line, typed in under.items():
    assert f"\n{line}\n" in page, line
    page = page.replace(f"\n{line}\n", f"\n{line}\n{typed}\n", 1)
file.write_text(above + page)
