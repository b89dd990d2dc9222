"""Reading streams for the person or agent who takes them up."""
