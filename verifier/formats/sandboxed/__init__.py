"""Programs that run a benchmark's own code, and so only ever run in the sandbox.

They are copied there side by side and import one another by bare name.
"""
