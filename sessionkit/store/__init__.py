"""Git, YAML, schemas and what is kept in the git directory."""
