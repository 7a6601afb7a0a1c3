"""From a task and a workspace to a result. Nothing here knows of Django or a database."""
