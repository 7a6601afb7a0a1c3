"""Other tools' problem and sample files, in and out."""
