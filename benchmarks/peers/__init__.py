"""Times CACB against the graders that people use today. Run it with `scripts/bench`."""
