"""Users, their one role, their tokens, and the rules of who may reach what."""
