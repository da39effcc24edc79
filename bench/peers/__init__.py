"""Workers that time other libraries. Their answers are not checked."""
