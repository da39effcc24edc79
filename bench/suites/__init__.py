"""The measurements of each family of operations, with the checks of their answers."""
