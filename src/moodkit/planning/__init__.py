"""What a study could show, before it is run: recovery, design and power."""
