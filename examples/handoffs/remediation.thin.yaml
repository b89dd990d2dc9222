# warning: It says next to nothing: summary is "Done", items.changed is "Fixed".
summary: Done
items:
  - finding: F1
    changed: Fixed
