"""Records to and from YAML, their schemas, and the policy in force."""
