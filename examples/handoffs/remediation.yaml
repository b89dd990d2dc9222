summary: Every attempt now sends the whole file.
items:
  - finding: F1
    changed: The file is rewound before each attempt. A new test compares the stored bytes after a 503.
