"""What reads streams."""
