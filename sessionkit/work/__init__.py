"""What changes a stream."""
