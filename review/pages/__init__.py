"""The pages of reviewers, under /review/, and of staff, under each campaign."""
